// SPDX-License-Identifier: GPL-2.0-or-later
// Jobs through libslurm, the same way on each version, for the programs of tests and benchmarks.
#ifndef DWM_TESTS_JOB_H
#define DWM_TESTS_JOB_H

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <unistd.h>

// The least that slurmctld accepts.
static inline void job_init(job_desc_msg_t *job, char *name)
{
    slurm_init_job_desc_msg(job);
    job->task_dist = SLURM_DIST_UNKNOWN; // as salloc without --distribution
    job->name = name;
    job->user_id = getuid();
    job->group_id = getgid();
    job->work_dir = "/";
}

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
static inline slurm_step_id_t job_as_step(uint32_t id)
{
    slurm_step_id_t step = SLURM_STEP_ID_INITIALIZER;
    step.job_id = id;
    return step;
}

static inline uint32_t job_granted_id(const resource_allocation_response_msg_t *granted)
{
    return granted->step_id.job_id;
}

static inline int job_give_back(uint32_t id)
{
    slurm_step_id_t step = job_as_step(id);
    return slurm_complete_job(&step, 0);
}
#else
static inline uint32_t job_granted_id(const resource_allocation_response_msg_t *granted)
{
    return granted->job_id;
}

static inline int job_give_back(uint32_t id)
{
    return slurm_complete_job(id, 0);
}
#endif

static inline int job_load(job_info_msg_t **jobs, uint32_t id)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
    return slurm_load_job(jobs, job_as_step(id), SHOW_ALL | SHOW_DETAIL);
#else
    return slurm_load_job(jobs, id, SHOW_ALL | SHOW_DETAIL);
#endif
}

#endif
