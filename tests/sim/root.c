// SPDX-License-Identifier: GPL-2.0-or-later
// The root broker around its loop.c. It does one thing at a time, so its clock runs ahead of the others'
// while messages queue.
#include "broker/root/root.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "run.h"

static root_t root;
static options_t options;
static double free_s, wake_s, began_cpu_s;
static event_callback_fn on_wake;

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

// What loop.c calls.

struct event *event_new(struct event_base *base, int fd, short what, event_callback_fn callback, void *owner)
{
    on_wake = callback;
    return (struct event *)&wake_s;
}

// The timer is moved far more often than it fires, so one event follows it.
static double pending_s;

static void watch_timer(void);

static void on_timer(event_t *event)
{
    if (event->at_s != pending_s)
        return;
    pending_s = INFINITY;
    if (event->at_s >= wake_s) {
        wake_s = INFINITY;
        enter();
        on_wake(-1, EV_TIMEOUT, &root);
        leave();
    }
    watch_timer();
}

static void watch_timer(void)
{
    if (wake_s < pending_s)
        events_add(&run.events, (event_t){.at_s = pending_s = wake_s, .happen = on_timer});
}

void broker_after(struct event *timer, double delay_s)
{
    wake_s = run.now_s + delay_s;
    watch_timer();
}

void member_send(member_t *member, wire_type_t type, wire_writer_t *body)
{
    spend(run.world->send_s);
    run_send(member_id(member), false, type == WIRE_LEASE ? node_on_lease : node_on_stop, body);
}

void root_work_stop(root_t *stopped)
{
    root.work.over = true;
    run.result.counted_s = run.now_s;
    for (uint32_t i = 0; i < root_nodes(&root); i++)
        member_send(&root.members[i], WIRE_STOP, NULL);
}

void root_results_settle(member_t *member, bool counts)
{
    run.result.refused += !counts;
}

bool root_work_add_values(root_t *owner, wire_reader_t *body)
{
    if (body->left != sizeof run.total)
        return false;
    wire_reductions_add(&run.call.reductions, &run.total, body->data);
    return true;
}

// What happens to it.

void root_on_progress(event_t *event)
{
    member_t *member = &root.members[event->node];
    wire_reader_t body = wire_reader(event->body->data, event->body->size);
    enter();
    spend(run.world->receive_s);
    if (!member->gone && !root_loop_progress(member, &body))
        run_fail("the root took a node's progress for malformed");
    leave();
}

void root_on_lost_task(event_t *event)
{
    member_t *member = &root.members[event->node];
    enter();
    spend(run.world->receive_s);
    member->gone |= ++member->lost_tasks == member->tasks;
    root_loop_note_slots(member);
    leave();
}

static void on_lost_node(event_t *event)
{
    enter();
    root.members[event->node].gone = true;
    root_loop_note_slots(&root.members[event->node]);
    leave();
}

void root_create(void)
{
    options.step.nodes = run.world->count;
    root = (root_t){.options = &options, .members = sim_need(calloc(run.world->count, sizeof *root.members))};
    for (size_t i = 0; i < run.world->count; i++)
        root.members[i] =
            (member_t){.root = &root, .tasks = run.nodes[i].tasks, .usable = run.nodes[i].stated};
}

void root_begin(void)
{
    root.work = (root_work_t){.open = true, .call = run.call};
    free_s = 0;
    wake_s = pending_s = INFINITY;
    for (uint32_t i = 0; i < root_nodes(&root); i++)
        if (isfinite(run.nodes[i].lost_s))
            events_add(&run.events,
                       (event_t){.at_s = run.nodes[i].lost_s, .happen = on_lost_node, .node = i});
    enter();
    root_loop_begin(&root);
    leave();
}

void root_destroy(void)
{
    sched_destroy(root.sched);
    free(root.members);
}
