// SPDX-License-Identifier: MIT
// Writes names as a Slurm hostlist, such as "n[1-3,7],gpu1", into a fixed space and without libslurm.
#ifndef DWM_COMMON_HOSTLIST_H
#define DWM_COMMON_HOSTLIST_H

#include <stdbool.h>
#include <stddef.h>

// Start from {0}. The names must outlive the list.
typedef struct {
    size_t length, bracket; // `bracket` is where the numbers of the last prefix start
    const char *prefix;
    unsigned long first, last;
    int prefix_length, width, ranges;
    bool full;
    char text[128];
} wire_hostlist_t;

// Add names in their natural order, so that ranges form. Once the space is full, this costs nothing.
void wire_hostlist_add(wire_hostlist_t *list, const char *name);

// Ends the list and returns its text, which ends in "..." if names were left out.
const char *wire_hostlist_finish(wire_hostlist_t *list);

#endif
