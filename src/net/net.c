// SPDX-License-Identifier: GPL-2.0-or-later
#include "net/net.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

uint32_t net_add(net_t *net, net_part_t part, const char *format, ...)
{
    if (net->count == net->capacity) {
        net_part_t *grown = reallocarray(net->parts, 2 * (size_t)net->capacity + 16, sizeof *grown);
        net->failed |= !grown;
        if (!grown)
            return 0;
        net->parts = grown;
        net->capacity = 2 * net->capacity + 16;
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(part.name, sizeof part.name, format, arguments);
    va_end(arguments);
    net->parts[net->count] = part;
    return net->count++;
}

static bool count_nodes(net_t *net)
{
    for (uint32_t i = net->count; i-- > 1;) {
        net_part_t *part = &net->parts[i], *parent = &net->parts[part->parent];
        part->nodes += part->kind == NET_NODE;
        if (parent->nodes + (uint64_t)part->nodes * part->copies > NET_MAX_NODES)
            return false;
        parent->nodes += part->nodes * part->copies;
        parent->child_count++;
    }
    net->nodes = net->parts[0].nodes;
    return true;
}

static void adopt(net_t *net, net_part_t *parent, uint32_t child)
{
    net_part_t *part = &net->parts[child];
    uint32_t *slot = &net->children[parent->first_child + parent->child_count];
    const net_part_t *elder = parent->child_count++ ? &net->parts[slot[-1]] : NULL;
    *slot = child;
    part->first = elder ? elder->first + elder->nodes * elder->copies : 0;
    part->instances = parent->instances * part->copies;
    part->depth = parent->depth + 1;
    part->in_cluster = parent->in_cluster || parent->kind == NET_GATEWAY;
    part->cluster = part->kind == NET_GATEWAY ? net->clusters++ : parent->cluster;
    // Each link of a child ends at a switch of its own.
    if (!elder && parent->kind == NET_SWITCH)
        net->switches += (uint64_t)parent->instances * part->width * (1 + parent->in_cluster);
}

const char *net_finish(net_t *net)
{
    if (net->failed || !(net->children = calloc(net->count + 1, sizeof *net->children)))
        return "out of memory";
    if (net->count && !count_nodes(net))
        return "it has over 16777216 nodes";
    if (net->nodes < 2)
        return "it has fewer than two nodes";
    net->parts[0].instances = 1;
    for (uint32_t i = 0, taken = 0; i < net->count; i++) {
        net_part_t *part = &net->parts[i];
        part->first_child = taken;
        taken += part->child_count;
        part->child_count = 0;
        if (i)
            adopt(net, &net->parts[part->parent], i);
        if (part->depth > NET_MAX_DEPTH)
            return "it has over 48 levels";
    }
    return NULL;
}

void net_free(net_t *net)
{
    free(net->parts);
    free(net->children);
    *net = (net_t){0};
}

typedef struct {
    uint32_t part, instance;
} step_t;

// Lists the parts that hold a node, from below the root down to the node. Returns how many they are.
static size_t locate(const net_t *net, uint32_t node, step_t steps[NET_MAX_DEPTH])
{
    size_t depth = 0;
    for (step_t at = {0}; net->parts[at.part].kind != NET_NODE; steps[depth++] = at) {
        const uint32_t *children = net->children + net->parts[at.part].first_child;
        uint32_t low = 0, high = net->parts[at.part].child_count;
        while (high - low > 1) {
            uint32_t middle = low + (high - low) / 2;
            *(net->parts[children[middle]].first <= node ? &low : &high) = middle;
        }
        const net_part_t *child = &net->parts[children[low]];
        at = (step_t){children[low], at.instance * child->copies + (node - child->first) / child->nodes};
        node = (node - child->first) % child->nodes;
    }
    return depth;
}

const net_part_t *net_node(const net_t *net, uint32_t node)
{
    step_t steps[NET_MAX_DEPTH];
    size_t depth = locate(net, node, steps);
    return &net->parts[depth ? steps[depth - 1].part : 0];
}

size_t net_route(const net_t *net, uint32_t source, uint32_t destination, net_hop_t hops[NET_MAX_HOPS])
{
    step_t up[NET_MAX_DEPTH], down[NET_MAX_DEPTH];
    size_t ups = locate(net, source, up), downs = locate(net, destination, down), shared = 0;
    while (shared < ups && shared < downs && up[shared].part == down[shared].part &&
           up[shared].instance == down[shared].instance)
        shared++;
    if (shared == ups || shared == downs)
        return 0;
    uint32_t cluster = net->parts[down[downs - 1].part].cluster;
    bool leaves_cluster = net->parts[up[ups - 1].part].cluster != cluster;
    size_t climb = ups - shared, count = climb + downs - shared;
    for (size_t i = 0; i < count; i++) {
        bool is_down = i >= climb;
        step_t step = is_down ? down[shared + i - climb] : up[ups - 1 - i];
        const net_part_t *part = &net->parts[step.part], *from = is_down ? &net->parts[part->parent] : part;
        hops[i] = (net_hop_t){.part = step.part,
                              .instance = step.instance,
                              .lane = (part->by_cluster ? cluster : destination) % part->width,
                              .down = is_down,
                              .outer = leaves_cluster && part->in_cluster,
                              .stored = from->kind != NET_SWITCH};
    }
    return count;
}
