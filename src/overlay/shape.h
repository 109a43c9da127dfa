// SPDX-License-Identifier: GPL-2.0-or-later
// Who is whose parent in the tree of brokers. No I/O and no clock.
#ifndef DWM_OVERLAY_SHAPE_H
#define DWM_OVERLAY_SHAPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SHAPE_ROOT = -1,
    SHAPE_ADRIFT = -2, // not in the tree
};

typedef struct {
    const char *place; // as in net/schedule.h
    int32_t parent;    // a node's id, or one of the above
    uint32_t children, depth;
    bool relays;  // it can take children; the caller sets this and the next
    bool suspect; // a child has fled from it, so it and those below it get no more
} shape_node_t;

typedef struct {
    shape_node_t *nodes; // by id
    uint32_t count, width;
    uint32_t top; // the root's children
    const char *first_place;
    unsigned common; // switches that all the places so far share
    bool is_split;   // the places differ
} shape_t;

// Slurm's address of a node, less the node's own name at its end.
void shape_place_of(const char *address, char *place, size_t size);

// `nodes` has room for `count`, which all start adrift.
shape_t shape_begin(shape_node_t *nodes, uint32_t count, uint32_t width);
// Notes where a node is. Returns whether that makes the nodes that are placed a group that they were not, so
// that they should find new parents.
bool shape_locate(shape_t *shape, uint32_t id, const char *place);
// The parent for a node that is adrift: one under the same switch if there is any, so that a site has one
// link to the rest. The root exceeds the width only if no relay can take the node.
int32_t shape_choose_parent(const shape_t *shape, uint32_t id);
void shape_place(shape_t *shape, uint32_t id, int32_t parent);
// Sets the node adrift, and all below it.
void shape_remove(shape_t *shape, uint32_t id);

#endif
