// SPDX-License-Identifier: GPL-2.0-or-later
// In slurmstepd on a shared node: puts every task behind the owner, with or without --dwm. A failure is
// logged, and the task runs.
#include "spank_dwm.h"

#include <stdio.h>
#include <stdlib.h>

#include "conf/conf.h"
#include "share/groups.h"
#include "share/priority.h"

static bool is_shared;

void yield_init_post_opt(void)
{
    conf_t conf;
    conf_load(&conf, NULL);
    // slurmstepd's own variable: the job's is the user's to set.
    is_shared = conf_node_is_shared(&conf, getenv("SLURMD_NODENAME"));
    conf_free(&conf);
}

bool yield_is_shared(void)
{
    return is_shared;
}

// If memory runs out, the kernel then kills the job and not the owner.
void yield_task_init_privileged(void)
{
    FILE *file = is_shared ? fopen("/proc/self/oom_score_adj", "we") : NULL;
    if (file) {
        fputs("1000", file);
        fclose(file);
    }
}

// By now Slurm has put the task in its own cgroups, if it has any.
void yield_task_post_fork(spank_t spank)
{
    pid_t task;
    if (is_shared && spank_get_item(spank, S_TASK_PID, &task) == ESPANK_SUCCESS && !groups_admit("", task))
        slurm_verbose(
            "dwm: no CPU cgroup for the task, so it yields only to processes of its own cgroup: %m");
}

void yield_task_init(void)
{
    if (is_shared && !priority_lower(0))
        slurm_error("dwm: cannot lower the task's priority below that of this node's owner: %m");
}
