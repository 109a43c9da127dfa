// SPDX-License-Identifier: GPL-2.0-or-later
// The root broker around the loop service: its overlay, its collective service and its record. It does one
// thing at a time, so its clock runs ahead of the others' while messages queue.
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "run.h"
#include "services/loop/forecast.h"
#include "services/loop/loop.h"

// The service has one timer. That is moved far more often than it fires, so one event follows it.
struct watch {
    watch_f *on_time;
    double due_s;
    double event_s; // of the one that follows it
};

// There is one root, so the functions below pass over their first argument, which is NULL.
static struct {
    member_t *members;
    program_node_t *nodes;
    program_work_t work;
    watch_t timer;
    const program_kind_t *kind;
    const route_t *routes;
    void *service;
} broker;

static double free_s, began_cpu_s;

static double cpu_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static void spend(double message_s)
{
    run.now_s += message_s;
    run.result.root_busy_s += message_s;
    run.result.messages++;
}

static void enter(void)
{
    run.now_s = fmax(run.now_s, free_s);
    began_cpu_s = cpu_s();
}

static void leave(void)
{
    run.result.root_cpu_s += cpu_s() - began_cpu_s;
    free_s = run.now_s;
}

// The reactor.

watch_t *watch_timer(reactor_t *reactor, watch_f *on_time, void *owner)
{
    broker.timer.on_time = on_time;
    return &broker.timer;
}

static void follow(watch_t *timer);

static void on_timer(event_t *event)
{
    watch_t *timer = &broker.timer;
    if (event->at_s != timer->event_s)
        return;
    timer->event_s = INFINITY;
    if (event->at_s >= timer->due_s) {
        timer->due_s = INFINITY;
        enter();
        timer->on_time(broker.service);
        leave();
    }
    follow(timer);
}

static void follow(watch_t *timer)
{
    if (timer->due_s < timer->event_s)
        events_add(&run.events, (event_t){.at_s = timer->event_s = timer->due_s, .happen = on_timer});
}

void watch_after(watch_t *timer, double delay_s)
{
    timer->due_s = run.now_s + delay_s;
    follow(timer);
}

// The overlay.

void root_add_service(root_t *root, const root_service_t *service, void *owner)
{
    broker.routes = service->from_nodes;
    broker.service = owner;
}

reactor_t *root_reactor(const root_t *root)
{
    return NULL;
}

const step_t *root_step(const root_t *root)
{
    return &run.step;
}

const member_t *root_member(const root_t *root, uint32_t id)
{
    return &broker.members[id];
}

void root_send(root_t *root, uint32_t id, message_t message)
{
    spend(run.world->send_s);
    run_send(id, false, node_on_lease, &message);
}

// The collective service. No node rests here.

void program_add_kind(program_t *program, wire_call_kind_t kind, const program_kind_t *functions, void *owner)
{
    broker.kind = functions;
}

const program_node_t *program_node(const program_t *program, uint32_t id)
{
    return &broker.nodes[id];
}

const program_work_t *program_work(const program_t *program)
{
    return &broker.work;
}

bool program_heeds(const program_t *program, uint32_t id)
{
    return !broker.nodes[id].is_gone;
}

void program_stop_work(program_t *program)
{
    broker.work.is_over = true;
    run.result.counted_s = run.now_s;
    for (uint32_t id = 0; id < run.step.nodes; id++) {
        spend(run.world->send_s);
        run_send(id, false, node_on_stop, NULL);
    }
}

bool program_add_values(program_t *program, bytes_t values)
{
    if (values.size != sizeof run.total)
        return false;
    wire_reductions_add(&run.call.reductions, &run.total, values.data);
    return true;
}

void program_settle_results(program_t *program, uint32_t id, bool counts)
{
    run.result.refused += !counts;
}

void program_recall(program_t *program)
{
}

// There is no report, and no time limit.

void record_add_items(record_t *record, uint32_t id, uint64_t items, double busy_s)
{
}

void record_note_busy(record_t *record, uint32_t id, uint8_t share)
{
}

void record_note_waste(record_t *record, uint32_t id, double seconds, uint32_t tasks)
{
}

forecast_t *forecast_create(root_t *root, const program_t *program, const sched_t *sched)
{
    return NULL;
}

void forecast_watch(forecast_t *forecast)
{
}

// What happens to the root.

void root_on_progress(event_t *event)
{
    enter();
    spend(run.world->receive_s);
    if (!run_deliver(event, broker.routes, broker.service))
        run_fail("the root took a node's progress for malformed");
    leave();
}

void root_on_lost_task(event_t *event)
{
    program_node_t *node = &broker.nodes[event->node];
    enter();
    spend(run.world->receive_s);
    node->is_gone |= --node->tasks == 0;
    broker.kind->on_change(broker.service, event->node);
    leave();
}

static void on_lost_node(event_t *event)
{
    enter();
    broker.nodes[event->node].is_gone = true;
    broker.kind->on_change(broker.service, event->node);
    leave();
}

void root_create(void)
{
    broker.members = sim_need(calloc(run.step.nodes, sizeof *broker.members));
    broker.nodes = sim_need(calloc(run.step.nodes, sizeof *broker.nodes));
    for (uint32_t id = 0; id < run.step.nodes; id++) {
        const sim_node_t *node = &run.nodes[id];
        broker.members[id] =
            (member_t){MEMBER_PRESENT, .facts = {.tasks = node->tasks, .usable = node->stated}};
        broker.nodes[id].tasks = node->tasks;
    }
    loop_serve_root(NULL, NULL, NULL);
}

void root_begin(void)
{
    broker.work = (program_work_t){.is_open = true, .call = run.call};
    broker.timer.due_s = broker.timer.event_s = INFINITY;
    free_s = 0;
    for (uint32_t id = 0; id < run.step.nodes; id++)
        if (isfinite(run.nodes[id].lost_s))
            events_add(&run.events,
                       (event_t){.at_s = run.nodes[id].lost_s, .happen = on_lost_node, .node = id});
    enter();
    broker.kind->begin(broker.service, &run.call);
    leave();
}

void root_destroy(void)
{
    loop_free_root(broker.service);
    free(broker.members);
    free(broker.nodes);
}
