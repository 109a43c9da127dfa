// SPDX-License-Identifier: GPL-2.0-or-later
// Which node this host is. Slurm's configuration must be loaded.
#ifndef DWM_SDWM_THIS_NODE_H
#define DWM_SDWM_THIS_NODE_H

#include <limits.h>
#include <stdbool.h>

// Gives the name that an agent on this host has from its slurmd, or else that of slurm.conf. Returns false if
// there is neither, and gives the short host name.
bool this_node_name(char name[HOST_NAME_MAX + 1]);

#endif
