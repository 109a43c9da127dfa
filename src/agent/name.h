// SPDX-License-Identifier: GPL-2.0-or-later
// The NodeName of a host with slurmd -F. Slurm's configuration must be loaded.
#ifndef DWM_AGENT_NAME_H
#define DWM_AGENT_NAME_H

#include <limits.h>
#include <stdbool.h>

// Asks slurmctld which node it has given to this host's slurmd -F. Returns false if it names none.
bool name_from_controller(char name[HOST_NAME_MAX + 1]);

#endif
