// SPDX-License-Identifier: GPL-2.0-or-later
// A pool's packets go from node to node. The root sees when it is finished, and carries packets only where
// peers cannot: from a node that has lost all its tasks, past resting nodes, and under a cap on connections.
#include <stdlib.h>

#include "broker/root/root.h"
#include "net/schedule.h"

enum {
    DONORS = 8 // working nodes that are asked at a time
};

static bool is_running(const root_t *root)
{
    return root->work.open && !root->work.over && root->work.call.kind == WIRE_CALL_POOL;
}

static bool takes_packets(const member_t *member)
{
    return !member->parting && !member->gone && !member->rests;
}

void root_pool_relay(root_t *root)
{
    if (!is_running(root) || (!root->resting && caps_allow_mesh(&root->options->step)))
        return;
    uint32_t takers = 0, idle = 0, donors = 0;
    for (const member_t *member = root->members; member < root->members + root_nodes(root); member++) {
        takers += takes_packets(member);
        idle += takes_packets(member) && member->is_idle;
    }
    if (idle == takers)
        root_recall(root);
    for (uint32_t i = 0, first = root->next_donor; idle > 0 && i < root_nodes(root); i++) {
        member_t *member = &root->members[(first + i) % root_nodes(root)];
        // A node that has said that it is idle does not say when a peer has fed it.
        if (member->is_asked || member->gone || (!member->rests && donors >= DONORS))
            continue;
        if (!member->rests) {
            donors++;
            root->next_donor = member_id(member) + 1;
        }
        member->is_asked = true;
        member_send_raw(member, WIRE_HUNGRY, NULL, 0);
    }
}

static void tell_far_peers(root_t *root, uint32_t id)
{
    unsigned closeness[WIRE_MAX_PEERS], nearest = 0;
    uint32_t peers = 0, far = 0;
    for (unsigned bit = 0; bit < WIRE_MAX_PEERS; bit++) {
        if ((id ^ 1U << bit) >= root_nodes(root))
            continue;
        peers |= 1U << bit;
        closeness[bit] = net_closeness(tree_place(root->tree, id), tree_place(root->tree, id ^ 1U << bit));
        nearest = closeness[bit] > nearest ? closeness[bit] : nearest;
    }
    for (unsigned bit = 0; bit < WIRE_MAX_PEERS; bit++)
        far |= (uint32_t)(peers >> bit & 1 && closeness[bit] < nearest) << bit;
    wire_writer_t body = {0};
    wire_put_u32(&body, far);
    member_send(&root->members[id], WIRE_FAR, &body);
}

void root_pool_begin(root_t *root)
{
    free(root->quiet.nodes);
    root->quiet = sched_quiet_begin(broker_need(calloc(root_nodes(root), sizeof(sched_quiet_node_t))),
                                    root_nodes(root));
    for (uint32_t id = 0; !root->peers_know_places && id < root_nodes(root); id++)
        if (*tree_place(root->tree, id))
            tell_far_peers(root, id);
    root->peers_know_places = true;
    for (uint32_t i = 0; i < root_nodes(root); i++)
        root->members[i].is_idle = root->members[i].is_asked = false;
}

void root_pool_note(member_t *member, sched_quiet_node_t news)
{
    root_t *root = member->root;
    if (!is_running(root))
        return;
    member->is_idle = news.state == SCHED_IDLE;
    root_pool_relay(root);
    sched_verdict_t verdict = sched_quiet_note(&root->quiet, member_id(member), news);
    wire_writer_t body = {0};
    if (verdict == SCHED_FINISHED) {
        root_work_stop(root);
    } else if (verdict != SCHED_GO_ON) {
        wire_put_u64(&body, root->quiet.probe);
        root_flood(root, verdict == SCHED_PROBE ? WIRE_PROBE : WIRE_GROW, &body);
    }
}

// With no heir, the last node's retirement fails the program.
static void bequeath(member_t *member, const wire_reader_t *packets)
{
    root_t *root = member->root;
    member_t *heir = NULL;
    for (uint32_t i = 1; i <= root_nodes(root) && !(heir && heir->is_idle); i++) {
        member_t *other = &root->members[(member_id(member) + i) % root_nodes(root)];
        heir = takes_packets(other) && (!heir || other->is_idle) ? other : heir;
    }
    if (!heir)
        return;
    heir->is_idle = false;
    member_send_raw(heir, WIRE_PACKETS, packets->data, packets->left);
}

bool root_pool_message(member_t *member, wire_type_t type, wire_reader_t *body)
{
    if (type == WIRE_PACKETS) {
        member->is_asked = member->is_idle = false;
        bequeath(member, body);
        root_pool_relay(member->root);
        return true;
    }
    sched_quiet_node_t news = {.state = wire_get_u8(body)};
    news.sent = wire_get_u64(body);
    news.received = wire_get_u64(body);
    news.probe = wire_get_u64(body);
    if (type != WIRE_STATE || body->failed || news.state >= SCHED_RETIRED)
        return false;
    root_pool_note(member, news);
    return true;
}
