// SPDX-License-Identifier: GPL-2.0-or-later
// The course of a loop or pool, its totals, and the program's failure.
#include <math.h>
#include <stdarg.h>

#include "common/clock.h"
#include "overlay/need.h"
#include "services/collective/root/state.h"

const program_node_t *program_node(const program_t *program, uint32_t id)
{
    return &program->nodes[id].shown;
}

const program_work_t *program_work(const program_t *program)
{
    return &program->work.shown;
}

bool program_heeds(const program_t *program, uint32_t id)
{
    return !program->has_failed && !program->nodes[id].shown.is_gone;
}

void program_tell_change(program_t *program, uint32_t id)
{
    for (int kind = 0; kind < WIRE_CALL_COUNT; kind++)
        if (program->kinds[kind].functions && program->kinds[kind].functions->on_change)
            program->kinds[kind].functions->on_change(program->kinds[kind].owner, id);
}

void program_begin_work(program_t *program, const wire_call_t *call)
{
    program->work.shown = (program_work_t){.is_open = true, .call = *call, .started_s = clock_now_s()};
    program->work.is_cancelled = false;
    program->work.bound = INFINITY;
    for (uint32_t id = 0; id < program->node_count; id++)
        program->nodes[id].staged_bound = INFINITY;
    free(program->work.values);
    program->work.values = need(calloc(1, wire_reductions_bytes(&call->reductions) + 1));
    wire_reductions_reset(&call->reductions, program->work.values);
    program->losses.fatal_count = 0;
    record_begin_work(program->record);
}

void program_stop_work(program_t *program)
{
    if (!program->work.shown.is_open || program->work.shown.is_over)
        return;
    program->work.shown.is_over = true;
    record_stop_work(program->record);
    root_flood(program->root, MSG(work_stop));
}

void program_close_work(program_t *program, program_release_t *release)
{
    release->bound = program->work.bound;
    release->answer =
        (bytes_t){program->work.values, wire_reductions_bytes(&program->work.shown.call.reductions)};
    record_close_work(program->record);
    program->work.shown.is_open = false;
}

bool program_add_values(program_t *program, bytes_t values)
{
    const wire_reductions_t *reductions = &program->work.shown.call.reductions;
    if (values.size != wire_reductions_bytes(reductions))
        return false;
    wire_reductions_add(reductions, program->work.values, values.data);
    return true;
}

void program_fail_if_due(program_t *program)
{
    if (!program->is_open || !*program->trouble || program->has_failed)
        return;
    program->has_failed = true;
    root_flood(program->root, MSG(refusal, true, program->trouble));
    char detail[WIRE_TEXT_BYTES] = "";
    for (int kind = 0; kind < WIRE_CALL_COUNT; kind++)
        if (program->kinds[kind].functions && program->kinds[kind].functions->on_failure)
            program->kinds[kind].functions->on_failure(program->kinds[kind].owner, detail);
    fprintf(stderr, "dwm: error: %s%s\n", program->trouble, detail);
    program_stop_work(program);
}

void program_trouble(program_t *program, const char *format, ...)
{
    if (!*program->trouble) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(program->trouble, sizeof program->trouble, format, arguments);
        va_end(arguments);
    }
    program_fail_if_due(program);
}

// The last task of a node may die after the node has accounted for all, and as the work ends.
static bool matters(const program_t *program, sender_t sender)
{
    return program_heeds(program, sender.id) && program->work.shown.is_open;
}

static bool take_cancel(void *owner, sender_t sender, const void *cancel)
{
    program_t *program = owner;
    if (matters(program, sender)) {
        program->work.is_cancelled = true;
        program_stop_work(program);
    }
    return true;
}

void program_settle_bound(program_t *program, uint32_t id, bool counts)
{
    double bound = program->nodes[id].staged_bound;
    program->nodes[id].staged_bound = INFINITY;
    if (counts && program->work.shown.is_open && bound < program->work.bound) {
        program->work.bound = bound;
        root_flood(program->root, MSG(work_bound, bound));
    }
}

// In a repeatable loop the node may be lost between this and its report. If the bound counted without its
// items, they would run again and prune their own answer.
static bool take_bound(void *owner, sender_t sender, const void *news)
{
    program_t *program = owner;
    party_t *node = &program->nodes[sender.id];
    const wire_call_t *call = &program->work.shown.call;
    if (!matters(program, sender))
        return true;
    node->staged_bound = fmin(node->staged_bound, ((const work_bound_t *)news)->bound);
    if (call->kind != WIRE_CALL_LOOP || !(call->flags & WIRE_REPEATABLE))
        program_settle_bound(program, sender.id, true);
    return true;
}

static bool take_tally(void *owner, sender_t sender, const void *fields)
{
    program_t *program = owner;
    const work_tally_t *tally = fields;
    if (!matters(program, sender))
        return true;
    program_settle_bound(program, sender.id, true);
    record_add_items(program->record, sender.id, tally->packets, tally->busy_s);
    record_note_busy(program->record, sender.id, tally->busy_share);
    return program_add_values(program, tally->values);
}

// The timeline of a failed work still needs each node's last word.
static bool take_busy(void *owner, sender_t sender, const void *busy)
{
    program_t *program = owner;
    if (program->work.shown.is_open && !program->nodes[sender.id].shown.is_gone)
        record_note_busy(program->record, sender.id, ((const work_busy_t *)busy)->share);
    return true;
}

static bool take_waste(void *owner, sender_t sender, const void *waste)
{
    program_t *program = owner;
    if (matters(program, sender))
        record_note_waste(program->record, sender.id, ((const work_waste_t *)waste)->seconds, 1);
    return true;
}

const route_t WORK_ROUTES[] = {{&work_cancel_type, take_cancel}, {&work_bound_type, take_bound},
                               {&work_tally_type, take_tally},   {&work_busy_type, take_busy},
                               {&work_waste_type, take_waste},   {0}};
