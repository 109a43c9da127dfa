// SPDX-License-Identifier: GPL-2.0-or-later
// The root carries packets only where peers cannot: from a node that has lost all its tasks, past resting
// nodes, and under a cap on connections.
#include "net/schedule.h"
#include "overlay/caps.h"
#include "overlay/need.h"
#include "sched/quiet.h"
#include "services/pool/messages.h"
#include "services/pool/pool.h"

enum {
    DONORS = 8 // working nodes that are asked at a time
};

typedef struct {
    bool is_idle;  // as it last said
    bool is_asked; // for packets, by the root
} pool_node_t;

typedef struct {
    root_t *root;
    program_t *program;
    pool_node_t *nodes;
    uint32_t count, next_donor;
    sched_quiet_t quiet;
    bool wants_mesh;
    uint32_t meshed;
    int64_t told_places; // the count of their changes when the peers last heard of them; -1 before that
} pools_t;

static bool takes_packets(const pools_t *pools, uint32_t id)
{
    const program_node_t *node = program_node(pools->program, id);
    return !node->is_parting && !node->is_gone && !node->rests;
}

// Where peers cannot reach each other, asks for packets on behalf of idle nodes.
static void relay(pools_t *pools)
{
    if (!program_runs(pools->program, WIRE_CALL_POOL) ||
        (!program_resting(pools->program) && caps_allow_mesh(root_step(pools->root))))
        return;
    uint32_t takers = 0, idle = 0, donors = 0;
    for (uint32_t id = 0; id < pools->count; id++) {
        takers += takes_packets(pools, id);
        idle += takes_packets(pools, id) && pools->nodes[id].is_idle;
    }
    if (idle == takers)
        program_recall(pools->program);
    for (uint32_t i = 0, first = pools->next_donor; idle > 0 && i < pools->count; i++) {
        uint32_t id = (first + i) % pools->count;
        const program_node_t *node = program_node(pools->program, id);
        // A node that has said that it is idle does not say when a peer has fed it.
        if (pools->nodes[id].is_asked || node->is_gone || (!node->rests && donors >= DONORS))
            continue;
        if (!node->rests) {
            donors++;
            pools->next_donor = id + 1;
        }
        pools->nodes[id].is_asked = true;
        root_send(pools->root, id, MSG(pool_hungry));
    }
}

static void on_change(void *pools, uint32_t id)
{
    relay(pools);
}

static void tell_far_peers(const pools_t *pools, uint32_t id)
{
    unsigned closeness[WIRE_MAX_PEERS], nearest = 0;
    uint32_t peers = 0, far = 0;
    for (unsigned bit = 0; bit < WIRE_MAX_PEERS; bit++) {
        if ((id ^ 1U << bit) >= pools->count)
            continue;
        peers |= 1U << bit;
        closeness[bit] = net_closeness(root_place(pools->root, id), root_place(pools->root, id ^ 1U << bit));
        if (closeness[bit] > nearest)
            nearest = closeness[bit];
    }
    for (unsigned bit = 0; bit < WIRE_MAX_PEERS; bit++)
        far |= (uint32_t)(peers >> bit & 1 && closeness[bit] < nearest) << bit;
    root_send(pools->root, id, MSG(mesh_far, far));
}

static bool is_ready(void *owner)
{
    pools_t *pools = owner;
    if (!caps_allow_mesh(root_step(pools->root)))
        return true;
    if (!pools->wants_mesh)
        root_flood(pools->root, MSG(mesh_build));
    pools->wants_mesh = true;
    return pools->meshed == pools->count;
}

static void begin(void *owner, const wire_call_t *call)
{
    pools_t *pools = owner;
    free(pools->quiet.nodes);
    pools->quiet = sched_quiet_begin(need(calloc(pools->count, sizeof(sched_quiet_node_t))), pools->count);
    memset(pools->nodes, 0, pools->count * sizeof *pools->nodes);
    for (uint32_t id = 0; pools->told_places != root_place_changes(pools->root) && id < pools->count; id++)
        if (*root_place(pools->root, id))
            tell_far_peers(pools, id);
    pools->told_places = root_place_changes(pools->root);
}

