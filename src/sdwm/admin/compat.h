// SPDX-License-Identifier: GPL-2.0-or-later
// All that differs for sdwm between versions of libslurm.
#ifndef DWM_ADMIN_COMPAT_H
#define DWM_ADMIN_COMPAT_H

#include <slurm/slurm.h>
#include <stdbool.h>

static inline int admin_load_job(job_info_msg_t **jobs, uint32_t id)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
    slurm_step_id_t step = SLURM_STEP_ID_INITIALIZER;
    step.job_id = id;
    return slurm_load_job(jobs, step, SHOW_ALL);
#else
    return slurm_load_job(jobs, id, SHOW_ALL);
#endif
}

static inline bool admin_counts_memory(const slurm_conf_t *conf)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
    return conf->select_type_param & SELECT_MEMORY;
#else
    return conf->select_type_param & CR_MEMORY;
#endif
}

static inline bool admin_takes_least_loaded(const slurm_conf_t *conf)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
    return conf->select_type_param & SELECT_LLN;
#else
    return conf->select_type_param & CR_LLN;
#endif
}

static inline void admin_free_conf(slurm_conf_t *conf)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
    slurm_free_conf(conf);
#else
    slurm_free_ctl_conf(conf);
#endif
}

#endif
