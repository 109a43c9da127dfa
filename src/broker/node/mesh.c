// SPDX-License-Identifier: GPL-2.0-or-later
// A node's peers are those whose ids differ from its own in one bit, so 10,000 nodes have 14 each at most,
// and are as many hops apart. The higher id calls the lower, at the first pool.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "broker/dial.h"
#include "broker/gauge.h"
#include "broker/node/node.h"
#include "common/listen.h"

void mesh_listen(node_t *node)
{
    mesh_t *mesh = &node->mesh;
    if (*mesh->endpoint || node->options->step.nodes == 1)
        return;
    unsigned port;
    mesh->listener = wire_listen(0, 0, &port);
    if (mesh->listener < 0) {
        node_trouble(node, "the broker on %s cannot listen: %s", node->options->name, strerror(errno));
        return;
    }
    snprintf(mesh->endpoint, sizeof mesh->endpoint, "%s:%u", uplink_host(node->uplink), port);
}

static uint32_t bit_of(const peer_t *peer)
{
    return 1U << (peer - peer->node->mesh.peers);
}

static bool on_peer_message(void *owner, link_t *link, wire_type_t type, wire_reader_t *body)
{
    peer_t *peer = owner;
    return peer->node->failed || pool_message(peer->node, peer, type, body);
}

// A loop needs no peers, so a broken link is trouble only for what uses it.
static void on_peer_close(void *owner, link_t *link, const char *why)
{
    peer_t *peer = owner;
    node_t *node = peer->node;
    peer->link = NULL;
    node->mesh.broken = true;
    bool in_pool = node->work.open && node->work.call.kind == WIRE_CALL_POOL;
    if (in_pool && !node->work.over && !peer->parting)
        node_trouble(node, "%s lost its link to another node's broker (%s)", node->options->name, why);
    else if (peer->owes_farewell && !node->failed)
        pool_message(node, peer, WIRE_PARTED, NULL);
}

static void count_link(node_t *node)
{
    if (--node->mesh.missing == 0)
        node_send_raw(node, WIRE_MESH, NULL, 0);
}

static void link_up(peer_t *peer, link_t *link)
{
    static const link_handler_t handler = {WIRE_BODY_BYTES, on_peer_message, on_peer_close, NULL};
    link_hand_over(link, &handler, peer);
    peer->link = link;
    count_link(peer->node);
}

static bool meet(node_t *node, link_t *link, wire_reader_t *body)
{
    // A broadcast has opened the gate, and the peer has heard from the root first.
    mesh_build(node);
    uint32_t id = wire_get_u32(body), bit = id ^ node->options->id;
    if (id <= node->options->id || id >= node->options->step.nodes || bit & (bit - 1) ||
        node->mesh.peers[__builtin_ctz(bit)].link)
        return false;
    link_up(&node->mesh.peers[__builtin_ctz(bit)], link);
    return true;
}

static bool on_first_word(void *owner, link_t *link, wire_type_t type, wire_reader_t *body)
{
    node_t *node = owner;
    if (type == WIRE_FEED)
        relay_adopt(node->cast.relay, link, wire_get_u32(body));
    else if (type == WIRE_GAUGE)
        gauge_serve(link);
    else
        return type == WIRE_MEET && meet(node, link, body);
    return true;
}

// The caller tells the root of its failure.
static void on_nameless_close(void *owner, link_t *link, const char *why)
{
}

static void admit(void *node, link_t *link)
{
    static const link_handler_t handler = {WIRE_TEXT_BYTES, on_first_word, on_nameless_close, NULL};
    link_hand_over(link, &handler, node);
}

void mesh_open_gate(node_t *node)
{
    mesh_t *mesh = &node->mesh;
    if (mesh->listener >= 0 && !mesh->gate)
        mesh->gate = gate_open(node->base, mesh->listener, &node->options->step, WIRE_MAX_PEERS, admit, node);
}

static void on_dialled(void *owner, link_t *link, const char *error)
{
    peer_t *peer = owner;
    if (!link) {
        node_trouble(peer->node, "%s cannot reach another node's broker at %s (%s)",
                     peer->node->options->name, peer->endpoint, error);
        return;
    }
    wire_writer_t body = {0};
    wire_put_u32(&body, peer->node->options->id);
    link_send(link, WIRE_MEET, &body);
    link_up(peer, link);
}

static void call(peer_t *peer)
{
    node_t *node = peer->node;
    if (peer->endpoint && *peer->endpoint)
        dial(node->base, peer->endpoint, &node->options->step, on_dialled, peer);
    else
        node_send_raw(node, WIRE_ENDPOINT,
                      &(uint8_t){__builtin_popcount(node->options->id & (bit_of(peer) - 1))}, 1);
}

void mesh_build(node_t *node)
{
    mesh_t *mesh = &node->mesh;
    uint32_t id = node->options->id;
    if (mesh->wanted)
        return;
    mesh->wanted = true;
    mesh->missing = 1;
    mesh_open_gate(node);
    for (peer_t *peer = mesh->peers; peer < mesh->peers + WIRE_MAX_PEERS; peer++) {
        peer->node = node;
        mesh->missing += (id ^ bit_of(peer)) < node->options->step.nodes;
        if (id & bit_of(peer))
            call(peer);
    }
    count_link(node);
}

bool mesh_take_endpoint(node_t *node, wire_reader_t *body, bool from_root)
{
    uint32_t bits = node->options->id;
    for (unsigned skipped = wire_get_u8(body); skipped > 0; skipped--)
        bits &= bits - 1;
    const char *endpoint = wire_get_string(body);
    if (!bits || (from_root && (!*endpoint || !node->mesh.wanted)))
        return false;
    peer_t *peer = &node->mesh.peers[__builtin_ctz(bits)];
    free(peer->endpoint);
    peer->endpoint = broker_need(strdup(endpoint));
    if (from_root)
        call(peer);
    return true;
}
