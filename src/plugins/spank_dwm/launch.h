// SPDX-License-Identifier: GPL-2.0-or-later
// Starts dwm-broker, for srun.c and stepd.c.
#ifndef DWM_SPANK_LAUNCH_H
#define DWM_SPANK_LAUNCH_H

#include <stdbool.h>
#include <sys/types.h>

#include "wire/message.h"

// From srun to slurmstepd, as WIRE_ROOT_PORT_ENV is.
#define LAUNCH_MUNGE_ENV "SLURM_DWM_MUNGE_SOCKET"
#define LAUNCH_SECRET_ENV "SLURM_DWM_SECRET"
#define LAUNCH_MEMORY_ENV "SLURM_DWM_BROKER_MEMORY"
#define LAUNCH_CONNECTIONS_ENV "SLURM_DWM_BROKER_CONNECTIONS"

// A broker's command line. Start from {0}.
typedef struct {
    char *argv[32];
    int argc;
    bool failed;
} launch_t;

void launch_add(launch_t *launch, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Both free the command line, leave the descriptors open, and return -1 and errno on failure.

// Starts a child that shares standard output and error, and returns its id.
pid_t launch_child(launch_t *launch, int listener, int lifeline);
// Starts a process that is nobody's child and holds none of the task's streams, but is told which they are.
// Returns 0.
int launch_detached(launch_t *launch, int listener, int lifeline);

#endif
