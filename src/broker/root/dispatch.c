// SPDX-License-Identifier: GPL-2.0-or-later
// Work that a dispatcher hands out. The root carries the mail, and tells the dispatcher who is there and who
// is lost.
#include <stdio.h>

#include "broker/dial.h"
#include "broker/root/printer.h"
#include "broker/root/root.h"
#include "common/clock.h"

void root_dispatcher_send(root_t *root, wire_type_t type, const void *body, size_t size)
{
    link_send_raw(root->dispatcher.link, type, body, size);
    if (!root->dispatcher.is_tunnelled)
        return;
    wire_writer_t wrapped = {0};
    wire_put_u8(&wrapped, type);
    wire_put_raw(&wrapped, body, size);
    member_send(root->gatherer, WIRE_TUNNEL, &wrapped);
}

static void tell(root_t *root, wire_type_t type, wire_writer_t *body)
{
    broker_need(body->failed ? NULL : body);
    root_dispatcher_send(root, type, body->data, body->size);
    wire_writer_free(body);
}

void root_dispatcher_note_loss(member_t *member, uint32_t task)
{
    root_t *root = member->root;
    bool is_connected = root->dispatcher.link || root->dispatcher.is_tunnelled;
    if (!root->work.open || root->work.call.kind != WIRE_CALL_DISPATCH)
        return;
    if (!root->dispatcher.first_loss_s)
        root->dispatcher.first_loss_s = clock_now_s();
    if (!is_connected || (member->gone && member == root->gatherer && root->dispatcher.is_tunnelled)) {
        root_trouble(root, "%s, and %s", root->losses.first,
                     is_connected ? "sdwm run had no other broker" : "sdwm run had not begun");
        return;
    }
    wire_writer_t body = {0};
    wire_put_u32(&body, member_id(member));
    wire_put_u32(&body, task);
    tell(root, WIRE_LOST, &body);
}

void root_dispatcher_note_rest(const member_t *member)
{
    wire_writer_t body = {0};
    wire_put_u32(&body, member_id(member));
    wire_put_u8(&body, member->rests);
    tell(member->root, WIRE_REST, &body);
}

static void take_longest(root_t *root, wire_reader_t *body)
{
    dispatcher_t *dispatcher = &root->dispatcher;
    uint64_t number = wire_get_u64(body);
    double run_s = report_as_saved(wire_get_double(body));
    uint32_t node = wire_get_u32(body);
    const char *command = wire_get_string(body);
    if (!(run_s > dispatcher->commands.longest.run_s) || node >= root_nodes(root))
        return;
    snprintf(dispatcher->longest, sizeof dispatcher->longest, "%s", command);
    dispatcher->commands.longest.number = number;
    dispatcher->commands.longest.run_s = run_s;
    dispatcher->commands.longest.node = root->members[node].name;
    dispatcher->commands.longest.command = dispatcher->longest;
}

static void take_summary(root_t *root, wire_reader_t *body)
{
    dispatcher_t *dispatcher = &root->dispatcher;
    dispatcher->runs++;
    dispatcher->signal = wire_get_u8(body);
    snprintf(dispatcher->command, sizeof dispatcher->command, "%s", wire_get_string(body));
    dispatcher->commands.failed += wire_get_u64(body);
    take_longest(root, body);
    for (member_t *member = root->members; member < root->members + root_nodes(root) && body->left > 0;
         member++) {
        member->items += wire_get_u64(body);
        member->cpu_s += wire_get_double(body);
        member->run_s += wire_get_double(body);
        member->run_squares += wire_get_double(body);
        member->busy_s += wire_get_double(body);
        root_timeline_dispatched(member, body);
    }
}

static void take_stop(root_t *root, wire_reader_t *body)
{
    snprintf(root->dispatcher.set_aside, sizeof root->dispatcher.set_aside, "%s", wire_get_string(body));
    root->dispatcher.is_whole = wire_get_u8(body);
    root->dispatcher.is_serving = false;
    root->dispatcher.stopped_s = clock_now_s();
    if (body->left > 0)
        take_summary(root, body);
    root_work_stop(root);
}

