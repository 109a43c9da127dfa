// SPDX-License-Identifier: GPL-2.0-or-later
// The open records, and what all of them hear of.
#include <math.h>

#include "common/clock.h"
#include "overlay/need.h"
#include "services/usage/messages.h"
#include "services/usage/record.h"

enum {
    MOST_LISTENERS = 8
};

// A node that takes longer to send its last figures is reported with those that it sent before.
static const double SETTLE_S = 1;

typedef struct {
    const usage_listener_t *functions;
    void *owner;
} listener_t;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
#define TELL_LISTENERS(usage, event, ...)                                                                    \
    for (const listener_t *listener = (usage)->listeners; listener->functions; listener++)                   \
        if (listener->functions->event)                                                                      \
    listener->functions->event(listener->owner, ##__VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

struct usage {
    root_t *root;
    owners_t *owners;
    record_t *step;
    LIST_HEAD(, record) records;
    tenure_t *tenures; // by node
    uint32_t node_count;
    uint32_t runs;
    bool has_queue;
    bool has_lost_file; // of the step's report
    listener_t listeners[MOST_LISTENERS + 1];
};

static void on_owner(void *owner, uint32_t id)
{
    usage_t *usage = owner;
    for (record_t *record = LIST_FIRST(&usage->records); record; record = LIST_NEXT(record, entry))
        record_set_owner(record, id, owners_state(usage->owners, id));
}

static void stop_awaiting(record_t *record, uint32_t id)
{
    if (!record->nodes[id].is_awaited)
        return;
    record->nodes[id].is_awaited = false;
    if (--record->awaited == 0)
        TELL_LISTENERS(record->usage, on_settled);
}

static void on_leave(void *owner, uint32_t id)
{
    usage_t *usage = owner;
    for (record_t *record = LIST_FIRST(&usage->records); record; record = LIST_NEXT(record, entry))
        record_note_end(record, id);
}

static void on_loss(void *owner, uint32_t id, const char *why, bool is_silent)
{
    usage_t *usage = owner;
    for (record_t *record = LIST_FIRST(&usage->records); record; record = LIST_NEXT(record, entry))
        stop_awaiting(record, id);
}

// The nodes' clocks are not the root's. The message that was least long on its way tells best when the
// measuring began.
static bool take_figures(void *owner, sender_t sender, const void *fields)
{
    usage_t *usage = owner;
    const usage_figures_t *figures = fields;
    record_t *record = LIST_FIRST(&usage->records);
    while (record && record->run != figures->run)
        record = LIST_NEXT(record, entry);
    if (!record)
        return true;
    record_node_t *node = &record->nodes[sender.id];
    wire_reader_t measured = bytes_reader(figures->measured);
    node->began_s =
        fmin(node->figures ? node->began_s : INFINITY, clock_now_s() - wire_get_measured(&measured).length_s);
    parcel_drop(node->figures);
    node->figures = parcel_of_message((message_t){&usage_figures_type, figures});
    if (record == usage->step)
        TELL_LISTENERS(usage, on_figures, sender.id);
    if (figures->is_last)
        stop_awaiting(record, sender.id);
    return true;
}

// A node that measures has said so at its start.
void record_stop_measuring(record_t *record)
{
    if (!record->is_measured)
        return;
    record->is_measured = false;
    record->awaited_until_s = clock_now_s() + SETTLE_S;
    for (uint32_t id = 0; id < root_step(record->root)->nodes; id++) {
        record->nodes[id].is_awaited =
            record->usage->step->nodes[id].figures && root_member(record->root, id)->state == MEMBER_PRESENT;
        record->awaited += record->nodes[id].is_awaited;
    }
    root_flood(record->root, MSG(usage_end, record->run));
}

void record_set_resting(record_t *record, bool is_resting)
{
    if (record->is_measured)
        root_flood(record->root, MSG(usage_rest, record->run, is_resting));
}

void record_note_close(record_t *record)
{
    if (record->run)
        record_stop_measuring(record);
}

double record_settles_s(const record_t *record)
{
    return record->awaited > 0 ? record->awaited_until_s : -INFINITY;
}

static record_t *open_record(usage_t *usage, double age_s)
{
    record_t *record = record_create(usage->root, clock_now_s() - age_s);
    record->usage = usage;
    record->tenures = &usage->tenures;
    while (record->node_count < usage->node_count)
        record_add_node(record);
    record->is_measured = usage_wishes(root_launch(usage->root)).is_wanted;
    LIST_INSERT_HEAD(&usage->records, record, entry);
    for (uint32_t id = 0; id < root_step(usage->root)->nodes; id++)
        if (owners_state(usage->owners, id) != WIRE_NO_OWNER)
            record_set_owner(record, id, owners_state(usage->owners, id));
    return record;
}

usage_t *usage_create(root_t *root, owners_t *owners)
{
    static const route_t from_nodes[] = {{&usage_figures_type, take_figures}, {0}};
    static const root_service_t service = {from_nodes, .on_leave = on_leave, .on_loss = on_loss};
    usage_t *usage = NEW(usage_t, .root = root, .owners = owners);
    usage->node_count = root_step(root)->nodes;
    usage->tenures = need(calloc(usage->node_count, sizeof *usage->tenures));
    usage->step = open_record(usage, 0);
    owners_listen(owners, on_owner, usage);
    root_add_service(root, &service, usage);
    return usage;
}

record_t *usage_step(const usage_t *usage)
{
    return usage->step;
}

record_t *usage_open(usage_t *usage, double age_s)
{
    record_t *record = open_record(usage, age_s > 0 ? age_s : 0);
    record->run = ++usage->runs;
    if (record->is_measured)
        root_flood(usage->root, MSG(usage_begin, record->run));
    return record;
}

void usage_close(record_t *record)
{
    record_stop_measuring(record);
    LIST_REMOVE(record, entry);
    record_destroy(record);
}

void usage_add_node(usage_t *usage, const char *name, uint32_t tasks, double speed)
{
    usage->tenures = need(reallocarray(usage->tenures, usage->node_count + 1, sizeof *usage->tenures));
    usage->tenures[usage->node_count++] = (tenure_t){
        {need(strdup(name)), tasks, .speed = speed, .load = NAN, .usable = speed}, .from_s = clock_now_s()};
    for (record_t *record = LIST_FIRST(&usage->records); record; record = LIST_NEXT(record, entry))
        record_add_node(record);
}

void usage_release_node(usage_t *usage, uint32_t id)
{
    if (!usage->tenures[id].to_s)
        usage->tenures[id].to_s = clock_now_s();
}

uint32_t usage_node_count(const usage_t *usage)
{
    return usage->node_count;
}

bool usage_has_runs(const usage_t *usage)
{
    return LIST_FIRST(&usage->records) != usage->step;
}

void usage_note_queue(usage_t *usage)
{
    usage->has_queue = true;
}

bool usage_has_queue(const usage_t *usage)
{
    return usage->has_queue;
}

void usage_listen(usage_t *usage, const usage_listener_t *functions, void *listener)
{
    listener_t *place = usage->listeners;
    while (place->functions)
        place++;
    need_room(place < usage->listeners + MOST_LISTENERS);
    *place = (listener_t){functions, listener};
}

void record_report(record_t *record, usage_take_f *take, void *taker)
{
    record_make_report(record, take, taker);
    TELL_LISTENERS(record->usage, on_report);
}

static void deliver(void *owner, const report_t *report)
{
    usage_t *usage = owner;
    usage_wishes_t wishes = usage_wishes(root_launch(usage->root));
    if (usage->step->tells_problem && !wishes.is_printed)
        report_print_line("dwm: ", report->problem, stderr);
    if (wishes.is_wanted)
        usage->has_lost_file = !report_deliver(report, wishes.is_printed, wishes.pattern, stderr);
}

bool usage_report_step(usage_t *usage, bool has_failed)
{
    usage->step->has_failed = has_failed;
    if (usage->step->tells_problem || usage_wishes(root_launch(usage->root)).is_wanted)
        record_report(usage->step, deliver, usage);
    return !(usage->has_lost_file && usage->step->has_commands);
}
