// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/shape.h"

#include <stdio.h>
#include <string.h>

#include "net/schedule.h"

shape_t shape_begin(shape_node_t *nodes, uint32_t count, uint32_t width)
{
    for (uint32_t id = 0; id < count; id++)
        nodes[id] = (shape_node_t){.parent = SHAPE_ADRIFT, .place = ""};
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

bool shape_locate(shape_t *shape, uint32_t id, const char *place)
{
    shape->nodes[id].place = place;
    if (!*place)
        return false;
    if (!shape->first_place) {
        shape->first_place = place;
        shape->common = net_closeness(place, place);
    }
    unsigned common = net_closeness(place, shape->first_place);
    bool widens = common < shape->common;
    shape->is_split |= widens;
    shape->common = widens ? common : shape->common;
    return widens;
}

static unsigned nearness(const shape_t *shape, uint32_t a, uint32_t b)
{
    unsigned shared = shape->is_split ? net_closeness(shape->nodes[a].place, shape->nodes[b].place) : 0;
    return shared > shape->common ? shared - shape->common : 0;
}

// The nearest with room; of those the shallowest, and then the one with the fewest children.
int32_t shape_choose_parent(const shape_t *shape, uint32_t id)
{
    int32_t best = SHAPE_ROOT;
    unsigned least = shape->top < shape->width;
    for (uint32_t other = 0; (shape->is_split || least == 0) && other < shape->count; other++) {
        const shape_node_t *node = &shape->nodes[other];
        if (node->children >= shape->width || node->parent == SHAPE_ADRIFT)
            continue;
        unsigned near = nearness(shape, id, other);
        if (near >= least && (best == SHAPE_ROOT || near > least || is_better(node, &shape->nodes[best])) &&
            has_sound_path(shape, other)) {
            best = other;
            least = near;
        }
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

void shape_place_of(const char *address, char *place, size_t size)
{
    const char *dot = strrchr(address, '.');
    snprintf(place, size, "%.*s", dot ? (int)(dot - address) : 0, address);
}
