// SPDX-License-Identifier: GPL-2.0-or-later
// mpirun lays its ranks out by SLURM_TASKS_PER_NODE, which slurmd works out anew for a batch script.
#include "steps.h"

#include <slurm/slurm.h>
#include <stdlib.h>

#include "wire/job_nodes.h"

void steps_task_init(spank_t spank)
{
    uint32_t job = 0, step = 0;
    spank_get_item(spank, S_JOB_ID, &job);
    spank_get_item(spank, S_JOB_STEPID, &step);
    char *text = step == SLURM_BATCH_SCRIPT ? malloc(WIRE_JOB_NODES_MAX_TEXT) : NULL, *tasks;
    if (text && spank_getenv(spank, WIRE_JOB_TASKS_ENV, text, WIRE_JOB_NODES_MAX_TEXT) == ESPANK_SUCCESS &&
        strtoul(text, &tasks, 10) == job && *tasks == ':')
        spank_setenv(spank, "SLURM_TASKS_PER_NODE", tasks + 1, 1);
    free(text);
}
