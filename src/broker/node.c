// SPDX-License-Identifier: GPL-2.0-or-later
// A node broker's life: it joins the root, serves its tasks, and leaves when the last of them has exited.
#include "broker/node.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "broker/dial.h"

// How long the end of a step may wait for the root to hear of this node.
static const struct timeval FAREWELL = {.tv_sec = 1};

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
    loop_end(node);
    tree_regulate(node);
    for (uint32_t i = 0; i < node->options->tasks; i++)
        link_send_fail(node->tasks[i].link, user_knows, reason);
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
    switch (type) {
    case WIRE_FAIL: {
        bool user_knows = wire_get_u8(body);
        fail(node, user_knows, wire_get_string(body));
        return true;
    }
    case WIRE_RELEASE:
        return tasks_release(node, body);
    case WIRE_PARENT:
        tree_dial_parent(node, wire_get_string(body));
        return true;
    case WIRE_LEASE:
        return loop_lease(node, body);
    case WIRE_FINISHED:
        loop_end(node);
        tasks_send(node, NULL, type, body);
        return true;
    default:
        return false;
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
        node_trouble(node, "rank %u on %s ended before the program had finished", rank, node->options->name);
        event_base_once(node->base, fd, EV_READ, on_lifeline, node, NULL);
        return;
    }
    // The root answers WIRE_BYE by closing, which shows that it has read all that came before.
    node->leaving = true;
    link_send_raw(node->root, WIRE_BYE, NULL, 0);
    event_base_loopexit(node->base, node->failed && !node->root ? NULL : &FAREWELL);
}

int node_run(struct event_base *base, const options_t *options)
{
    static node_t node;
    node = (node_t){.base = base, .options = options, .tree.listener = -1};
    node.tasks = broker_need(calloc(options->tasks, sizeof *node.tasks));
    node.loop.idle = broker_need(calloc(options->tasks, sizeof *node.loop.idle));
    dial(base, options->root, &options->step, on_root_dialled, &node);
    event_base_once(base, WIRE_LIFELINE_FD, EV_READ, on_lifeline, &node, NULL);
    event_base_dispatch(base);
    return EXIT_SUCCESS;
}
