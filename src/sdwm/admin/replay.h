// SPDX-License-Identifier: GPL-2.0-or-later
// What the parts of sdwm replay share.
#ifndef DWM_SDWM_REPLAY_H
#define DWM_SDWM_REPLAY_H

#include <slurm/slurm.h>

#include "replay/replay.h"
#include "sdwm/admin/sacct.h"

// replay_site.c: this cluster, from slurmctld and the plugin.

typedef struct {
    partition_info_msg_t *partitions;
    node_info_msg_t *records;
    slurm_conf_t *conf;
    replay_cluster_t cluster; // only the nodes that are in a partition
    replay_node_t *nodes, **by_name;
    size_t unmeasured; // nodes that count as the median
    bool counts_memory;
} replay_site_t;

// Says why it cannot, and then returns false. Call replay_site_free afterwards in any case.
bool replay_site_load(replay_site_t *site);
void replay_site_free(replay_site_t *site);
// NULL for a name that is not in the cluster.
replay_node_t *replay_site_find(const replay_site_t *site, const char *name);
// Sets this bit in `partitions` for each of the partition's nodes.
void replay_site_mark(replay_site_t *site, const partition_info_t *partition, uint64_t bit);

// replay_jobs.c: past jobs, as the simulator takes them.

typedef struct {
    replay_job_t *jobs;
    size_t count;
    sacct_skipped_t homeless, unfit; // their partition is gone; the nodes cannot hold them
    // How many jobs each guess was made for.
    size_t without_speed, without_partition, without_nodes, without_limit, without_memory;
    size_t timed_out, with_gpus;
} replay_workload_t;

// Also sets the nodes' partitions. Says why it cannot, and then returns false. Call replay_workload_free
// afterwards in any case.
bool replay_workload_make(const sacct_t *history, replay_site_t *site, replay_workload_t *workload);
void replay_workload_free(replay_workload_t *workload);

// replay_print.c

typedef struct {
    const sacct_t *history;
    const replay_site_t *site;
    const replay_workload_t *workload;
    place_policy_t policy;
    replay_result_t stock, dwm;
} replay_comparison_t;

void replay_print_text(const replay_comparison_t *comparison);
void replay_print_json(const replay_comparison_t *comparison);
// Prints nothing if no job was skipped.
void replay_print_skipped(const replay_comparison_t *comparison, FILE *out);

// replay_assumptions.c: calls `take` with one sentence for each.
typedef void replay_sentence_f(const char *sentence, void *context);
void replay_list_assumptions(const replay_comparison_t *comparison, replay_sentence_f *take, void *context);

#endif
