// SPDX-License-Identifier: GPL-2.0-or-later
// The open records, and what all of them hear of.
#include "common/clock.h"
#include "overlay/need.h"
#include "services/usage/record.h"

struct usage {
    root_t *root;
    owners_t *owners;
    record_t *step;
    LIST_HEAD(, record) records;
    uint32_t runs;
};

static void on_owner(void *owner, uint32_t id)
{
    usage_t *usage = owner;
    for (record_t *record = LIST_FIRST(&usage->records); record; record = LIST_NEXT(record, entry))
        record_set_owner(record, id, owners_state(usage->owners, id));
}

static void on_leave(void *usage, uint32_t id)
{
    for (record_t *record = LIST_FIRST(&((usage_t *)usage)->records); record;
         record = LIST_NEXT(record, entry))
        record_note_end(record, id);
}

static record_t *open_record(usage_t *usage, double age_s)
{
    record_t *record = record_create(usage->root, clock_now_s() - age_s);
    LIST_INSERT_HEAD(&usage->records, record, entry);
    for (uint32_t id = 0; id < root_step(usage->root)->nodes; id++)
        if (owners_state(usage->owners, id) != WIRE_NO_OWNER)
            record_set_owner(record, id, owners_state(usage->owners, id));
    return record;
}

usage_t *usage_create(root_t *root, owners_t *owners)
{
    static const root_service_t service = {.on_leave = on_leave};
    usage_t *usage = NEW(usage_t, .root = root, .owners = owners);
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
    return record;
}

void usage_close(record_t *record)
{
    LIST_REMOVE(record, entry);
    record_destroy(record);
}

static void deliver(void *owner, const report_t *report)
{
    const record_t *record = owner;
    usage_wishes_t wishes = usage_wishes(root_launch(record->root));
    if (record->tells_problem && !wishes.is_printed)
        report_print_line("dwm: ", report->problem, stderr);
    if (wishes.is_wanted)
        report_deliver(report, wishes.is_printed, wishes.pattern, stderr);
}

void usage_report_step(usage_t *usage)
{
    if (usage->step->tells_problem || usage_wishes(root_launch(usage->root)).is_wanted)
        record_report(usage->step, deliver, usage->step);
}
