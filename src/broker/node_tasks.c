// SPDX-License-Identifier: GPL-2.0-or-later
// The node's tasks: who may attach, and their collective calls.
#include <errno.h>
#include <event2/listener.h>
#include <unistd.h>

#include "broker/handshake.h"
#include "broker/node.h"

void tasks_send(node_t *node, const link_t *except, wire_type_t type, const wire_reader_t *body)
{
    for (uint32_t i = 0; i < node->options->tasks; i++)
        if (node->tasks[i].link != except)
            link_send_raw(node->tasks[i].link, type, body->data, body->left);
}

void tasks_forward_call(node_t *node)
{
    if (node->forwarded || node->entered < node->options->tasks ||
        (node->call.kind != WIRE_CALL_INIT && !tree_stands(node)))
        return;
    node->forwarded = true;
    wire_writer_t body = {0};
    wire_put_call(&body, &node->call);
    link_send(node->root, WIRE_ENTER, &body);
}

static bool on_enter(task_t *task, wire_reader_t *body)
{
    node_t *node = task->node;
    wire_call_t call = wire_get_call(body);
    if (body->failed || task->entered || node->loop.running)
        return false;
    task->entered = true;
    if (node->entered++ == 0)
        node->call = call;
    char reason[WIRE_TEXT_BYTES];
    if (wire_call_merge(&node->call, &call, reason, sizeof reason))
        tasks_forward_call(node);
    else
        node_trouble(node, "%s", reason);
    return true;
}

static bool on_task_message(void *owner, link_t *link, wire_type_t type, wire_reader_t *body)
{
    task_t *task = owner;
    if (task->node->failed)
        return true;
    switch (type) {
    case WIRE_ENTER:
        return on_enter(task, body);
    case WIRE_NEXT:
        return loop_next(task, body);
    case WIRE_PARENT:
        tree_dial_parent(task->node, wire_get_string(body));
        return true;
    default:
        return tree_route(task->node, link, type, body);
    }
}

static void on_task_close(void *owner, link_t *link, const char *why)
{
    task_t *task = owner;
    task->link = NULL;
    node_trouble(task->node, "rank %u on %s ended before the program had finished", task->rank,
                 task->node->options->name);
}

static void on_task_drained(void *owner)
{
    task_t *task = owner;
    tree_regulate(task->node);
}

static bool refuse(link_t *link, bool user_knows, const char *reason)
{
    if (*reason)
        link_send_fail(link, user_knows, reason);
    return false;
}

static bool on_hello(void *owner, link_t *link, wire_type_t type, wire_reader_t *body)
{
    static const link_handler_t handler = {WIRE_BODY_BYTES, on_task_message, on_task_close, on_task_drained};
    node_t *node = owner;
    char error[WIRE_TEXT_BYTES] = "";
    if (type != WIRE_HELLO || !handshake_read_version(body, "libdwm", error))
        return refuse(link, false, error);
    uint32_t id = wire_get_u32(body);
    uint32_t rank = wire_get_u32(body);
    if (node->failed)
        return refuse(link, node->user_knows, node->failure);
    if (body->failed || id >= node->options->tasks || rank >= node->options->step.ranks)
        return refuse(link, false, "SLURM_LOCALID or SLURM_PROCID names no task of this step");
    if (node->tasks[id].link)
        return refuse(link, false, "another program of this task is between dwm_init and dwm_finalize");

    node->tasks[id] = (task_t){.node = node, .link = link, .rank = rank};
    link_hand_over(link, &handler, &node->tasks[id]);
    if (!node->open) {
        node->open = true;
        tree_listen(node);
        link_send_text(node->root, WIRE_OPEN, node->tree.endpoint);
    }
    wire_writer_t welcome = {0};
    wire_put_u32(&welcome, node->options->step.ranks);
    wire_put_string(&welcome, node->tree.endpoint);
    link_send(link, WIRE_WELCOME, &welcome);
    return true;
}

// A process that is not attached is no part of a program, so its going is no loss.
static void on_unattached_close(void *owner, link_t *link, const char *why)
{
}

static const link_handler_t UNATTACHED = {HANDSHAKE_BODY_BYTES, on_hello, on_unattached_close, NULL};

bool tasks_release(node_t *node, wire_reader_t *body)
{
    if (!node->forwarded)
        return false;
    tasks_send(node, NULL, WIRE_RELEASE, body);
    wire_wireup_t wireup = wire_get_u8(body);
    uint32_t parent_rank = wire_get_u32(body);
    uint32_t children = wire_get_u32(body);
    if (children > TREE_FANOUT)
        return false;

    node->forwarded = false;
    node->entered = 0;
    node->open = node->call.kind != WIRE_CALL_FINALIZE;
    for (uint32_t i = 0; i < node->options->tasks; i++) {
        task_t *task = &node->tasks[i];
        task->entered = false;
        if (!node->open && task->link) {
            link_hand_over(task->link, &UNATTACHED, node);
            task->link = NULL;
        }
    }
    if (wireup != WIRE_WIREUP_NONE)
        tree_plan(node, parent_rank != WIRE_NO_RANK, children);
    if (wireup == WIRE_WIREUP_ROOT)
        tree_dial_parent(node, "");
    if (node->call.kind == WIRE_CALL_LOOP)
        loop_begin(node);
    return true;
}

// An abstract socket has no permissions, so the kernel's word on the peer is the whole check.
static void on_accept(struct evconnlistener *listener, int fd, struct sockaddr *from, int size, void *owner)
{
    node_t *node = owner;
    struct ucred peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        peer.uid == getuid())
        link_open(node->base, fd, &UNATTACHED, node);
    else
        close(fd);
}

// Closing the listener gives the tasks in its backlog an error instead of a wait.
static void on_accept_error(struct evconnlistener *listener, void *owner)
{
    node_t *node = owner;
    node_trouble(node, "the broker on %s cannot accept a task: %s", node->options->name, strerror(errno));
    evconnlistener_free(listener);
}

void tasks_listen(node_t *node)
{
    struct evconnlistener *listener = broker_need(
        evconnlistener_new(node->base, on_accept, node, LEV_OPT_CLOSE_ON_FREE, 0, WIRE_LISTENER_FD));
    evconnlistener_set_error_cb(listener, on_accept_error);
}
