// SPDX-License-Identifier: GPL-2.0-or-later
// Carries results to rank 0's node.
#include "overlay/need.h"
#include "services/collective/root/state.h"

static void grant_credit(void *program, uint32_t node, uint64_t bytes)
{
    root_send(((program_t *)program)->root, node, MSG(work_credit, bytes));
}

void program_begin_results(program_t *program)
{
    program->credit = credit_begin(root_step(program->root), grant_credit, program);
}

static void forward(program_t *program, uint32_t id, const work_result_t *result, bool counts)
{
    if (counts && program->losses.has_rank_0)
        program_trouble(program, "%s, and rank 0 was to gather the results", program->losses.first);
    else if (counts)
        root_send(program->root, program->gatherer, (message_t){&work_result_type, result});
    credit_spend(&program->credit, id, work_result_bytes(result), counts);
}

void program_settle_results(program_t *program, uint32_t id, bool counts)
{
    struct evbuffer *staged = program->nodes[id].staged;
    work_result_t result;
    for (frame_t frame; staged && buffer_peek(staged, &frame); buffer_pop(staged))
        if (message_get(&frame, &work_result_type, &result))
            forward(program, id, &result, counts);
    program_settle_bound(program, id, counts);
}

static bool take_result(void *owner, sender_t sender, const void *fields)
{
    program_t *program = owner;
    party_t *node = &program->nodes[sender.id];
    const work_result_t *result = fields;
    if (!program_heeds(program, sender.id))
        return true;
    if (program->gatherer == NO_NODE)
        return false;
    if (!result->is_staged) {
        forward(program, sender.id, result, true);
        return true;
    }
    if (!node->staged)
        node->staged = need(evbuffer_new());
    buffer_push(node->staged, (message_t){&work_result_type, result});
    return true;
}

static bool take_taken(void *program, sender_t sender, const void *taken)
{
    credit_confirm(&((program_t *)program)->credit, ((const work_taken_t *)taken)->bytes);
    return true;
}

const route_t RESULT_ROUTES[] = {{&work_result_type, take_result}, {&work_taken_type, take_taken}, {0}};
