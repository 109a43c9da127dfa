// SPDX-License-Identifier: GPL-2.0-or-later
// The node brokers around their loop.c, as in node/work.c, and the tasks, as in libdwm/step.c.
#include "broker/node/node.h"

#include <math.h>
#include <stdlib.h>

#include "run.h"

// A message between a task and its broker, with the wake-up; and a task's own time for a packet.
static const double LOCAL_S = 30e-6, PACKET_S = 0.2e-6;
// A slot's first size, less what no loop with one value reaches.
enum {
    SLOT_BYTES = 6 << 10
};

typedef struct {
    sched_range_t packet; // empty between packets
    double began_s;
} program_t;

typedef struct {
    node_t node;
    uint64_t values;
    options_t options;
    program_t programs[SIM_MAX_TASKS];
} host_t;

static host_t *hosts;

static void add_event(const task_t *task, double at_s, void (*happen)(event_t *event))
{
    if (at_s < INFINITY)
        events_add(&run.events,
                   (event_t){at_s, 0, happen, task->node->options->id, task - task->node->tasks, NULL});
}

// The event's node, or NULL if that cannot act now. A silent node's events wait for it.
static node_t *node_of(event_t *event)
{
    const sim_node_t *truth = &run.nodes[event->node];
    node_t *node = &hosts[event->node].node;
    if (event->at_s < truth->silent_s || event->at_s >= truth->back_s)
        return node->alive > 0 ? node : NULL;
    if (isfinite(truth->back_s)) {
        event->at_s = truth->back_s;
        events_add(&run.events, *event);
        event->body = NULL;
    }
    return NULL;
}

static task_t *task_of(event_t *event)
{
    node_t *node = node_of(event);
    return node && node->tasks[event->task].link ? &node->tasks[event->task] : NULL;
}

static program_t *program_of(const task_t *task)
{
    return &hosts[task->node->options->id].programs[task - task->node->tasks];
}

// The tasks.

static void on_ring(event_t *event)
{
    task_t *task = task_of(event);
    if (task)
        work_tend(task->node, task);
}

static void on_wait(event_t *event)
{
    task_t *task = task_of(event);
    if (!task)
        return;
    task->part.state = TASK_NEEDS_PACKET;
    if (task->node->work.over)
        work_wake(task);
    else
        work_tend(task->node, task);
}

static void commit(task_t *task, program_t *program)
{
    slot_t *slot = &task->slot;
    const slot_tally_t *last = slot_tally(slot);
    slot_tally_t *next = &slot->shared->tallies[(slot->shared->commits + 1) % 2];
    next->packets = last->packets + 1;
    next->busy_s = last->busy_s + run.now_s - program->began_s;
    uint64_t term = run_checksum(program->packet.lo, program->packet.hi);
    if (run.world->repeatable)
        wire_reduction_apply(run.call.reductions.each, slot_values(slot, next), slot_values(slot, last),
                             &term);
    else
        run.total += term;
    sim_need(slot_commit(slot, NULL, 0) ? slot : NULL);
    program->packet = (sched_range_t){0};
}

// The last task of a node to enter dwm_loop_end has the broker tell the root the rest.
static void end_loop(task_t *task)
{
    node_t *node = task->node;
    task->entered = true;
    run.result.ended_s = fmax(run.result.ended_s, run.now_s);
    if (++node->entered == node->alive)
        loop_account(node);
}

static void on_next(event_t *event)
{
    task_t *task = task_of(event);
    if (!task || task->entered)
        return;
    program_t *program = program_of(task);
    if (program->packet.lo < program->packet.hi)
        commit(task, program);
    slot_packet_t packet;
    if (task->node->work.over) {
        end_loop(task);
    } else if (slot_take(&task->slot, &packet)) {
        memcpy(&program->packet, packet.data, sizeof program->packet);
        task->slot.shared->began_s = program->began_s = run.now_s;
        double work_s = sim_work_s(run.world, program->packet.lo, program->packet.hi);
        run.result.started_work_s += work_s;
        add_event(task, sim_finish_s(&run.nodes[event->node], run.now_s, work_s + PACKET_S), on_next);
        if (task->slot.shared->count == 0)
            add_event(task, run.now_s + LOCAL_S, on_ring);
        task->slot.shared->polls = run.world->polls;
    } else {
        add_event(task, run.now_s + LOCAL_S, on_wait);
    }
}

// What loop.c calls. No task here holds its lock or sends a result.

task_t *tasks_next(node_t *node, task_t *task)
{
    size_t index = task ? task - node->tasks + 1 : 0;
    while (index < node->options->tasks && !node->tasks[index].link)
        index++;
    return index < node->options->tasks ? &node->tasks[index] : NULL;
}

