// SPDX-License-Identifier: GPL-2.0-or-later
// The links to a node's peers: those whose ids differ from its own in one bit. So 10,000 nodes have 14 each
// at most, and are as many hops apart. The higher id calls the lower, at the first pool. A peer is named by
// that bit's number.
#ifndef DWM_SERVICES_POOL_MESH_H
#define DWM_SERVICES_POOL_MESH_H

#include "services/collective/team.h"

typedef struct mesh mesh_t;

typedef struct {
    const route_t *from_peers;
    void (*on_close)(void *owner, uint32_t peer, const char *why);
} mesh_handler_t;

mesh_t *mesh_create(node_t *node, team_t *team, const mesh_handler_t *handler, void *owner);
// NULL if there is no such peer, or no link to it.
link_t *mesh_link(const mesh_t *mesh, uint32_t peer);
// Whether it is farther than the nearest.
bool mesh_is_far(const mesh_t *mesh, uint32_t peer);
// Whether any link has ever closed.
bool mesh_is_broken(const mesh_t *mesh);

#endif
