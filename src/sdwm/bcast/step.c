// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sdwm/bcast/bcast.h"
#include "sdwm/client/common.h"
#include "sdwm/client/subprocess.h"

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

// srun takes the job's tasks, CPUs, GPUs and flags from these. This step wants none of them.
static bool shapes_steps(const char *variable)
{
    return (starts_with(variable, "SLURM_") || starts_with(variable, "_SLURM_") ||
            starts_with(variable, "SRUN_") || starts_with(variable, "SQUEUE_")) &&
           !starts_with(variable, "SLURM_CONF") && !starts_with(variable, "SLURM_WORKING_CLUSTER=") &&
           !starts_with(variable, "SLURM_TOPOLOGY_ADDR=");
}

// The environment would be out of date once the job has lost a node.
size_t bcast_find_job(const char *id, bcast_job_t *components, size_t most)
{
    char **kept = environ, command[128], leader[16], offset[16], state[32];
    for (char **variable = environ; *variable; variable++)
        if (!shapes_steps(*variable))
            *kept++ = *variable;
    *kept = NULL;
    snprintf(command, sizeof command,
             "squeue -ah -j %s -O JobID:16,NumNodes:16,HetJobID:16,HetJobOffset:16,State:24", id);
    FILE *jobs = popen(command, "re"); // NOLINT(cert-env33-c): the id is digits
    if (!jobs)
        sdwm_die("cannot start squeue: %m");
    size_t count = 0;
    // It also lists the other tasks of an array.
    for (bcast_job_t job = {0};
         fscanf(jobs, "%15s %15s %15s %15s %31s", job.id, job.nodes, leader, offset, state) == 5;) {
        if (strcmp(job.id, id) != 0 && strcmp(leader, id) != 0)
            continue;
        if (strcmp(state, "RUNNING") != 0 && strcmp(state, "CONFIGURING") != 0)
            sdwm_die("job %s is %s, not running", job.id, state);
        if (count == most)
            sdwm_die("job %s has over %zu components", id, most);
        if (isdigit(*offset)) {
            memcpy(job.id, leader, sizeof job.id);
            snprintf(job.group, sizeof job.group, "--het-group=%s", offset);
        }
        components[count++] = job;
    }
    pclose(jobs);
    if (count == 0)
        sdwm_die("squeue does not list job %s", id);
    return count;
}

void bcast_start_step(const bcast_job_t *job, const char *name, bool with_pmix)
{
    if (!subprocess_fork(false))
        return;
    // Ctrl-C is the sender's to act on.
    setpgid(0, 0);
    signal(SIGTTOU, SIG_IGN);
    char *self = realpath("/proc/self/exe", NULL);
    if (self)
        execlp("srun", "srun", "--jobid", job->id, "--nodes", job->nodes, "--ntasks", job->nodes,
               "--job-name=sdwm-bcast", *job->group ? job->group : "--overlap", "--overlap", "--mem=0",
               "--gres=none", "--chdir=/", "--input=none", "--no-kill", "--kill-on-bad-exit=0", "--wait=0",
               "--mpi", with_pmix ? "pmix" : "none", self, "bcast", "--receive-from", name, NULL);
    sdwm_die("cannot start srun: %m");
}