void node_send(node_t *node, wire_type_t type, wire_writer_t *body)
{
    run_send(node->options->id, true, type == WIRE_PROGRESS ? root_on_progress : root_on_lost_task, body);
}

bool results_release(task_t *task, uint64_t frames)
{
    return false;
}

void results_tell_bound(node_t *node)
{
}

bool work_lock(task_t *task)
{
    return true;
}

void work_unlock(task_t *task)
{
}

void work_take_values(task_t *task)
{
    void *values = slot_values(&task->slot, slot_tally(&task->slot));
    wire_reductions_add(&run.call.reductions, task->node->work.values, values);
    wire_reductions_reset(&run.call.reductions, values);
}

void work_wake(task_t *task)
{
    task->part.state = TASK_BUSY;
    add_event(task, run.now_s + LOCAL_S, on_next);
}

void work_tend(node_t *node, task_t *task)
{
    loop_tend(node, task);
}

static void on_timer(event_t *event)
{
    node_t *node = node_of(event);
    if (!node || event->at_s < node->work.due_s || node->entered == node->alive)
        return;
    node->work.due_s = INFINITY;
    loop_tick(node);
}

void work_tend_after(node_t *node, double delay_s)
{
    if (run.now_s + delay_s < node->work.due_s)
        add_event(node->tasks, node->work.due_s = run.now_s + delay_s, on_timer);
}

// What happens to a node.

void node_on_lease(event_t *event)
{
    wire_reader_t body = wire_reader(event->body->data, event->body->size);
    node_t *node = node_of(event);
    if (node && (!loop_lease(node, &body) || body.failed || body.left > 0))
        run_fail("a node took a lease for malformed");
}

void node_on_stop(event_t *event)
{
    const sim_node_t *truth = &run.nodes[event->node];
    if (event->at_s >= truth->silent_s && isinf(truth->back_s) && hosts[event->node].node.alive > 0)
        run.result.ended_s = fmax(run.result.ended_s, truth->lost_s);
    node_t *node = node_of(event);
    if (!node)
        return;
    node->work.over = true;
    EACH_TASK (task, node) {
        const program_t *program = program_of(task);
        if (task->part.state != TASK_BUSY || (run.world->polls && program->packet.lo < program->packet.hi))
            work_wake(task);
    }
}

static void on_kill(event_t *event)
{
    task_t *task = task_of(event);
    if (!task)
        return;
    node_t *node = task->node;
    task->link = NULL;
    loop_inherit(task, &(sched_range_t){0});
    work_take_values(task);
    node->entered -= task->entered;
    if (--node->alive == 0)
        loop_account(node);
    node_send(node, WIRE_LOST, NULL);
    if (node->alive > 0)
        work_tend(node, NULL);
}

void nodes_create(void)
{
    hosts = sim_need(calloc(run.world->count, sizeof *hosts));
    for (uint32_t i = 0; i < run.world->count; i++) {
        host_t *host = &hosts[i];
        uint32_t count = run.nodes[i].tasks;
        task_t *tasks = sim_need(calloc(count, sizeof *tasks));
        host->options = (options_t){.step.nodes = run.world->count, .id = i, .tasks = count};
        host->node = (node_t){.options = &host->options, .tasks = tasks, .alive = count};
        for (task_t *task = tasks; task < tasks + count; task++) {
            // Only whether a task has a link matters.
            *task = (task_t){.node = &host->node, .link = (link_t *)host};
            task->slot = (slot_t){sim_need(calloc(1, SLOT_BYTES)), SLOT_BYTES, -1};
            task->slot.shared->size_bytes = SLOT_BYTES;
        }
    }
}

void nodes_begin(void)
{
    for (uint32_t i = 0; i < run.world->count; i++) {
        node_t *node = &hosts[i].node;
        hosts[i].values = node->entered = 0;
        node->work = (work_t){.open = true, .call = run.call, .due_s = INFINITY, .values = &hosts[i].values};
        EACH_TASK (task, node) {
            task->entered = false;
            task->part = (part_t){0};
            *program_of(task) = (program_t){0};
            sim_need(slot_reset(&task->slot, &run.call.reductions) ? task : NULL);
            add_event(task, 0, on_next);
            add_event(task, run.nodes[i].kill_s[task - node->tasks], on_kill);
        }
        loop_begin(node);
    }
}

void nodes_destroy(void)
{
    for (host_t *host = hosts; host < hosts + run.world->count; host++) {
        loop_begin(&host->node); // frees its lists
        for (uint32_t i = 0; i < host->options.tasks; i++)
            free(host->node.tasks[i].slot.shared);
        free(host->node.tasks);
    }
    free(hosts);
}
