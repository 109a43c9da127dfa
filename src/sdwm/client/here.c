// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/client/here.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libdwm/launcher.h"
#include "sdwm/client/common.h"

bool here_is_asked(void)
{
    const char *value = getenv("DWM_LOCAL") ?: "";
    if (*value && strcmp(value, "0") != 0 && strcmp(value, "1") != 0)
        sdwm_die("DWM_LOCAL takes 1 or 0, not \"%s\"", value);
    return *value == '1';
}

// Not every cluster binds a job to its CPUs.
uint32_t here_cpus(void)
{
    cpu_set_t set;
    uint32_t cpus =
        sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : sysconf(_SC_NPROCESSORS_ONLN);
    uint32_t of_job = here_is_asked() ? launcher_number("SLURM_CPUS_ON_NODE") : 0;
    return of_job > 0 && of_job < cpus ? of_job : cpus;
}

void here_need_srun(void)
{
    // The default is execvp's.
    for (const char *at = getenv("PATH") ?: "/bin:/usr/bin"; at;) {
        char path[PATH_MAX];
        int size = strcspn(at, ":");
        snprintf(path, sizeof path, "%.*s%ssrun", size, at, size ? "/" : "");
        if (access(path, X_OK) == 0)
            return;
        at = at[size] ? at + size + 1 : NULL;
    }
    sdwm_die("srun is not in PATH, so sdwm cannot start commands on the job's nodes. To run on this node "
             "only, as in a container, set DWM_LOCAL=1; to use every node, call sdwm outside the container");
}