static void on_printed(void *root, int error)
{
    wire_writer_t body = {0};
    wire_put_u32(&body, error);
    tell(root, WIRE_PRINT, &body);
}

static bool on_dispatcher_message(void *owner, link_t *link, wire_type_t type, wire_reader_t *body)
{
    root_t *root = owner;
    if (type == WIRE_TAKEN)
        return root_results_message(root->gatherer, type, body);
    if (type == WIRE_STOP) {
        take_stop(root, body);
        return true;
    }
    if (type == WIRE_PRINT)
        return printer_print(body);
    if (type == WIRE_DATA)
        return root_cast_message(root, NULL, type, body);
    if (type == WIRE_CAST) {
        root_cast_begin(root, NULL, wire_get_u64(body));
        return true;
    }
    uint32_t id = wire_get_u32(body);
    if (type != WIRE_MAIL || id >= root_nodes(root))
        return false;
    if (!root->members[id].gone)
        member_send_raw(&root->members[id], WIRE_MAIL, body->data, body->left);
    return true;
}

static void on_dispatcher_close(void *owner, link_t *link, const char *why)
{
    root_t *root = owner;
    root->dispatcher.link = NULL;
    if (root->work.open && !root->work.over)
        root_trouble(root, "the sdwm that started this step has gone");
}

static void offer_to_print(root_t *root, wire_reader_t *streams)
{
    const char *names[WIRE_STREAM_COUNT];
    for (int stream = 0; stream < WIRE_STREAM_COUNT; stream++)
        names[stream] = wire_get_string(streams);
    // With --pty the task has one stream for both, which srun takes for standard output.
    if (strcmp(names[0], names[1]) == 0)
        names[1] = "";
    report_t heading = root_report_heading(root->options);
    printer_open(root->base, root->options, &heading, on_printed, root);
    wire_writer_t body = {0};
    for (int stream = 0; stream < WIRE_STREAM_COUNT; stream++)
        wire_put_string(&body, printer_has(stream) ? names[stream] : "");
    tell(root, WIRE_STREAMS, &body);
}

static void connect_dispatcher(root_t *root, wire_reader_t *body)
{
    static const link_handler_t handler = {WIRE_BODY_BYTES, on_dispatcher_message, on_dispatcher_close, NULL};
    root->dispatcher.is_tunnelled = !wire_get_u8(body);
    const char *socket = wire_get_string(body);
    if (!root->dispatcher.is_tunnelled &&
        !(root->dispatcher.link = dial_locally(root->base, socket, &handler, root))) {
        root_trouble(root, "cannot reach sdwm%s",
                     root->options->by_task
                         ? "; without DWM's plugin, start it on the job's first node, as sbatch does"
                         : "");
        return;
    }
    if (root->dispatcher.is_tunnelled)
        offer_to_print(root, body);
    root->dispatcher.is_serving = true;
    root->dispatcher.is_whole = false;
    root->dispatcher.signal = 0;
    wire_writer_t roster = {0};
    wire_put_u32(&roster, root_nodes(root));
    for (const member_t *member = root->members; member < root->members + root_nodes(root); member++) {
        wire_put_string(&roster, member->name);
        wire_put_u32(&roster, member->tasks);
        wire_put_double(&roster, member->usable);
        wire_put_u32(&roster, member->cpus);
    }
    wire_put_double(&roster, clock_now_s() - root->started_s);
    wire_put_double(&roster, tree_silence_s(root->tree));
    tell(root, WIRE_ROSTER, &roster);
    for (const member_t *member = root->members; member < root->members + root_nodes(root); member++)
        if (member->rests)
            root_dispatcher_note_rest(member);
}

bool root_dispatch_message(member_t *member, wire_type_t type, wire_reader_t *body)
{
    if (type == WIRE_TUNNEL)
        return on_dispatcher_message(member->root, NULL, wire_get_u8(body), body);
    connect_dispatcher(member->root, body);
    return true;
}
