// SPDX-License-Identifier: GPL-2.0-or-later
// The tree of node brokers: a heap over the node ids, turned so that node `top` comes first.
#ifndef DWM_BROKER_TREE_SHAPE_H
#define DWM_BROKER_TREE_SHAPE_H

#include <stdint.h>

enum {
    TREE_FANOUT = 16 // 10,000 nodes are four hops deep
};

// Not for `top` itself.
static inline uint32_t tree_parent(uint32_t id, uint32_t top, uint32_t count)
{
    uint32_t place = (id + count - top) % count;
    return ((place - 1) / TREE_FANOUT + top) % count;
}

static inline uint32_t tree_children(uint32_t id, uint32_t top, uint32_t count)
{
    uint64_t first = (uint64_t)((id + count - top) % count) * TREE_FANOUT + 1;
    if (first >= count)
        return 0;
    return count - first < TREE_FANOUT ? count - first : TREE_FANOUT;
}

#endif
