// SPDX-License-Identifier: GPL-2.0-or-later
// Collective calls: checks that the nodes agree, and lets them go on when all have come.
#include "broker/root/root.h"
#include "common/clock.h"

// The node that differs from this one in the `index`th of its set bits; NULL if there is none.
static member_t *lower_peer(member_t *member, unsigned index)
{
    size_t bits = member_id(member);
    for (; index > 0; index--)
        bits &= bits - 1;
    return bits ? member - (bits & -bits) : NULL;
}

static uint32_t leader_of(const root_t *root)
{
    uint32_t leader = root->losses.rank_0 || root->call.marks & WIRE_LATE ? UINT32_MAX : 0;
    for (const member_t *member = root->members; leader && member < root->members + root_nodes(root);
         member++)
        leader = !member->gone && member->leader < leader ? member->leader : leader;
    return leader;
}

static wire_writer_t release_body(const root_t *root)
{
    wire_writer_t body = {0};
    wire_put_u32(&body, root->call.marks);
    wire_put_u32(&body, root->leader);
    return body;
}

// Only a step's first program exchanges endpoints.
static void release_init(root_t *root)
{
    root->ready_s = root->ready_s ? root->ready_s : clock_now_s();
    if (root->wireup != WIRE_WIREUP_NONE)
        root->call.marks |= WIRE_LACKS_PMIX;
    else
        root->wireup = root->call.marks & WIRE_LACKS_PMIX ? WIRE_WIREUP_ROOT : WIRE_WIREUP_PMIX;
    for (member_t *member = root->members; member < root->members + root_nodes(root); member++) {
        wire_writer_t body = release_body(root);
        for (unsigned i = 0; lower_peer(member, i); i++)
            wire_put_u32(&body, lower_peer(member, i)->first_rank);
        member_send(member, WIRE_RELEASE, &body);
    }
}

static bool mesh_stands(root_t *root)
{
    if (!caps_allow_mesh(&root->options->step))
        return true;
    if (!root->mesh_wanted)
        root_flood(root, WIRE_MESH, &(wire_writer_t){0});
    root->mesh_wanted = true;
    return root->meshed == root_nodes(root);
}

void root_release_if_due(root_t *root)
{
    wire_call_kind_t kind = root->call.kind;
    if (root->entered > 0)
        root_check_losses(root, &root->call);
    if (root->failed || root->entered == 0 || root->entered < root_nodes(root) - root->losses.gone ||
        (kind == WIRE_CALL_POOL && !mesh_stands(root)))
        return;
    root->open = root->started = kind != WIRE_CALL_FINALIZE;
    // The rank that brought this mark may be lost by now.
    root->call.marks |= kind == WIRE_CALL_END && root->work.is_cancelled ? WIRE_CANCELS : 0;
    root->leader = leader_of(root);
    root->last_call = root->call;
    root->entered = 0;
    for (uint32_t i = 0; i < root_nodes(root); i++)
        root->members[i].entered = false;
    if (kind == WIRE_CALL_INIT) {
        root->dispatcher.is_tunnelled = false;
        release_init(root);
        return;
    }
    wire_writer_t body = release_body(root);
    if (kind == WIRE_CALL_END)
        root_work_close(root, &body);
    if (kind == WIRE_CALL_FINALIZE)
        root_dispatcher_send(root, WIRE_BYE, NULL, 0);
    root_flood(root, WIRE_RELEASE, &body);
    if (wire_call_begins_work(kind))
        root_work_begin(root);
    else if (kind == WIRE_CALL_BCAST)
        root_cast_begin(root, root->next_source, root->call.first);
}

bool root_enter(member_t *member, wire_reader_t *body)
{
    root_t *root = member->root;
    wire_call_t call = wire_get_call(body);
    if (body->failed || member->entered || root->work.open != (call.kind == WIRE_CALL_END))
        return false;
    member->entered = true;
    member->leader = call.leader;
    member->least_items = call.least_items;
    root->next_source = call.marks & WIRE_IS_SOURCE ? member : root->next_source;
    if (root->entered++ == 0)
        root->call = call;
    char reason[WIRE_TEXT_BYTES];
    if (wire_call_merge(&root->call, &call, reason, sizeof reason))
        root_release_if_due(root);
    else
        root_trouble(root, "%s", reason);
    return true;
}

bool root_note_mesh(member_t *member)
{
    member->root->meshed++;
    root_release_if_due(member->root);
    return true;
}

bool root_give_endpoint(member_t *member, wire_reader_t *body)
{
    uint8_t index = wire_get_u8(body);
    const member_t *peer = lower_peer(member, index);
    if (!peer || !peer->endpoint)
        return false;
    member->root->wireup = WIRE_WIREUP_ROOT;
    wire_writer_t answer = {0};
    wire_put_u8(&answer, index);
    wire_put_string(&answer, peer->endpoint);
    member_send(member, WIRE_ENDPOINT, &answer);
    return true;
}
