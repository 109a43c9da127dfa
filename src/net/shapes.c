// SPDX-License-Identifier: GPL-2.0-or-later
#include "net/shapes.h"

#include <math.h>
#include <stdio.h>

enum {
    MAX_PORTS = 1024,
    MAX_LEVELS = 24,
    MAX_CLUSTERS = 512,
};

// Adds what is below the tree's top switches. A subtree of l levels has k^l nodes, and as many links up.
static void add_tree(net_t *net, uint32_t top, uint32_t ports, const net_clusters_t *tree, const char *prefix)
{
    for (uint32_t level = tree->levels, parent = top; level-- > 0;) {
        net_part_t part = {.kind = level ? NET_SWITCH : NET_NODE,
                           .parent = parent,
                           .copies = parent == top ? ports : ports / 2,
                           .width = pow(ports / 2.0, level),
                           .link = tree->link,
                           .speed = tree->speed};
        parent = level ? net_add(net, part, "%sa switch of level %u", prefix, level)
                       : net_add(net, part, "%sa node", prefix);
    }
}

static void add_cluster(net_t *net, uint32_t parent, uint32_t ports, const net_clusters_t *tree,
                        uint32_t number)
{
    char prefix[32];
    snprintf(prefix, sizeof prefix, "cluster %u, ", number + 1);
    net_part_t gateway = {
        .kind = NET_GATEWAY, .parent = parent, .copies = 1, .width = 1, .link = tree->uplink};
    net_part_t top = {.parent = net_add(net, gateway, "%sthe gateway", prefix),
                      .copies = 1,
                      .width = pow(ports / 2.0, tree->levels - 1),
                      .link = tree->link};
    add_tree(net, net_add(net, top, "%sa top switch", prefix), ports, tree, prefix);
}

static void add_clusters(net_t *net, const net_shape_t *shape, uint32_t total)
{
    uint32_t half = shape->ports / 2, widest = 1, number = 0, above[MAX_LEVELS + 1] = {0};
    while (shape->ports * widest < total)
        widest *= half;
    for (const net_clusters_t *tree = shape->clusters; tree < shape->clusters + shape->count; tree++) {
        for (uint32_t i = 0; i < tree->count; i++, number++) {
            uint32_t depth = 0;
            for (uint32_t width = widest; width > 1; width /= half, depth++) {
                net_part_t part = {.parent = above[depth],
                                   .copies = 1,
                                   .width = width,
                                   .link = shape->global,
                                   .by_cluster = true};
                if (number % width == 0)
                    above[depth + 1] = net_add(net, part, "a global switch above cluster %u", number + 1);
            }
            add_cluster(net, above[depth], shape->ports, tree, number);
        }
    }
}

const char *net_build(net_t *net, const net_shape_t *shape)
{
    if (shape->ports < 2 || shape->ports > MAX_PORTS || shape->ports % 2)
        return "a switch needs an even number of ports, from 2 to 1024: half lead up and half down";
    double total = 0, nodes = 0;
    for (const net_clusters_t *tree = shape->clusters; tree < shape->clusters + shape->count; tree++) {
        if (tree->levels < 1 || tree->levels > MAX_LEVELS)
            return "a tree needs from 1 to 24 levels";
        total += tree->count;
        nodes += 2 * pow(shape->ports / 2.0, tree->levels) * tree->count;
    }
    if (total < 1 || total > MAX_CLUSTERS)
        return "it needs from 1 to 512 clusters";
    if (total > 2 && shape->ports == 2)
        return "switches of two ports cannot join more than two clusters";
    if (nodes > NET_MAX_NODES)
        return "it has over 16777216 nodes";
    net_add(net, (net_part_t){.copies = 1}, "the top");
    if (total > 1)
        add_clusters(net, shape, total);
    for (size_t i = 0; total == 1 && i < shape->count; i++)
        if (shape->clusters[i].count)
            add_tree(net, 0, shape->ports, &shape->clusters[i], "");
    return net_finish(net);
}
