// SPDX-License-Identifier: GPL-2.0-or-later
// The node's tasks: who may attach, what they may say, and their deaths.
#include <errno.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <unistd.h>

#include "broker/branches.h"
#include "broker/handshake.h"
#include "broker/node/node.h"

task_t *tasks_next(node_t *node, task_t *task)
{
    for (task = task ? task + 1 : node->tasks; task < node->tasks + node->options->tasks; task++)
        if (task->link)
            return task;
    return NULL;
}

void tasks_show_life(node_t *node)
{
    EACH_TASK (task, node) {
        task->slot.shared->tick_s = uplink_tick_s(node->uplink);
        task->slot.shared->lost_ticks = node->options->is_shared ? SHARED_SILENCE_TICKS : SILENCE_TICKS;
        task->slot.shared->ticks++;
    }
}

static bool on_task_message(void *owner, link_t *link, wire_type_t type, wire_reader_t *body)
{
    task_t *task = owner;
    node_t *node = task->node;
    if (node->failed)
        return true;
    switch (type) {
    case WIRE_ENTER:
        return calls_enter(task, body);
    case WIRE_TROUBLE:
        node_trouble(node, "%s", wire_get_string(body));
        return true;
    case WIRE_ENDPOINT:
        return mesh_take_endpoint(node, body, false);
    case WIRE_DATA:
        cast_from_task(task, body);
        return true;
    case WIRE_DISPATCHER:
    case WIRE_MAIL:
        return mail_from_task(task, type, body);
    case WIRE_RING:
        work_tend(node, task);
        return true;
    case WIRE_WAIT:
        return work_wait(task, body);
    default:
        return results_take(task, type, body);
    }
}

static void note_early_end(node_t *node, uint32_t rank)
{
    node_trouble(node, "rank %u on %s ended before the program had finished", rank, node->options->name);
}

// Once all have attached, the closing of a task's socket tells of its end, and tells more.
void tasks_note_exit(node_t *node, uint32_t rank)
{
    if (!node->started)
        note_early_end(node, rank);
}

// The root judges whether the program can do without the task. Meanwhile the node goes on as if it can.
static void mourn(task_t *task)
{
    node_t *node = task->node;
    sched_range_t in_hand = {0};
    bool seeded = node->work.open && task->slot.shared->seeded;
    if (node->work.open)
        work_inherit(task, &in_hand);
    wire_writer_t body = {0};
    wire_put_u32(&body, task->rank);
    wire_put_u32(&body, task - node->tasks);
    wire_put_u8(&body, seeded);
    wire_put_u64(&body, in_hand.lo);
    wire_put_u64(&body, in_hand.hi);
    node_send(node, WIRE_LOST, &body);
    node->alive--;
    node->entered -= task->entered;

    if (node->alive > 0) {
        work_tend(node, NULL);
        calls_forward(node);
        cast_regulate(node);
    } else if (node->work.open && node->work.call.kind == WIRE_CALL_POOL) {
        pool_part(node);
    } else {
        node_retire(node);
    }
}

static void on_task_close(void *owner, link_t *link, const char *why)
{
    task_t *task = owner;
    task->link = NULL;
    if (!task->node->started)
        note_early_end(task->node, task->rank);
    else if (!task->node->failed)
        mourn(task);
    slot_close(&task->slot);
}

static void on_task_drained(void *owner)
{
    results_confirm(((task_t *)owner)->node);
    cast_regulate(((task_t *)owner)->node);
}

static bool refuse(link_t *link, bool user_knows, const char *reason)
{
    if (*reason)
        link_send_fail(link, user_knows, reason);
    return false;
}

static void welcome(node_t *node, link_t *link)
{
    if (!node->open) {
        node->open = true;
        node->alive = node->options->tasks;
        mesh_listen(node);
        wire_writer_t body = {0};
        wire_put_string(&body, node->mesh.endpoint);
        node_send(node, WIRE_OPEN, &body);
    }
    wire_writer_t body = {0};
    wire_put_u32(&body, node->options->step.ranks);
    wire_put_string(&body, node->mesh.endpoint);
    link_send(link, WIRE_WELCOME, &body);
}

// A process that is not attached has a task record of its own, outside the node's.
static bool on_hello(void *owner, link_t *link, wire_type_t type, wire_reader_t *body)
{
    static const link_handler_t handler = {WIRE_BODY_BYTES, on_task_message, on_task_close, on_task_drained};
    task_t *visitor = owner;
    node_t *node = visitor->node;
    char error[WIRE_TEXT_BYTES] = "";
    if (type != WIRE_HELLO || !visitor->slot.shared || !handshake_read_version(body, "libdwm", error))
        return refuse(link, false, error);
    uint32_t id = wire_get_u32(body);
    uint32_t rank = wire_get_u32(body);
    if (node->failed)
        return refuse(link, node->user_knows, node->failure);
    if (body->failed || id >= node->options->tasks || rank >= node->options->step.ranks)
        return refuse(link, false, "SLURM_LOCALID or SLURM_PROCID names no task of this step");
    if (node->tasks[id].link || node->started)
        return refuse(link, false, "another program of this task is between dwm_init and dwm_finalize");

    struct evbuffer *held = node->tasks[id].held ? node->tasks[id].held : broker_need(evbuffer_new());
    node->tasks[id] = (task_t){.node = node, .link = link, .slot = visitor->slot, .rank = rank, .held = held};
    link_hand_over(link, &handler, &node->tasks[id]);
    free(visitor);
    welcome(node, link);
    return true;
}

static void on_visitor_close(void *owner, link_t *link, const char *why)
{
    slot_close(&((task_t *)owner)->slot);
    free(owner);
}

static const link_handler_t VISITOR = {HANDSHAKE_BODY_BYTES, on_hello, on_visitor_close, NULL};

static task_t *new_visitor(node_t *node)
{
    task_t *visitor = broker_need(calloc(1, sizeof *visitor));
    visitor->node = node;
    return visitor;
}

void tasks_detach(node_t *node)
{
    EACH_TASK (task, node) {
        link_hand_over(task->link, &VISITOR, new_visitor(node));
        task->link = NULL;
        slot_close(&task->slot);
    }
}

static bool send_descriptor(int socket, int fd)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(int))];
    } control = {.header = {CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    struct msghdr message = {.msg_iov = &(struct iovec){(char[1]){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    return sendmsg(socket, &message, MSG_NOSIGNAL) == 1;
}

// An abstract socket has no permissions, so the kernel's word on the peer is the whole check.
static void on_accept(struct evconnlistener *listener, int fd, struct sockaddr *from, int size, void *owner)
{
    node_t *node = owner;
    task_t *visitor = new_visitor(node);
    struct ucred peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        peer.uid == getuid() && slot_create(&visitor->slot) && send_descriptor(fd, visitor->slot.fd)) {
        link_open(node->base, fd, &VISITOR, visitor);
    } else {
        on_visitor_close(visitor, NULL, NULL);
        close(fd);
    }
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
