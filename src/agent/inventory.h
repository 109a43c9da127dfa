// SPDX-License-Identifier: GPL-2.0-or-later
// A node's GPUs as Slurm has them. Slurm's configuration must be loaded.
#ifndef DWM_AGENT_INVENTORY_H
#define DWM_AGENT_INVENTORY_H

#include "probe/gpu.h"

void inventory_list(const char *node, probe_devices_t *devices);
// Asks slurmctld, since a job that has no step yet does not show on its node.
probe_gpu_veto_f inventory_veto;

#endif
