// SPDX-License-Identifier: GPL-2.0-or-later
// The node brokers around the loop service, as in src/services/collective/node, and the tasks, as in
// libdwm/step.c.
#include <math.h>
#include <stdlib.h>

#include "run.h"
#include "services/loop/loop.h"

// A message between a task and its broker, with the wake-up; and a task's own time for a packet.
static const double LOCAL_S = 30e-6, PACKET_S = 0.2e-6;
// A deque's first size, less what no loop with one value reaches.
enum {
    DEQUE_BYTES = 6 << 10
};

typedef struct {
    task_t shown;
    deque_t deque;
    bool is_dead;
    sched_range_t packet; // empty between packets
    double began_s;
} process_t;

struct node {
    launch_t launch;
    const route_t *routes;
};

struct team {
    node_t node;
    process_t *processes;
    team_work_t work;
    uint32_t entered; // tasks that are in dwm_loop_end
    double due_s;
    uint64_t values;
    const team_kind_t *kind;
    void *service;
};

static team_t *teams;

static void add_event(const team_t *team, uint32_t task, double at_s, void (*happen)(event_t *event))
{
    if (at_s < INFINITY)
        events_add(&run.events, (event_t){at_s, 0, happen, team - teams, task, NULL});
}

// The event's node, or NULL if that cannot act now. A silent node's events wait for it.
static team_t *team_of(event_t *event)
{
    const sim_node_t *truth = &run.nodes[event->node];
    team_t *team = &teams[event->node];
    if (event->at_s < truth->silent_s || event->at_s >= truth->back_s)
        return team->work.alive > 0 ? team : NULL;
    if (isfinite(truth->back_s)) {
        event->at_s = truth->back_s;
        events_add(&run.events, *event);
        event->body = NULL;
    }
    return NULL;
}

static process_t *process_of(event_t *event)
{
    team_t *team = team_of(event);
    return team && !team->processes[event->task].is_dead ? &team->processes[event->task] : NULL;
}

static bool is_in_packet(const process_t *process)
{
    return process->packet.lo < process->packet.hi;
}

// The tasks.

static void on_ring(event_t *event)
{
    const team_t *team = &teams[event->node];
    const process_t *process = process_of(event);
    if (process)
        team->kind->tend(team->service, &process->shown);
}

static void on_wait(event_t *event)
{
    team_t *team = &teams[event->node];
    process_t *process = process_of(event);
    if (!process)
        return;
    process->shown.state = TASK_NEEDS_PACKET;
    if (team->work.is_over)
        team_wake(team, &process->shown);
    else
        team->kind->tend(team->service, &process->shown);
}

static void commit(process_t *process)
{
    deque_t *deque = &process->deque;
    const deque_tally_t *last = deque_tally(deque);
    deque_tally_t *next = &deque->shared->tallies[(deque->shared->commits + 1) % 2];
    next->packets = last->packets + 1;
    next->busy_s = last->busy_s + run.now_s - process->began_s;
    uint64_t term = run_checksum(process->packet.lo, process->packet.hi);
    if (run.world->repeatable)
        wire_reduction_apply(run.call.reductions.each, deque_values(deque, next), deque_values(deque, last),
                             &term);
    else
        run.total += term;
    sim_need(deque_commit(deque, NULL, 0) ? deque : NULL);
    process->packet = (sched_range_t){0};
}

// The last task of a node to enter dwm_loop_end has the broker tell the root the rest.
static void end_loop(team_t *team, process_t *process)
{
    process->shown.is_entered = true;
    run.result.ended_s = fmax(run.result.ended_s, run.now_s);
    if (++team->entered == team->work.alive)
        team->kind->account(team->service);
}

static void on_next(event_t *event)
{
    team_t *team = &teams[event->node];
    process_t *process = process_of(event);
    if (!process || process->shown.is_entered)
        return;
    if (is_in_packet(process))
        commit(process);
    deque_packet_t packet;
    if (team->work.is_over) {
        end_loop(team, process);
    } else if (deque_take(&process->deque, &packet)) {
        deque_shared_t *shared = process->deque.shared;
        memcpy(&process->packet, packet.data, sizeof process->packet);
        shared->began_s = process->began_s = run.now_s;
        double work_s = sim_work_s(run.world, process->packet.lo, process->packet.hi);
        run.result.started_work_s += work_s;
        add_event(team, event->task, sim_finish_s(&run.nodes[event->node], run.now_s, work_s + PACKET_S),
                  on_next);
        if (shared->count == 0)
            add_event(team, event->task, run.now_s + LOCAL_S, on_ring);
        shared->polls = run.world->polls;
    } else {
        add_event(team, event->task, run.now_s + LOCAL_S, on_wait);
    }
}

// The overlay.

void node_add_service(node_t *node, const node_service_t *service, void *owner)
{
    node->routes = service->from_root;
}

const launch_t *node_launch(const node_t *node)
{
    return &node->launch;
}

const step_t *node_step(const node_t *node)
{
    return &run.step;
}

void node_send(node_t *node, message_t message)
{
    run_send(node->launch.id, true, root_on_progress, &message);
}

// The collective service. No task here holds its lock or sends a result.

