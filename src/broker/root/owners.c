// SPDX-License-Identifier: GPL-2.0-or-later
// Lets a shared node rest while its owner needs it. If that would leave no node, none rests: the kernel still
// puts the owners first, and a job that has itself filled the memory would otherwise wait for ever.
#include <math.h>

#include "broker/root/root.h"
#include "common/clock.h"

void root_count_yield(member_t *member)
{
    const root_t *root = member->root;
    double now_s = clock_now_s();
    double works_s = root->works_s + (root->work.open && !root->work.over ? now_s - root->work.started_s : 0);
    member->yielded_s += wire_owner_needs_node(member->owner) ? now_s - member->counted_s : 0;
    member->rested_s += member->rests ? works_s - member->counted_works_s : 0;
    root_timeline_count(member, now_s);
    member->counted_s = now_s;
    member->counted_works_s = works_s;
}

static void set_rest(member_t *member, bool rests)
{
    root_t *root = member->root;
    root_count_yield(member);
    root->resting += rests - member->rests;
    member->rests = rests;
    member->is_recalled = false;
    root->unrecalled += rests;
    if (member->gone)
        return;
    member_send_raw(member, WIRE_REST, &(uint8_t){rests}, 1);
    root_dispatcher_note_rest(member);
    root_loop_note_slots(member);
}

void root_review_rests(root_t *root)
{
    member_t *end = root->members + root_nodes(root);
    bool has_haven = false;
    for (const member_t *member = root->members; member < end && !has_haven; member++)
        has_haven = !member->gone && !member->parting && !wire_owner_needs_node(member->owner);
    for (member_t *member = root->members; member < end; member++) {
        bool rests = has_haven && !member->gone && wire_owner_needs_node(member->owner);
        if (rests != member->rests)
            set_rest(member, rests);
    }
    root_pool_relay(root);
    if (root->work.open && root->work.call.kind == WIRE_CALL_LOOP && sched_free(root->sched) == 0)
        root_recall(root);
}

bool root_note_owner(member_t *member, wire_reader_t *body)
{
    uint8_t owner = wire_get_u8(body);
    if (owner >= WIRE_OWNER_COUNT)
        return false;
    root_count_yield(member);
    member->owner = owner;
    root_review_rests(member->root);
    return true;
}

// Each recall waits for as long as the earlier ones have lasted, or owners who come and go could keep a long
// packet from ever being finished.
void root_recall(root_t *root)
{
    root_work_t *work = &root->work;
    if (root->unrecalled == 0)
        return;
    root->unrecalled = 0;
    work->recalled_s = work->recalled_s ? work->recalled_s : clock_now_s();
    for (member_t *member = root->members; member < root->members + root_nodes(root); member++) {
        if (!member->rests || member->is_recalled)
            continue;
        member->is_recalled = true;
        wire_writer_t body = {0};
        wire_put_double(&body, clock_now_s() - work->recalled_s);
        member_send(member, WIRE_RECALL, &body);
    }
}
