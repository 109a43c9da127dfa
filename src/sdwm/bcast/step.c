// SPDX-License-Identifier: GPL-2.0-or-later
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sdwm/bcast/bcast.h"
#include "sdwm/run/farm/launch.h"
#include "sdwm/run/run.h"

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

// srun takes the job's tasks, CPUs, GPUs and flags from these. This step wants none of them.
static bool shapes_steps(const char *variable)
{
    return (starts_with(variable, "SLURM_") || starts_with(variable, "_SLURM_") ||
            starts_with(variable, "SRUN_")) &&
           !starts_with(variable, "SLURM_CONF") && !starts_with(variable, "SLURM_WORKING_CLUSTER=") &&
           !starts_with(variable, "SLURM_TOPOLOGY_ADDR=");
}

void bcast_start_step(const char *job, const char *sender, bool with_pmix)
{
    if (!launch_fork())
        return;
    // Ctrl-C is the sender's to act on.
    setpgid(0, 0);
    signal(SIGTTOU, SIG_IGN);
    char **kept = environ, *self = realpath("/proc/self/exe", NULL);
    for (char **variable = environ; *variable; variable++)
        if (!shapes_steps(*variable))
            *kept++ = *variable;
    *kept = NULL;
    if (self)
        execlp("srun", "srun", "--jobid", job, "--job-name=sdwm-bcast", "--overlap", "--ntasks-per-node=1",
               "--cpu-bind=none", "--gres=none", "--chdir=/", "--input=none", "--no-kill",
               "--kill-on-bad-exit=0", "--wait=0", "--mpi", with_pmix ? "pmix" : "none", self, "bcast",
               "--receive-from", sender, NULL);
    run_die("cannot start srun: %m");
}
