// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm's own cons_tres, which does all the allocating.
#ifndef DWM_SELECT_INNER_H
#define DWM_SELECT_INNER_H

#include "compat.h"

typedef struct {
    int (*node_init)(void);
    int (*reconfigure)(void);
    int (*job_test)(job_record_t *job, bitstr_t *nodes, uint32_t min_nodes, uint32_t max_nodes,
                    uint32_t wanted_nodes, uint16_t mode, slurm_list_t preemptable, slurm_list_t *preempted,
                    TAIL_PARAMETERS);
    int (*job_begin)(job_record_t *job);
    int (*select_nodeinfo_set)(job_record_t *job);
    int (*job_fini)(job_record_t *job);
    int (*job_expand)(job_record_t *from, job_record_t *to);
    int (*job_resized)(job_record_t *job, node_record_t *node);
    int (*job_suspend)(job_record_t *job, bool frees_cpus);
    int (*job_resume)(job_record_t *job, bool freed_cpus);
    void (*job_mem_reduce)(job_record_t *job); // if HAS_JOB_MEM_REDUCE
} inner_t;

extern inner_t inner;

// Loads and starts the first cons_tres in PluginDir whose name is not `our_name`. Logs any failure.
bool inner_open(const char *our_name);
void inner_close(void);

#endif
