// SPDX-License-Identifier: GPL-2.0-or-later
// Where the benchmark's threads go: one on each core that the node may use.
#ifndef DWM_PROBE_LAYOUT_H
#define DWM_PROBE_LAYOUT_H

#include <hwloc.h>
#include <stdbool.h>

typedef struct {
    unsigned cpu; // the kernel's number for the core's first hardware thread
    int kind;     // on a hybrid processor, which kind of core; from 0
} probe_core_t;

typedef struct {
    probe_core_t *cores;
    unsigned core_count;
    unsigned cpus;         // hardware threads open to jobs, or as many as a CPU quota pays for
    bool pinned;           // false under a quota, where the cores are shared with other containers
    size_t buffer_bytes;   // for each thread, so that together they overflow the caches
    char fingerprint[256]; // changes when the hardware does
} probe_layout_t;

// Lays out any topology, under a quota of so many CPUs. Returns false if memory ran out.
bool probe_layout_of(hwloc_topology_t topology, double quota, probe_layout_t *layout);
// Lays out the part of this machine that this process may use.
bool probe_layout_here(probe_layout_t *layout);
void probe_layout_free(probe_layout_t *layout);

#endif
