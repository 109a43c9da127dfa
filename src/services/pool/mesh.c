// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/pool/mesh.h"

#include "overlay/dial.h"
#include "overlay/need.h"
#include "services/pool/messages.h"

typedef struct {
    mesh_t *mesh;
    link_t *link;
    char *endpoint;
} peer_t;

struct mesh {
    node_t *node;
    team_t *team;
    const mesh_handler_t *handler;
    void *owner;
    bool is_wanted, is_broken;
    uint32_t missing, far;
    peer_t peers[WIRE_MAX_PEERS];
};

static uint32_t number_of(const peer_t *peer)
{
    return peer - peer->mesh->peers;
}

static bool on_frame(void *owner, link_t *link, const frame_t *frame)
{
    peer_t *peer = owner;
    return route_deliver(route_find(peer->mesh->handler->from_peers, frame), peer->mesh->owner,
                         (sender_t){number_of(peer), link}, frame);
}

static void on_close(void *owner, link_t *link, const char *why)
{
    peer_t *peer = owner;
    peer->link = NULL;
    peer->mesh->is_broken = true;
    peer->mesh->handler->on_close(peer->mesh->owner, number_of(peer), why);
}

static void count_link(mesh_t *mesh)
{
    if (--mesh->missing == 0)
        node_send(mesh->node, MSG(mesh_build));
}

static void link_up(peer_t *peer, link_t *link)
{
    static const link_handler_t handler = {WIRE_BODY_BYTES, .on_frame = on_frame, .on_close = on_close};
    link_hand_over(link, &handler, peer);
    peer->link = link;
    count_link(peer->mesh);
}

static void on_dialled(void *owner, link_t *link, const char *error)
{
    peer_t *peer = owner;
    const launch_t *launch = node_launch(peer->mesh->node);
    if (!link) {
        team_trouble(peer->mesh->team, "%s cannot reach another node's broker at %s (%s)", launch->node.name,
                     peer->endpoint, error);
        return;
    }
    link_send(link, MSG(mesh_meet, launch->id));
    link_up(peer, link);
}

static void call(peer_t *peer)
{
    node_t *node = peer->mesh->node;
    uint32_t lower_bits = node_launch(node)->id & ((1U << number_of(peer)) - 1);
    if (peer->endpoint && *peer->endpoint)
        dial(node_reactor(node), peer->endpoint, node_step(node), (dial_limit_t){0}, on_dialled, peer);
    else
        node_send(node, MSG(mesh_endpoint, .index = __builtin_popcount(lower_bits)));
}

static bool build(void *owner, sender_t sender, const void *order)
{
    mesh_t *mesh = owner;
    uint32_t id = node_launch(mesh->node)->id;
    if (mesh->is_wanted)
        return true;
    mesh->is_wanted = true;
    mesh->missing = 1;
    node_admit_guests(mesh->node);
    for (uint32_t number = 0; number < WIRE_MAX_PEERS; number++) {
        mesh->missing += (id ^ 1U << number) < node_step(mesh->node)->nodes;
        if (id >> number & 1)
            call(&mesh->peers[number]);
    }
    count_link(mesh);
    return true;
}

static bool take_meet(void *owner, sender_t sender, const void *meet)
{
    mesh_t *mesh = owner;
    // A broadcast has opened the gate, and the peer has heard from the root first.
    build(mesh, sender, NULL);
    uint32_t own = node_launch(mesh->node)->id, id = ((const mesh_meet_t *)meet)->id, bit = id ^ own;
    if (id <= own || id >= node_step(mesh->node)->nodes || bit & (bit - 1) ||
        mesh->peers[__builtin_ctz(bit)].link)
        return false;
    link_up(&mesh->peers[__builtin_ctz(bit)], sender.link);
    return true;
}

static peer_t *note_endpoint(mesh_t *mesh, const mesh_endpoint_t *news)
{
    uint32_t bit = wire_lower_peer_bit(node_launch(mesh->node)->id, news->index);
    if (!bit)
        return NULL;
    peer_t *peer = &mesh->peers[__builtin_ctz(bit)];
    free(peer->endpoint);
    peer->endpoint = need(strdup(news->endpoint));
    return peer;
}

static bool take_tasks_endpoint(void *mesh, sender_t sender, const void *news)
{
    return note_endpoint(mesh, news);
}

static bool take_roots_endpoint(void *owner, sender_t sender, const void *news)
{
    mesh_t *mesh = owner;
    peer_t *peer = mesh->is_wanted ? note_endpoint(mesh, news) : NULL;
    if (!peer || !*peer->endpoint)
        return false;
    call(peer);
    return true;
}

static bool take_far(void *mesh, sender_t sender, const void *far)
{
    ((mesh_t *)mesh)->far = ((const mesh_far_t *)far)->peers;
    return true;
}

mesh_t *mesh_create(node_t *node, team_t *team, const mesh_handler_t *handler, void *owner)
{
    static const route_t from_root[] = {{&mesh_build_type, build},
                                        {&mesh_endpoint_type, take_roots_endpoint},
                                        {&mesh_far_type, take_far},
                                        {0}};
    static const route_t from_tasks[] = {{&mesh_endpoint_type, take_tasks_endpoint}, {0}};
    static const route_t from_guests[] = {{&mesh_meet_type, take_meet}, {0}};
    static const node_service_t service = {from_root, from_tasks, .from_guests = from_guests};
    mesh_t *mesh = NEW(mesh_t, .node = node, .team = team, .handler = handler, .owner = owner);
    for (peer_t *peer = mesh->peers; peer < mesh->peers + WIRE_MAX_PEERS; peer++)
        peer->mesh = mesh;
    node_add_service(node, &service, mesh);
    return mesh;
}

link_t *mesh_link(const mesh_t *mesh, uint32_t peer)
{
    return mesh->peers[peer].link;
}

bool mesh_is_far(const mesh_t *mesh, uint32_t peer)
{
    return mesh->far >> peer & 1;
}

bool mesh_is_broken(const mesh_t *mesh)
{
    return mesh->is_broken;
}