void team_add_kind(team_t *team, wire_call_kind_t kind, const team_kind_t *functions, void *owner)
{
    team->kind = functions;
    team->service = owner;
}

const team_work_t *team_work(const team_t *team)
{
    return &team->work;
}

bool team_is_active(const team_t *team)
{
    return true;
}

const task_t *team_next(const team_t *team, const task_t *task)
{
    for (uint32_t id = task ? task->id + 1 : 0; id < team->node.launch.node.tasks; id++)
        if (!team->processes[id].is_dead)
            return &team->processes[id].shown;
    return NULL;
}

static void on_timer(event_t *event)
{
    team_t *team = team_of(event);
    if (!team || event->at_s < team->due_s || team->entered == team->work.alive)
        return;
    team->due_s = INFINITY;
    team->kind->tick(team->service);
}

void team_tend_after(team_t *team, double delay_s)
{
    if (run.now_s + delay_s < team->due_s)
        add_event(team, 0, team->due_s = run.now_s + delay_s, on_timer);
}

bool team_lock(team_t *team, const task_t *task)
{
    return true;
}

void team_wake(team_t *team, const task_t *task)
{
    team->processes[task->id].shown.state = TASK_BUSY;
    add_event(team, task->id, run.now_s + LOCAL_S, on_next);
}

void team_take_values(team_t *team, const task_t *task)
{
    void *values = deque_values(task->deque, deque_tally(task->deque));
    wire_reductions_add(&run.call.reductions, &team->values, values);
    wire_reductions_reset(&run.call.reductions, values);
}

bytes_t team_values(const team_t *team)
{
    return (bytes_t){&team->values, sizeof team->values};
}

void team_reset_values(team_t *team)
{
    team->values = 0;
}

bool team_release_results(team_t *team, const task_t *task, uint64_t frames)
{
    return false;
}

void team_tell_bound(team_t *team)
{
}

uint8_t team_take_busy_share(team_t *team)
{
    return 0;
}

// What happens to a node.

void node_on_lease(event_t *event)
{
    const team_t *team = team_of(event);
    if (team && !run_deliver(event, team->node.routes, team->service))
        run_fail("a node took a lease for malformed");
}

void node_on_stop(event_t *event)
{
    const sim_node_t *truth = &run.nodes[event->node];
    if (event->at_s >= truth->silent_s && isinf(truth->back_s) && teams[event->node].work.alive > 0)
        run.result.ended_s = fmax(run.result.ended_s, truth->lost_s);
    team_t *team = team_of(event);
    if (!team)
        return;
    team->work.is_over = true;
    EACH_TASK (task, team)
        if (task->state != TASK_BUSY || (run.world->polls && is_in_packet(&team->processes[task->id])))
            team_wake(team, task);
}

// The root takes a node's last task for lost only after the node's account.
static void on_kill(event_t *event)
{
    team_t *team = &teams[event->node];
    process_t *process = process_of(event);
    if (!process)
        return;
    process->is_dead = true;
    team->kind->inherit(team->service, &process->shown);
    team_take_values(team, &process->shown);
    team->entered -= process->shown.is_entered;
    if (--team->work.alive == 0)
        team->kind->account(team->service);
    run_send(event->node, true, root_on_lost_task, NULL);
    if (team->work.alive > 0)
        team->kind->tend(team->service, NULL);
}

void nodes_create(void)
{
    teams = sim_need(calloc(run.step.nodes, sizeof *teams));
    for (uint32_t id = 0; id < run.step.nodes; id++) {
        team_t *team = &teams[id];
        uint32_t count = run.nodes[id].tasks;
        *team = (team_t){.node.launch = {.id = id, .node.tasks = count},
                         .processes = sim_need(calloc(count, sizeof *team->processes)),
                         .work.alive = count};
        for (uint32_t task = 0; task < count; task++) {
            process_t *process = &team->processes[task];
            process->shown = (task_t){.id = task, .deque = &process->deque};
            process->deque = (deque_t){sim_need(calloc(1, DEQUE_BYTES)), DEQUE_BYTES, -1};
            process->deque.shared->size_bytes = DEQUE_BYTES;
        }
        loop_serve_node(&team->node, team);
    }
}

void nodes_begin(void)
{
    for (team_t *team = teams; team < teams + run.step.nodes; team++) {
        team->work = (team_work_t){.is_open = true, .call = run.call, .alive = team->work.alive};
        team->values = team->entered = 0;
        team->due_s = INFINITY;
        EACH_TASK (task, team) {
            process_t *process = &team->processes[task->id];
            process->shown.state = TASK_BUSY;
            process->shown.is_entered = false;
            process->packet = (sched_range_t){0};
            sim_need(deque_reset(task->deque, &run.call.reductions) ? process : NULL);
            add_event(team, task->id, 0, on_next);
            add_event(team, task->id, run.nodes[team - teams].kill_s[task->id], on_kill);
        }
        team->kind->begin(team->service);
    }
}

void nodes_destroy(void)
{
    for (team_t *team = teams; team < teams + run.step.nodes; team++) {
        loop_free_node(team->service);
        for (uint32_t task = 0; task < team->node.launch.node.tasks; task++)
            free(team->processes[task].deque.shared);
        free(team->processes);
    }
    free(teams);
}
