// SPDX-License-Identifier: GPL-2.0-or-later
#include "broker/root/shape.h"

shape_t shape_begin(shape_node_t *nodes, uint32_t count, uint32_t width)
{
    for (uint32_t id = 0; id < count; id++)
        nodes[id] = (shape_node_t){.parent = SHAPE_ADRIFT};
    return (shape_t){.nodes = nodes, .count = count, .width = width};
}

static bool has_sound_path(const shape_t *shape, int32_t id)
{
    while (id >= 0 && shape->nodes[id].relays && !shape->nodes[id].suspect)
        id = shape->nodes[id].parent;
    return id == SHAPE_ROOT;
}

static bool is_better(const shape_node_t *node, const shape_node_t *than)
{
    return node->depth != than->depth ? node->depth < than->depth : node->children < than->children;
}

// The shallowest with room, and of those the one with the fewest children.
int32_t shape_choose_parent(const shape_t *shape, uint32_t id)
{
    int32_t best = SHAPE_ROOT;
    for (uint32_t other = 0; shape->top >= shape->width && other < shape->count; other++) {
        const shape_node_t *node = &shape->nodes[other];
        if (node->children < shape->width && (best == SHAPE_ROOT || is_better(node, &shape->nodes[best])) &&
            has_sound_path(shape, other))
            best = other;
    }
    return best;
}

static uint32_t *children_of(shape_t *shape, int32_t parent)
{
    return parent == SHAPE_ROOT ? &shape->top : &shape->nodes[parent].children;
}

void shape_place(shape_t *shape, uint32_t id, int32_t parent)
{
    shape->nodes[id].parent = parent;
    shape->nodes[id].depth = parent == SHAPE_ROOT ? 1 : shape->nodes[parent].depth + 1;
    ++*children_of(shape, parent);
}

void shape_remove(shape_t *shape, uint32_t id)
{
    shape_node_t *node = &shape->nodes[id];
    if (node->parent == SHAPE_ADRIFT)
        return;
    --*children_of(shape, node->parent);
    node->parent = SHAPE_ADRIFT;
    for (uint32_t other = 0; node->children > 0; other++)
        if (shape->nodes[other].parent == (int32_t)id)
            shape_remove(shape, other);
}
