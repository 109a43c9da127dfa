// SPDX-License-Identifier: GPL-2.0-or-later
// A node broker's life: it joins the root, serves its tasks, and leaves when the last of them has exited.
#include "broker/node/node.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "broker/node/starter.h"
#include "wire/status.h"

// How long the end of a step may wait for the root to hear of this node.
static const struct timeval FAREWELL = {.tv_sec = 1, .tv_usec = 800000};

void node_send(node_t *node, wire_type_t type, wire_writer_t *body)
{
    broker_need(body->failed ? NULL : body);
    node_send_raw(node, type, body->data, body->size);
    wire_writer_free(body);
}

void node_send_raw(node_t *node, wire_type_t type, const void *body, size_t size)
{
    uplink_send(node->uplink, type, body, size);
    uplink_watch(node->uplink, node->open);
}

void node_retire(node_t *node)
{
    if (node->work.open)
        work_account(node);
    work_close(node);
    cast_end(node);
    link_send_raw(node->dispatcher, WIRE_BYE, NULL, 0);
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
    wire_writer_t body = {0};
    wire_put_string(&body, node->trouble);
    node_send(node, WIRE_TROUBLE, &body);
}

static void fail(node_t *node, bool user_knows, const char *reason)
{
    if (node->failed)
        return;
    node->failed = true;
    node->user_knows = user_knows;
    snprintf(node->failure, sizeof node->failure, "%s", reason);
    busy_tell(node);
    work_close(node);
    cast_end(node);
    results_add_credit(node, INT32_MAX);
    link_send_fail(node->dispatcher, user_knows, reason);
    EACH_TASK (task, node) {
        link_send_fail(task->link, user_knows, reason);
        task->slot.shared->mail = true;
    }
    if (node->leaving)
        node_send_raw(node, WIRE_BYE, NULL, 0);
}

static bool obey(node_t *node, wire_type_t type, wire_reader_t *body)
{
    if ((node->failed || node->retired) && type != WIRE_TUNNEL)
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
        calls_forward(node);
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
    case WIRE_MAIL:
    case WIRE_TUNNEL:
        return mail_from_root(node, type, body);
    case WIRE_REST:
    case WIRE_RECALL:
        return rest_message(node, type, body);
    case WIRE_CAST:
    case WIRE_ROUTE:
    case WIRE_PULL:
    case WIRE_DATA:
    case WIRE_CAST_END:
    case WIRE_GAUGE:
        return cast_from_root(node, type, body);
    case WIRE_FAR:
        node->mesh.far = wire_get_u32(body);
        return true;
    case WIRE_CREDIT:
        results_add_credit(node, wire_get_u64(body));
        return true;
    default:
        return pool_message(node, NULL, type, body);
    }
}

static bool on_root_message(void *owner, wire_type_t type, wire_reader_t *body)
{
    node_t *node = owner;
    bool valid = obey(node, type, body);
    uplink_watch(node->uplink, node->open);
    return valid;
}

static void on_root_loss(void *node, const char *reason)
{
    fail(node, false, reason);
}

static void on_tick(void *node)
{
    tasks_show_life(node);
}

// Until now, tasks have waited in the listener's backlog.
static void on_ready(void *node)
{
    tasks_listen(node);
}

static wire_writer_t introduction(const options_t *options)
{
    wire_writer_t body = {0};
    wire_put_string(&body, options->name);
    wire_put_u32(&body, options->tasks);
    wire_put_u32(&body, options->first_rank);
    wire_put_double(&body, options->speed);
    wire_put_double(&body, options->load);
    wire_put_double(&body, options->usable);
    wire_status_t status;
    wire_put_u32(&body, wire_status_read(options->name, &status) ? status.cpus : 0);
    return body;
}

static void leave(node_t *node)
{
    if (node->leaving)
        return;
    node->leaving = true;
    // Tasks that died in a program leave work to hand on, and node_retire then takes leave.
    if (!node->started || node->failed || node->retired)
        node_send_raw(node, WIRE_BYE, NULL, 0);
    event_base_loopexit(node->base, &FAREWELL);
}

static void note_exit(node_t *node, uint32_t rank)
{
    // The broker may see the first task's end for itself, and then hear of it too.
    if (rank == node->options->first_rank) {
        if (node->first_has_exited)
            return;
        node->first_has_exited = true;
        starter_forget();
    }
    tasks_note_exit(node, rank);
    if (++node->exited == node->options->tasks && node->options->by_plugin)
        leave(node);
}

static void on_starters_end(void *owner)
{
    node_t *node = owner;
    note_exit(node, node->options->first_rank);
}

static void on_lifeline(int fd, short what, void *node)
{
    uint32_t rank;
    if (recv(fd, &rank, sizeof rank, MSG_DONTWAIT) == sizeof rank) {
        note_exit(node, rank);
        event_base_once(((node_t *)node)->base, fd, EV_READ, on_lifeline, node, NULL);
    } else {
        leave(node);
    }
}

static bool serves_a_program(void *owner)
{
    const node_t *node = owner;
    return node->started && !node->failed && node->alive > 0;
}

int node_run(struct event_base *base, const options_t *options)
{
    static const uplink_handler_t handler = {on_ready, on_root_message, on_root_loss, on_tick};
    static node_t node;
    node = (node_t){.base = base, .options = options, .mesh.listener = -1};
    node.credit_bytes = caps_credit_bytes(&options->step);
    node.tasks = broker_need(calloc(options->tasks, sizeof *node.tasks));
    node.uplink = uplink_open(base, options, introduction(options), &handler, &node);
    cast_init(&node);
    rest_watch_owner(&node);
    if (options->first_pid)
        starter_watch(base, options->first_pid, on_starters_end, &node);
    if (options->by_task)
        broker_outlive_starter(base, serves_a_program, &node);
    event_base_once(base, WIRE_LIFELINE_FD, EV_READ, on_lifeline, &node, NULL);
    event_base_dispatch(base);
    // slurmstepd waits for the lifeline's end. Under contain_spank it keeps a copy of the broker's
    // descriptor, since its hook runs in a child, so to exit would not be enough.
    if (options->by_plugin)
        shutdown(WIRE_LIFELINE_FD, SHUT_WR);
    return EXIT_SUCCESS;
}
