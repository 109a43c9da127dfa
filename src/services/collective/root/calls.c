// SPDX-License-Identifier: GPL-2.0-or-later
// Collective calls: checks that the nodes agree, and lets them go on when all have come.
#include "overlay/need.h"
#include "services/collective/root/state.h"

uint32_t program_source(const program_t *program)
{
    return program->calls.last_source;
}

void program_note_wireup_by_root(program_t *program)
{
    program->calls.wireup = "root";
}

static bool all_are_in(const program_t *program)
{
    return program->calls.entered >= program->node_count - program->gone;
}

static bool leader_is_lost(const program_t *program)
{
    bool is_lost = losses_have_rank(&program->losses, program->calls.leader);
    for (const party_t *node = program->nodes; node < program->nodes + program->node_count; node++)
        is_lost |= node->shown.is_gone && node->leader == program->calls.leader;
    return is_lost;
}

// The last results may still be on their way when a work ends. Only its next call shows that rank 0 has them.
static bool results_are_lost(const program_t *program)
{
    if (!program->losses.has_rank_0 || program->calls.last.kind != WIRE_CALL_END ||
        !(program->work.shown.call.marks & WIRE_GATHERS))
        return false;
    const party_t *gatherer = &program->nodes[program->gatherer];
    return !gatherer->is_entered || gatherer->leader != 0;
}

// The ranks of a lost node are not known, but no rank of the call that is left will have claimed to be its
// source.
static void check_losses(program_t *program, const wire_call_t *call, uint32_t source, bool is_complete)
{
    if (!*program->losses.first)
        return;
    losses_context_t context = {
        .last_flags = program->work.shown.call.flags,
        .source_is_lost = call->marks & WIRE_IS_SOURCE ? program->nodes[source].shown.is_gone : is_complete,
        .leader_is_lost = is_complete && leader_is_lost(program)};
    const char *verdict = losses_judge_call(&program->losses, call, context);
    if (!verdict && call->kind != WIRE_CALL_FINALIZE && results_are_lost(program))
        verdict = "rank 0 was to gather the results";
    if (verdict)
        program_trouble(program, "%s, and %s", program->losses.first, verdict);
}

void calls_check_last(program_t *program)
{
    if (program->calls.last.kind == WIRE_CALL_BCAST)
        check_losses(program, &program->calls.last, program->calls.last_source, true);
}

static uint32_t find_leader(const program_t *program)
{
    uint32_t leader = program->losses.has_rank_0 || program->calls.next.marks & WIRE_LATE ? UINT32_MAX : 0;
    for (const party_t *node = program->nodes; leader && node < program->nodes + program->node_count; node++)
        if (!node->shown.is_gone && node->leader < leader)
            leader = node->leader;
    return leader;
}

// Only a step's first program exchanges endpoints.
static void release_init(program_t *program, program_release_t release)
{
    record_note_ready(program->record);
    if (program->calls.wireup)
        release.marks |= WIRE_LACKS_PMIX;
    else
        program->calls.wireup = release.marks & WIRE_LACKS_PMIX ? "root" : "pmix";
    for (uint32_t id = 0; id < program->node_count; id++) {
        wire_writer_t peers = {0};
        for (uint32_t i = 0, bit; (bit = wire_lower_peer_bit(id, i)); i++)
            message_put(&peers, MSG(program_peer, root_member(program->root, id - bit)->facts.first_rank));
        need_room(!peers.failed);
        release.answer = bytes_of(&peers);
        root_send(program->root, id, (message_t){&program_release_type, &release});
        wire_writer_free(&peers);
    }
}

static void release_call(program_t *program, const wire_call_t *call)
{
    program_release_t release = {.marks = call->marks, .leader = program->calls.leader};
    if (call->kind == WIRE_CALL_INIT) {
        release_init(program, release);
        return;
    }
    if (call->kind == WIRE_CALL_END)
        program_close_work(program, &release);
    root_flood(program->root, (message_t){&program_release_type, &release});
    if (wire_call_begins_work(call->kind)) {
        program_begin_work(program, call);
        rests_begin_work(program);
    }
    if (program->kinds[call->kind].functions)
        program->kinds[call->kind].functions->begin(program->kinds[call->kind].owner, call);
}

void program_release_if_due(program_t *program)
{
    wire_call_t *call = &program->calls.next;
    const program_kind_t *kind = program->kinds[call->kind].functions;
    if (program->calls.entered == 0)
        return;
    check_losses(program, call, program->calls.next_source, all_are_in(program));
    if (program->has_failed || !all_are_in(program) ||
        (kind && kind->is_ready && !kind->is_ready(program->kinds[call->kind].owner)))
        return;
    program->is_open = program->is_started = call->kind != WIRE_CALL_FINALIZE;
    // The rank that brought this mark may be lost by now.
    if (call->kind == WIRE_CALL_END && program->work.is_cancelled)
        call->marks |= WIRE_CANCELS;
    program->calls.leader = find_leader(program);
    program->calls.last = *call;
    program->calls.last_source = program->calls.next_source;
    program->calls.entered = 0;
    for (uint32_t id = 0; id < program->node_count; id++)
        program->nodes[id].is_entered = false;
    release_call(program, &program->calls.last);
}

bool calls_take(void *owner, sender_t sender, const void *fields)
{
    program_t *program = owner;
    party_t *node = &program->nodes[sender.id];
    const wire_call_t *call = fields;
    if (!program_heeds(program, sender.id))
        return true;
    if (node->is_entered || program->work.shown.is_open != (call->kind == WIRE_CALL_END))
        return false;
    node->is_entered = true;
    node->leader = call->leader;
    node->shown.least_items = call->least_items;
    if (call->marks & WIRE_IS_SOURCE)
        program->calls.next_source = sender.id;
    if (program->calls.entered++ == 0)
        program->calls.next = *call;
    char reason[WIRE_TEXT_BYTES];
    if (wire_call_merge(&program->calls.next, call, reason, sizeof reason))
        program_release_if_due(program);
    else
        program_trouble(program, "%s", reason);
    return true;
}
