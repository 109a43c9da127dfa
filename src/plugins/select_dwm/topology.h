// SPDX-License-Identifier: GPL-2.0-or-later
// Which switches each node hangs from, as Slurm's topology plugin tells it. Needs slurmctld's node lock.
#ifndef DWM_SELECT_TOPOLOGY_H
#define DWM_SELECT_TOPOLOGY_H

#include "compat.h"
#include "conf/conf.h"
#include "place/place.h"

typedef struct {
    uint16_t leaf, pod;
} topology_node_t;

typedef struct {
    topology_node_t *nodes; // by Slurm's index; NULL for a flat network
    char **paths;           // of each leaf: its switches from the top down, with dots between
    uint16_t leaves, pods;
    bool unknown; // Slurm places by a shape that has no switches, such as a torus
} topology_t;

const topology_t *topology_get(void);
// The same with the links that the settings state, made when a job first needs it. NULL if memory runs out.
const place_network_t *topology_network(const conf_t *conf);
// Call this when the nodes or the configuration change.
void topology_forget(void);

#endif
