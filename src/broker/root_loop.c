// SPDX-License-Identifier: GPL-2.0-or-later
// Carries the scheduler's decisions to the nodes, and their progress to it.
#include <stdlib.h>

#include "broker/root.h"
#include "wire/auth.h"

// How soon a node that was passed over for a faster one is considered again.
#define RETRY_S 0.02

static void serve(member_t *member, bool ahead)
{
    root_t *root = member->root;
    if (member->idle_tasks == 0 && !ahead)
        return;
    sched_range_t lease;
    if (sched_lease(root->sched, member - root->members, member->idle_tasks, wire_now_s(), &lease)) {
        member->idle_tasks = 0;
        member->leases++;
        wire_writer_t body = {0};
        wire_put_u64(&body, lease.lo);
        wire_put_u64(&body, lease.hi);
        link_send(member->link, WIRE_LEASE, &body);
    } else if (member->idle_tasks > 0 && sched_unleased(root->sched) > 0 &&
               !evtimer_pending(root->retry, NULL)) {
        broker_after(root->retry, RETRY_S);
    }
}

static void serve_all(root_t *root)
{
    for (uint32_t i = 0; i < root->options->step.nodes; i++)
        serve(&root->members[i], false);
}

static void on_retry(int fd, short what, void *root)
{
    serve_all(root);
}

void root_loop_end(root_t *root)
{
    if (!root->sched)
        return;
    root->loops_s += wire_now_s() - root->loop_started_s;
    event_free(root->retry);
    sched_destroy(root->sched);
    root->sched = NULL;
}

static void finish_if_done(root_t *root)
{
    if (sched_undone(root->sched) > 0)
        return;
    root_loop_end(root);
    for (uint32_t i = 0; i < root->options->step.nodes; i++) {
        wire_writer_t body = {0};
        wire_put_u64(&body, root->results);
        link_send(root->members[i].link, WIRE_FINISHED, &body);
    }
}

void root_loop_begin(root_t *root)
{
    uint32_t count = root->options->step.nodes;
    sched_node_t *nodes = broker_need(calloc(count, sizeof *nodes));
    for (uint32_t i = 0; i < count; i++) {
        member_t *member = &root->members[i];
        nodes[i] = (sched_node_t){.slots = member->tasks, .speed = member->usable};
        member->leases = 0;
        member->idle_tasks = member->tasks;
    }
    root->sched =
        broker_need(sched_create((sched_range_t){root->call.first, root->call.second}, nodes, count));
    free(nodes);
    root->retry = broker_need(evtimer_new(root->base, on_retry, root));
    root->loops++;
    root->results = 0;
    root->loop_started_s = wire_now_s();
    serve_all(root);
    finish_if_done(root);
}

bool root_loop_progress(member_t *member, wire_reader_t *body)
{
    root_t *root = member->root;
    uint64_t loop = wire_get_u64(body);
    uint64_t leases_seen = wire_get_u64(body);
    uint64_t items = wire_get_u64(body);
    uint64_t results = wire_get_u64(body);
    double busy_s = wire_get_double(body);
    bool asks = wire_get_u8(body);
    uint32_t idle_tasks = wire_get_u32(body);
    sched_range_t back;
    back.lo = wire_get_u64(body);
    back.hi = wire_get_u64(body);
    // A request may cross the end of its loop.
    if (!root->sched || loop != root->loops)
        return items == 0;

    size_t id = member - root->members;
    if (body->failed || !sched_commit(root->sched, id, items, busy_s, wire_now_s()) ||
        !sched_take_back(root->sched, id, back))
        return false;
    member->items += items;
    member->busy_s += busy_s;
    root->results += results;

    // A request that crossed a lease has been answered by it.
    if (asks && leases_seen == member->leases) {
        member->idle_tasks = idle_tasks;
        serve(member, true);
    }
    if (back.hi > back.lo)
        serve_all(root);
    finish_if_done(root);
    return true;
}
