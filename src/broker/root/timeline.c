// SPDX-License-Identifier: GPL-2.0-or-later
// Records how each node's time is spent, from what the root hears anyway and a byte in some messages.
#include <math.h>
#include <stdlib.h>

#include "broker/root/root.h"
#include "common/clock.h"

// Each kind has its own block, so the pages of those that never occur are never touched.
void root_timeline_begin(root_t *root)
{
    for (int kind = 0; kind < STRIP_KINDS; kind++)
        root->strips[kind] = broker_need(calloc(root_nodes(root), sizeof(wire_strip_t)));
}

static wire_strip_t *strip_of(const member_t *member, strip_kind_t kind)
{
    return &member->root->strips[kind][member_id(member)];
}

static void add(const root_t *root, wire_strip_t *strip, double from_s, double to_s, double share)
{
    wire_strip_add(strip, from_s - root->started_s, to_s - root->started_s, share);
}

// The part of the current work that the node has yet to tell of begins here.
static double untold_s(const member_t *member)
{
    return fmax(member->told_s, member->root->work.started_s);
}

void root_timeline_busy(member_t *member, uint8_t share)
{
    const root_t *root = member->root;
    if (root->work.call.kind == WIRE_CALL_DISPATCH)
        return;
    double from_s = untold_s(member);
    member->told_s = root->work.over ? root->work.stopped_s : clock_now_s();
    add(root, strip_of(member, STRIP_BUSY), from_s, member->told_s, (double)share / UINT8_MAX);
}

void root_timeline_waste(member_t *member, double seconds, uint32_t tasks)
{
    if (!(seconds > 0))
        return;
    double now_s = clock_now_s();
    add(member->root, strip_of(member, STRIP_WASTED),
        fmax(member->root->work.started_s, now_s - seconds / tasks), now_s, (double)tasks / member->tasks);
}

void root_timeline_dispatched(member_t *member, wire_reader_t *body)
{
    wire_get_strip(body, strip_of(member, STRIP_BUSY));
    wire_get_strip(body, strip_of(member, STRIP_WASTED));
    member->told_s = clock_now_s();
}

void root_timeline_count(member_t *member, double now_s)
{
    add(member->root, strip_of(member, STRIP_YIELDED), member->counted_s, now_s,
        wire_owner_needs_node(member->owner));
    add(member->root, strip_of(member, STRIP_LOST), member->counted_s, now_s,
        member->gone ? 1 : (double)member->lost_tasks / member->tasks);
}

// What it has done since its last word is lost with it.
void root_timeline_lose(member_t *member)
{
    const root_t *root = member->root;
    root_count_yield(member);
    if (root->work.open && !root->work.over && root->work.call.kind != WIRE_CALL_DISPATCH)
        add(root, strip_of(member, STRIP_LOST), untold_s(member), member->counted_s,
            1 - (double)member->lost_tasks / member->tasks);
}

void root_timeline_close_work(root_t *root)
{
    add(root, &root->in_works, root->work.started_s, root->work.stopped_s, 1);
}

void root_timeline_of(const member_t *member, double elapsed_s, report_timeline_t *timeline)
{
    const root_t *root = member->root;
    wire_strip_t startup = {0}, watched = root->in_works;
    add(root, &startup, root->started_s, root->ready_s ? root->ready_s : member->joined_s, 1);
    // Of a work that never ended, only so much is known.
    if (root->work.open)
        add(root, &watched, root->work.started_s, member->told_s, 1);
    if (member->ended_s)
        wire_strip_add(&watched, member->ended_s - root->started_s, elapsed_s, 1);
    report_timeline_make(timeline, elapsed_s,
                         (report_strips_t){.startup = &startup,
                                           .lost = strip_of(member, STRIP_LOST),
                                           .yielded = strip_of(member, STRIP_YIELDED),
                                           .wasted = strip_of(member, STRIP_WASTED),
                                           .busy = strip_of(member, STRIP_BUSY),
                                           .watched = &watched});
}
