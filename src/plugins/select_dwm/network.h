// SPDX-License-Identifier: GPL-2.0-or-later
// Joins Slurm's topology with the links that dwm.conf states. Needs slurmctld's node lock.
#ifndef DWM_SELECT_NETWORK_H
#define DWM_SELECT_NETWORK_H

#include "topology.h"

// If memory runs out, leaves it empty and returns false.
bool network_build(place_network_t *network, const topology_t *topology, const conf_t *conf);
void network_free(place_network_t *network);

#endif
