// SPDX-License-Identifier: GPL-2.0-or-later
// m-port n-trees, alone or joined into a multi-cluster.
#ifndef DWM_NET_SHAPES_H
#define DWM_NET_SHAPES_H

#include "net/net.h"

// Some clusters that are alike.
typedef struct {
    uint32_t count, levels;
    net_link_t link;   // within both of its trees, and up to its gateway
    net_link_t uplink; // from its gateway to the global tree
    double speed;      // of its nodes
} net_clusters_t;

typedef struct {
    uint32_t ports;
    net_link_t global; // between the switches of the global tree
    const net_clusters_t *clusters;
    size_t count;
} net_shape_t;

// One cluster is a plain tree. More hang, in order, from the lowest tree that has room for their gateways.
// Returns NULL, or why there is no such network. Call net_free in any case.
const char *net_build(net_t *net, const net_shape_t *shape);

#endif
