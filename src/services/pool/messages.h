// SPDX-License-Identifier: MIT
#ifndef DWM_SERVICES_POOL_MESSAGES_H
#define DWM_SERVICES_POOL_MESSAGES_H

#include "common/message.h"

// The mesh links each node to its peers.

// From the node's first task, which has it from PMIx, or from the root. With "", the node asks the root.
typedef struct {
    uint8_t index; // of a peer with a lower id
    const char *endpoint;
} mesh_endpoint_t;
MESSAGE(mesh_endpoint, 72, index, endpoint);

// Root to node: link up with your peers. Node to root: done.
MESSAGE_WITHOUT_FIELDS(mesh_build, 73);

// The first word to a lower peer.
typedef struct {
    uint32_t id;
} mesh_meet_t;
MESSAGE(mesh_meet, 74, id);

// Root to node.
typedef struct {
    uint32_t peers; // a bit for each that is farther than the nearest
} mesh_far_t;
MESSAGE(mesh_far, 75, peers);

// Peers may be in different works for a moment, so they name theirs.

// To a peer. Also from the root, for any work.
typedef struct {
    uint64_t work;
} pool_hungry_t;
MESSAGE(pool_hungry, 76, work);

// To a peer, or through the root.
typedef struct {
    uint64_t work;
    bytes_t list; // as in wire/deque.h
} pool_packets_t;
MESSAGE(pool_packets, 77, work, list);

// To the peers and the root: send me no more packets.
MESSAGE_WITHOUT_FIELDS(pool_parting, 78);
// The answer.
MESSAGE_WITHOUT_FIELDS(pool_parted, 79);

// Node to root, as in sched/quiet.h.
typedef struct {
    uint8_t state;
    uint64_t sent, received, probe;
} pool_state_t;
MESSAGE(pool_state, 80, state, sent, received, probe);

// Root to all.
typedef struct {
    uint64_t number;
} pool_probe_t;
MESSAGE(pool_probe, 81, number);

// Root to all: only producers are left, so let them put more.
MESSAGE_WITHOUT_FIELDS(pool_grow, 82);

#endif
