// SPDX-License-Identifier: GPL-2.0-or-later
// Cuts the node's lease into packets for its tasks, and tells the root what they have done.
#include "broker/node.h"
#include "wire/auth.h"

static uint64_t unstarted(const loop_t *loop)
{
    return loop->unstarted.hi - loop->unstarted.lo;
}

// Hands back whatever is unstarted; if nothing is, asks for more.
static void report(node_t *node)
{
    loop_t *loop = &node->loop;
    wire_writer_t body = {0};
    wire_put_u64(&body, loop->number);
    wire_put_u64(&body, loop->leases_seen);
    wire_put_u64(&body, loop->items);
    wire_put_u64(&body, loop->results);
    wire_put_double(&body, loop->busy_s);
    wire_put_u8(&body, unstarted(loop) == 0);
    wire_put_u32(&body, loop->idle_count);
    wire_put_u64(&body, loop->unstarted.lo);
    wire_put_u64(&body, loop->unstarted.hi);
    link_send(node->root, WIRE_PROGRESS, &body);
    loop->items = loop->results = 0;
    loop->busy_s = 0;
    loop->unstarted.lo = loop->unstarted.hi;
}

static void on_expiry(int fd, short what, void *owner)
{
    node_t *node = owner;
    if (unstarted(&node->loop) > 0)
        report(node);
}

static void deal(node_t *node)
{
    loop_t *loop = &node->loop;
    while (loop->idle_count > 0 && unstarted(loop) > 0) {
        task_t *task = &node->tasks[loop->idle[--loop->idle_count]];
        task->items = unstarted(loop) < loop->packet_items ? unstarted(loop) : loop->packet_items;
        task->since_s = wire_now_s();
        wire_writer_t body = {0};
        wire_put_u64(&body, loop->unstarted.lo);
        loop->unstarted.lo += (int64_t)task->items;
        wire_put_u64(&body, loop->unstarted.lo);
        link_send(task->link, WIRE_PACKET, &body);
    }
    if (unstarted(loop) == 0)
        report(node);
}

void loop_begin(node_t *node)
{
    loop_t *loop = &node->loop;
    *loop = (loop_t){.running = true, .number = loop->number + 1, .idle = loop->idle};
    loop->single = node->call.flags & WIRE_LOOP_SINGLE;
    loop->expiry = broker_need(evtimer_new(node->base, on_expiry, node));
    for (uint32_t id = node->options->tasks; id-- > 0;)
        loop->idle[loop->idle_count++] = id;
}

bool loop_lease(node_t *node, wire_reader_t *body)
{
    loop_t *loop = &node->loop;
    sched_range_t lease;
    lease.lo = wire_get_u64(body);
    lease.hi = wire_get_u64(body);
    if (!loop->running || unstarted(loop) > 0 || lease.hi <= lease.lo)
        return false;
    loop->leases_seen++;
    loop->unstarted = lease;
    // Two packets a task, so that the request for the next lease leaves while there is still work here.
    loop->packet_items = loop->single ? 1 : (unstarted(loop) - 1) / (2 * node->options->tasks) + 1;
    broker_after(loop->expiry, SCHED_LEASE_EXPIRY_S);
    deal(node);
    return true;
}

bool loop_next(task_t *task, wire_reader_t *body)
{
    node_t *node = task->node;
    loop_t *loop = &node->loop;
    if (!loop->running || task->items == 0)
        return false;
    loop->results += wire_get_u64(body);
    loop->items += task->items;
    loop->busy_s += wire_now_s() - task->since_s;
    task->items = 0;
    loop->idle[loop->idle_count++] = task - node->tasks;
    deal(node);
    return true;
}

void loop_end(node_t *node)
{
    if (node->loop.running)
        event_free(node->loop.expiry);
    node->loop.running = false;
}
