// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/elastic/shrink.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/spawn.h"
#include "libdwm/launcher.h"
#include "sdwm/client/common.h"
#include "sdwm/client/here.h"
#include "wire/origin.h"

static pid_t giver;
static int lifeline = -1;

void shrink_check(void)
{
    if (!launcher_number("SLURM_JOB_ID"))
        return;
    if (getenv("SLURM_HET_SIZE"))
        sdwm_die("--shrink cannot work here, since Slurm does not resize a heterogeneous job");
    if (launcher_is_inside_rank() || *origin_name() || here_is_asked())
        sdwm_die(
            "--shrink does not work inside another command or with DWM_LOCAL=1; use it in the job's script");
    if (launcher_find().kind != LAUNCHER_NONE)
        sdwm_die("with --shrink, start sdwm without srun or mpirun, whose step would hold every node");
}

// The giver's signals stay blocked, so that none cuts a resize short.
void shrink_start(void)
{
    if (!launcher_number("SLURM_JOB_ID") || launcher_number("SLURM_JOB_NUM_NODES") == 1)
        return;
    int ends[2];
    char *self = realpath("/proc/self/exe", NULL);
    if (!self || pipe2(ends, O_CLOEXEC) != 0)
        sdwm_die("cannot prepare for --shrink: %m");
    giver = spawn_program(
        &(spawn_t){self, (char *[]){self, "give-back", NULL},
                   .files = {ends[0], SPAWN_NULL, SPAWN_SAME, SPAWN_NULL, SPAWN_NULL, SPAWN_NULL},
                   .has_own_session = true});
    if (giver < 0)
        sdwm_die("cannot start a process for --shrink: %m");
    close(ends[0]);
    lifeline = ends[1];
    free(self);
}

void shrink_finish(void)
{
    if (giver <= 0)
        return;
    sdwm_hide_bar();
    close(lifeline);
    TEMP_FAILURE_RETRY(waitpid(giver, NULL, 0));
    giver = 0;
}
