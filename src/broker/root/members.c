// SPDX-License-Identifier: GPL-2.0-or-later
// The root broker: who is in the step, and whether the program can still finish.
#include "broker/root/root.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"

enum {
    // Slurm starts a step's nodes together, so this long a gap means that a node has no broker.
    JOIN_GAP_S = 15,
};

void member_send(member_t *member, wire_type_t type, wire_writer_t *body)
{
    broker_need(body->failed ? NULL : body);
    member_send_raw(member, type, body->data, body->size);
    wire_writer_free(body);
}

void member_send_raw(member_t *member, wire_type_t type, const void *body, size_t size)
{
    tree_send(member->root->tree, member_id(member), type, body, size);
}

void root_flood(root_t *root, wire_type_t type, wire_writer_t *body)
{
    broker_need(body->failed ? NULL : body);
    tree_flood(root->tree, type, body->data, body->size);
    wire_writer_free(body);
}

static wire_writer_t failure(const root_t *root)
{
    wire_writer_t body = {0};
    wire_put_u8(&body, true);
    wire_put_string(&body, root->trouble);
    return body;
}

static void fail_if_due(root_t *root)
{
    if (!root->open || !*root->trouble || root->failed)
        return;
    root->failed = true;
    const wire_call_t *call = &root->work.call;
    if (root->work.open && call->kind == WIRE_CALL_LOOP && sched_undone(root->sched) > 0)
        fprintf(stderr, "dwm: error: %s; %" PRIu64 " of %" PRId64 " items are not known to be done\n",
                root->trouble, sched_undone(root->sched), call->second - call->first);
    else if (!root_report_takes_failure(root))
        fprintf(stderr, "dwm: error: %s\n", root->trouble);
    wire_writer_t body = failure(root);
    root_dispatcher_send(root, WIRE_FAIL, body.data, body.size);
    root_flood(root, WIRE_FAIL, &body);
    root_work_stop(root);
}

void root_trouble(root_t *root, const char *format, ...)
{
    if (!*root->trouble) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(root->trouble, sizeof root->trouble, format, arguments);
        va_end(arguments);
    }
    fail_if_due(root);
}

static void watch_joins(root_t *root)
{
    root->join_gap_s = 0;
    broker_keep_ticking(root->join_deadline, 1, root->open && root->joined < root_nodes(root));
}

// Counting seconds one by one leaves out those in which the root was stopped.
static void on_join_deadline(int fd, short what, void *owner)
{
    root_t *root = owner;
    if (++root->join_gap_s < JOIN_GAP_S) {
        broker_after(root->join_deadline, 1);
        return;
    }
    root_trouble(root, "only %u of %u nodes have a broker; each needs %s", root->joined, root_nodes(root),
                 root->options->by_task ? "a route to rank 0's node" : "spank_dwm.so in plugstack.conf");
}

static void on_open(member_t *member, wire_reader_t *body)
{
    free(member->endpoint);
    member->endpoint = broker_need(strdup(wire_get_string(body)));
    member->root->open = true;
    watch_joins(member->root);
    fail_if_due(member->root);
}

static bool take_message(member_t *member, wire_type_t type, wire_reader_t *body)
{
    if (type == WIRE_BYE) {
        root_count_yield(member);
        member->ended_s = clock_now_s();
        member->owner = member->owner ? WIRE_OWNER_AWAY : WIRE_NO_OWNER;
        if (!member->gone)
            root_trouble(member->root, "the tasks on %s have ended", member->name);
        return true;
    }
    // The timeline of a failed work still needs each node's last word. A dispatcher outlives the workers, and
    // still has output and its summary to send.
    if (type != WIRE_TUNNEL && ((member->root->failed && type != WIRE_BUSY) || member->gone))
        return true;
    switch (type) {
    case WIRE_OPEN:
        on_open(member, body);
        return true;
    case WIRE_TROUBLE:
        root_trouble(member->root, "%s", wire_get_string(body));
        return true;
    case WIRE_ENTER:
        return root_enter(member, body);
    case WIRE_MESH:
        return root_note_mesh(member);
    case WIRE_ENDPOINT:
        return root_give_endpoint(member, body);
    case WIRE_DISPATCHER:
    case WIRE_TUNNEL:
        return root_dispatch_message(member, type, body);
    case WIRE_OWNER:
        return root_note_owner(member, body);
    case WIRE_DATA:
    case WIRE_HAVE:
    case WIRE_BROKEN:
    case WIRE_GAUGE:
        return root_cast_message(member->root, member, type, body);
    case WIRE_LOST:
        return root_lose_task(member, body);
    case WIRE_RETIRE:
        return root_retire(member, body);
    default:
        return root_work_message(member, type, body);
    }
}

static bool on_message(void *owner, uint32_t id, wire_type_t type, wire_reader_t *body)
{
    root_t *root = owner;
    bool valid = take_message(&root->members[id], type, body);
    tree_watch(root->tree, root->open);
    return valid;
}

static void on_loss(void *owner, uint32_t id, const char *why)
{
    root_t *root = owner;
    root_lose_node(&root->members[id], why);
    tree_watch(root->tree, root->open);
}

static bool on_join(void *owner, uint32_t id, wire_reader_t *body)
{
    root_t *root = owner;
    member_t member = {.root = root, .joined_s = clock_now_s()};
    const char *name = wire_get_string(body);
    member.tasks = wire_get_u32(body);
    member.first_rank = wire_get_u32(body);
    member.speed = wire_get_double(body);
    member.load = wire_get_double(body);
    member.usable = wire_get_double(body);
    member.cpus = wire_get_u32(body);
    if (body->failed || !member.tasks)
        return false;

    member.name = broker_need(strdup(name));
    member.staged = broker_need(evbuffer_new());
    root->members[id] = member;
    root->joined++;
    if (member.first_rank == 0)
        root->gatherer = &root->members[id];
    watch_joins(root);
    if (root->failed) {
        wire_writer_t news = failure(root);
        member_send(&root->members[id], WIRE_FAIL, &news);
    }
    return true;
}

static void on_lifeline(int fd, short what, void *base)
{
    event_base_loopbreak(base);
}

int root_run(struct event_base *base, const options_t *options)
{
    static const tree_handler_t handler = {on_join, on_message, on_loss, root_cast_guest};
    static root_t root;
    root = (root_t){.base = base, .options = options, .started_s = clock_now_s()};
    root.members = broker_need(calloc(options->step.nodes, sizeof *root.members));
    root_timeline_begin(&root);
    root.join_deadline = broker_need(evtimer_new(base, on_join_deadline, &root));
    root.tree =
        tree_open(base, WIRE_LISTENER_FD, &options->step, tree_read_settings(root.trouble), &handler, &root);
    if (options->by_task)
        root_serve_one_program(&root);
    event_base_once(base, WIRE_LIFELINE_FD, EV_READ, on_lifeline, base, NULL);
    event_base_dispatch(base);
    tree_stop_listening(root.tree);

    root_trouble(&root, "the step ended before its program called dwm_finalize");
    root_report(&root);
    return root.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
