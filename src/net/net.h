// SPDX-License-Identifier: GPL-2.0-or-later
// A network and its routes. It is a tree of parts: nodes, or the switches that have the same nodes below
// them. A part reaches its parent through a bundle of links, so a fat tree is a short chain of parts.
#ifndef DWM_NET_NET_H
#define DWM_NET_NET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    NET_MAX_NODES = 1 << 24,
    NET_MAX_DEPTH = 48,
    NET_MAX_HOPS = 2 * NET_MAX_DEPTH,
    NET_NAME_BYTES = 64,
};

// Each direction has this speed. Latency delays a message once, and keeps no other message off the link.
typedef struct {
    double bytes_per_s, latency_s;
} net_link_t;

typedef enum {
    NET_SWITCH,
    NET_NODE,
    NET_GATEWAY, // stores each message whole; below it is a cluster, with a second tree for outside traffic
} net_kind_t;

typedef struct {
    net_kind_t kind;
    uint32_t parent; // an earlier part; the root is part 0
    uint32_t copies; // alike, under each copy of the parent
    uint32_t width;  // links from one copy to the parent
    net_link_t link;
    double speed;    // of a node, which sends in proportion
    bool by_cluster; // a route picks the link by the destination's cluster, not by its node
    char name[NET_NAME_BYTES];
    // Set by net_finish
    uint32_t nodes, first; // in one copy; the number of the first within the parent
    uint32_t instances;    // copies in the whole network
    uint32_t cluster;      // a gateway's number
    uint32_t depth, first_child, child_count;
    bool in_cluster;
} net_part_t;

// Start from {0}.
typedef struct {
    net_part_t *parts;
    uint32_t count, capacity;
    uint32_t *children; // each part's lie together
    uint32_t nodes, clusters;
    uint64_t switches;
    bool failed; // memory ran out
} net_t;

// Returns the new part's number. A failure shows in net_finish.
uint32_t net_add(net_t *net, net_part_t part, const char *format, ...) __attribute__((format(printf, 3, 4)));
// Numbers the nodes. Returns NULL, or what is wrong.
const char *net_finish(net_t *net);
void net_free(net_t *net);

// One direction of one link.
typedef struct {
    uint32_t part, instance, lane;
    bool down;
    bool outer;  // in a cluster's tree for outside traffic
    bool stored; // the whole message waits before it, at its source or in a gateway
} net_hop_t;

// Up to the nearest common ancestor and down again, in each bundle on the link that the destination's number
// gives modulo the width. The nodes must differ. Returns the number of hops.
size_t net_route(const net_t *net, uint32_t source, uint32_t destination, net_hop_t hops[NET_MAX_HOPS]);
const net_part_t *net_node(const net_t *net, uint32_t node);

// Each node sends to all others alike, at random times.
typedef struct {
    uint32_t flits;
    double flit_bytes;
} net_traffic_t;

#endif