static bool take_state(void *owner, sender_t sender, const void *fields)
{
    pools_t *pools = owner;
    const pool_state_t *news = fields;
    if (news->state >= SCHED_STATES)
        return false;
    if (!program_heeds(pools->program, sender.id) || !program_runs(pools->program, WIRE_CALL_POOL))
        return true;
    pools->nodes[sender.id].is_idle = news->state == SCHED_IDLE;
    relay(pools);
    sched_verdict_t verdict = sched_quiet_note(
        &pools->quiet, sender.id, (sched_quiet_node_t){news->state, news->sent, news->received, news->probe});
    if (verdict == SCHED_FINISHED)
        program_stop_work(pools->program);
    else if (verdict == SCHED_PROBE)
        root_flood(pools->root, MSG(pool_probe, pools->quiet.probe));
    else if (verdict == SCHED_GROW)
        root_flood(pools->root, MSG(pool_grow));
    return true;
}

// With no node to take them, the last one's retirement fails the program.
static void pass_on(pools_t *pools, uint32_t from, const pool_packets_t *packets)
{
    pool_node_t *taker = NULL;
    for (uint32_t i = 1; i <= pools->count && !(taker && taker->is_idle); i++) {
        uint32_t id = (from + i) % pools->count;
        if (takes_packets(pools, id) && (!taker || pools->nodes[id].is_idle))
            taker = &pools->nodes[id];
    }
    if (!taker)
        return;
    taker->is_idle = false;
    root_send(pools->root, taker - pools->nodes, (message_t){&pool_packets_type, packets});
}

static bool take_packets(void *owner, sender_t sender, const void *packets)
{
    pools_t *pools = owner;
    if (!program_heeds(pools->program, sender.id) || !program_work(pools->program)->is_open)
        return true;
    pools->nodes[sender.id] = (pool_node_t){0};
    pass_on(pools, sender.id, packets);
    relay(pools);
    return true;
}

static bool take_parting(void *owner, sender_t sender, const void *parting)
{
    pools_t *pools = owner;
    root_send(pools->root, sender.id, MSG(pool_parted));
    program_note_parting(pools->program, sender.id);
    relay(pools);
    return true;
}

static bool take_mesh(void *owner, sender_t sender, const void *built)
{
    pools_t *pools = owner;
    pools->meshed++;
    program_release_if_due(pools->program);
    return true;
}

static bool give_endpoint(void *owner, sender_t sender, const void *fields)
{
    pools_t *pools = owner;
    uint8_t index = ((const mesh_endpoint_t *)fields)->index;
    uint32_t bit = wire_lower_peer_bit(sender.id, index);
    const char *endpoint = bit ? root_member(pools->root, sender.id - bit)->endpoint : NULL;
    if (!endpoint)
        return false;
    program_note_wireup_by_root(pools->program);
    root_send(pools->root, sender.id, MSG(mesh_endpoint, index, endpoint));
    return true;
}

void pool_serve_root(root_t *root, program_t *program)
{
    static const route_t from_nodes[] = {
        {&pool_state_type, take_state},       {&pool_packets_type, take_packets},
        {&pool_parting_type, take_parting},   {&mesh_build_type, take_mesh},
        {&mesh_endpoint_type, give_endpoint}, {0}};
    static const root_service_t service = {.from_nodes = from_nodes};
    static const program_kind_t kind = {.is_ready = is_ready, .begin = begin, .on_change = on_change};
    pools_t *pools =
        NEW(pools_t, .root = root, .program = program, .count = root_step(root)->nodes, .told_places = -1);
    pools->nodes = need(calloc(pools->count, sizeof *pools->nodes));
    program_add_kind(program, WIRE_CALL_POOL, &kind, pools);
    root_add_service(root, &service, pools);
}
