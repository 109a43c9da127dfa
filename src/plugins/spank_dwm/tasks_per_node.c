// SPDX-License-Identifier: GPL-2.0-or-later
// mpirun lays its ranks out by SLURM_TASKS_PER_NODE. Slurm sets that after select/dwm has had its say, so the
// plugin's value comes under another name.
#include "steps.h"

#include <pthread.h>
#include <slurm/slurm.h>
#include <stdlib.h>

#include "wire/job_nodes.h"

#define TASKS_ENV "SLURM_TASKS_PER_NODE"

// NULL if there is no text, or it is inherited from another job.
static const char *tasks_of(uint32_t job, const char *text)
{
    char *end;
    return text && strtoul(text, &end, 10) == job && *end == ':' ? end + 1 : NULL;
}

static void set_own_tasks(void)
{
    const char *job = getenv("SLURM_JOB_ID");
    const char *tasks = job ? tasks_of(strtoul(job, NULL, 10), getenv(WIRE_JOB_TASKS_ENV)) : NULL;
    if (tasks)
        setenv(TASKS_ENV, tasks, 1);
}

// salloc calls no hook between taking on the job's environment and forking its command.
void steps_init_allocator(void)
{
    pthread_atfork(set_own_tasks, NULL, NULL);
}

void steps_task_init(spank_t spank)
{
    uint32_t job = 0, step = 0;
    spank_get_item(spank, S_JOB_ID, &job);
    spank_get_item(spank, S_JOB_STEPID, &step);
    char *text = step == SLURM_BATCH_SCRIPT ? malloc(WIRE_JOB_NODES_MAX_TEXT) : NULL;
    if (text && spank_getenv(spank, WIRE_JOB_TASKS_ENV, text, WIRE_JOB_NODES_MAX_TEXT) == ESPANK_SUCCESS &&
        tasks_of(job, text))
        spank_setenv(spank, TASKS_ENV, tasks_of(job, text), 1);
    free(text);
}
