// SPDX-License-Identifier: GPL-2.0-or-later
// A node broker's life: it joins the root, serves its tasks, and leaves when the last of them has exited.
#include "broker/node/node.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "broker/dial.h"

// How long the end of a step may wait for the root to hear of this node.
static const struct timeval FAREWELL = {.tv_sec = 1, .tv_usec = 800000};

void node_send(node_t *node, wire_type_t type, wire_writer_t *body)
{
    link_send(node->root, type, body);
}

void node_send_raw(node_t *node, wire_type_t type, const void *body, size_t size)
{
    link_send_raw(node->root, type, body, size);
}

void node_retire(node_t *node)
{
    if (node->work.open)
        work_account(node);
    work_close(node);
    node->retired = true;
    wire_writer_t body = {0};
    wire_put_u64(&body, node->pool.now.sent);
    wire_put_u64(&body, node->pool.now.received);
    node_send(node, WIRE_RETIRE, &body);
    if (node->leaving)
        node_send_raw(node, WIRE_BYE, NULL, 0);
}

void node_trouble(node_t *node, const char *format, ...)
{
    if (*node->trouble)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(node->trouble, sizeof node->trouble, format, arguments);
    va_end(arguments);
    link_send_text(node->root, WIRE_TROUBLE, node->trouble);
}

static void fail(node_t *node, bool user_knows, const char *reason)
{
    if (node->failed)
        return;
    node->failed = true;
    node->user_knows = user_knows;
    snprintf(node->failure, sizeof node->failure, "%s", reason);
    work_close(node);
    results_add_credit(node, INT32_MAX);
    EACH_TASK (task, node) {
        link_send_fail(task->link, user_knows, reason);
        task->slot.shared->mail = true;
    }
    if (node->leaving)
        node_send_raw(node, WIRE_BYE, NULL, 0);
}

static void lose_root(node_t *node, const char *verb, const char *why)
{
    char reason[WIRE_TEXT_BYTES];
    snprintf(reason, sizeof reason, "%s %s the root broker at %s (%s)", node->options->name, verb,
             node->options->root, why);
    node->root = NULL;
    fail(node, false, reason);
    if (node->leaving)
        event_base_loopbreak(node->base);
}

static bool on_root_message(void *owner, link_t *link, wire_type_t type, wire_reader_t *body)
{
    node_t *node = owner;
    if (node->failed || node->retired)
        return true;
    switch (type) {
    case WIRE_FAIL: {
        bool user_knows = wire_get_u8(body);
        fail(node, user_knows, wire_get_string(body));
        return true;
    }
    case WIRE_RELEASE:
        return calls_release(node, body);
    case WIRE_MESH:
        mesh_build(node);
        return true;
    case WIRE_ENDPOINT:
        return mesh_take_endpoint(node, body, true);
    case WIRE_LEASE:
        return loop_lease(node, body);
    case WIRE_STOP:
        work_stop(node);
        return true;
    case WIRE_BOUND: {
        double bound = wire_get_double(body);
        node->work.told_bound = fmin(node->work.told_bound, bound);
        results_lower_bound(node, bound);
        return true;
    }
    case WIRE_RESULT:
        results_deliver(node, body);
        return true;
    case WIRE_CREDIT:
        results_add_credit(node, wire_get_u64(body));
        return true;
    default:
        return pool_message(node, NULL, type, body);
    }
}

static void on_root_close(void *node, link_t *link, const char *why)
{
    lose_root(node, "lost", why);
}

static void join(node_t *node)
{
    const options_t *options = node->options;
    wire_writer_t body = {0};
    wire_put_u32(&body, options->id);
    wire_put_string(&body, options->name);
    wire_put_u32(&body, options->tasks);
    wire_put_u32(&body, options->first_rank);
    wire_put_double(&body, options->speed);
    wire_put_double(&body, options->load);
    wire_put_double(&body, options->usable);
    link_send(node->root, WIRE_JOIN, &body);
    if (*node->trouble)
        link_send_text(node->root, WIRE_TROUBLE, node->trouble);
    if (node->leaving)
        link_send_raw(node->root, WIRE_BYE, NULL, 0);
}

static void on_root_dialled(void *owner, link_t *link, const char *error)
{
    static const link_handler_t handler = {WIRE_BODY_BYTES, on_root_message, on_root_close, NULL};
    node_t *node = owner;
    if (link) {
        node->root = link;
        link_hand_over(link, &handler, node);
        join(node);
    } else {
        lose_root(node, "cannot reach", error);
    }
    // Until now, tasks have waited in the listener's backlog.
    tasks_listen(node);
}

static void on_lifeline(int fd, short what, void *owner)
{
    node_t *node = owner;
    uint32_t rank;
    if (recv(fd, &rank, sizeof rank, MSG_DONTWAIT) == sizeof rank) {
        tasks_note_exit(node, rank);
        event_base_once(node->base, fd, EV_READ, on_lifeline, node, NULL);
        return;
    }
    // The root answers WIRE_BYE by closing, which shows that it has read all that came before.
    node->leaving = true;
    // Tasks that died in a program leave work to hand on, and node_retire then takes leave.
    if (!node->started || node->failed || node->retired)
        node_send_raw(node, WIRE_BYE, NULL, 0);
    event_base_loopexit(node->base, node->failed && !node->root ? NULL : &FAREWELL);
}

static bool serves_a_program(void *owner)
{
    const node_t *node = owner;
    return node->started && !node->failed && node->alive > 0;
}

int node_run(struct event_base *base, const options_t *options)
{
    static node_t node;
    node = (node_t){.base = base, .options = options, .mesh.listener = -1};
    node.credit_bytes = broker_credit_bytes(&options->step);
    node.tasks = broker_need(calloc(options->tasks, sizeof *node.tasks));
    dial(base, options->root, &options->step, on_root_dialled, &node);
    if (options->by_task)
        broker_outlive_starter(base, serves_a_program, &node);
    event_base_once(base, WIRE_LIFELINE_FD, EV_READ, on_lifeline, &node, NULL);
    event_base_dispatch(base);
    return EXIT_SUCCESS;
}
