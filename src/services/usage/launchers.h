// SPDX-License-Identifier: GPL-2.0-or-later
// Knows the launchers of Open MPI, MPICH and their kin by the names of their processes.
#ifndef DWM_SERVICES_USAGE_LAUNCHERS_H
#define DWM_SERVICES_USAGE_LAUNCHERS_H

#include <stdint.h>

#include "common/process.h"

typedef enum {
    ROLE_OTHER,
    ROLE_MPIRUN, // what the user types
    ROLE_DAEMON, // what that starts on each node, to be the ranks' parent
    ROLE_REMOTE, // srun or ssh, by which it gets there
    ROLE_SDWM,
    ROLE_BROKER,
} launchers_role_t;

launchers_role_t launchers_role(const process_t *process);
// How many ranks an mpirun or a daemon has on this node now, with MPI or without. Any other process has none.
uint32_t launchers_count_ranks(pid_t pid);

#endif
