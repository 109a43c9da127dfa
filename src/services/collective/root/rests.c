// SPDX-License-Identifier: GPL-2.0-or-later
// Lets a shared node rest while its owner needs it. If that would leave no node, none rests: the kernel still
// puts the owners first, and a job that has itself filled the memory would otherwise wait for ever.
#include "common/clock.h"
#include "services/collective/root/state.h"

uint32_t program_resting(const program_t *program)
{
    return program->rests.count;
}

static void set_rest(program_t *program, uint32_t id, bool rests)
{
    party_t *node = &program->nodes[id];
    program->rests.count += rests - node->shown.rests;
    program->rests.unrecalled += rests;
    node->shown.rests = rests;
    node->is_recalled = false;
    if (node->shown.is_gone)
        return;
    root_send(program->root, id, MSG(work_rest, rests));
    program_tell_change(program, id);
}

static bool is_needed_by_owner(const program_t *program, uint32_t id)
{
    return wire_owner_needs_node(owners_state(program->owners, id));
}

void rests_review(program_t *program)
{
    bool has_free_node = false;
    for (uint32_t id = 0; id < program->node_count && !has_free_node; id++)
        has_free_node = !program->nodes[id].shown.is_gone && !program->nodes[id].shown.is_parting &&
                        !is_needed_by_owner(program, id);
    for (uint32_t id = 0; id < program->node_count; id++) {
        bool rests = has_free_node && !program->nodes[id].shown.is_gone && is_needed_by_owner(program, id);
        if (rests != program->nodes[id].shown.rests)
            set_rest(program, id, rests);
    }
}

void program_note_parting(program_t *program, uint32_t id)
{
    program->nodes[id].shown.is_parting = true;
    rests_review(program);
}

void rests_begin_work(program_t *program)
{
    program->rests.unrecalled = program->rests.count;
    program->rests.recalled_s = 0;
    for (uint32_t id = 0; program->rests.count && id < program->node_count; id++)
        program->nodes[id].is_recalled = false;
}

// Each recall waits for as long as the earlier ones have lasted, or owners who come and go could keep a long
// packet from ever being finished.
void program_recall(program_t *program)
{
    if (program->rests.unrecalled == 0)
        return;
    program->rests.unrecalled = 0;
    if (!program->rests.recalled_s)
        program->rests.recalled_s = clock_now_s();
    for (uint32_t id = 0; id < program->node_count; id++) {
        party_t *node = &program->nodes[id];
        if (!node->shown.rests || node->is_recalled)
            continue;
        node->is_recalled = true;
        root_send(program->root, id, MSG(work_recall, clock_now_s() - program->rests.recalled_s));
    }
}
