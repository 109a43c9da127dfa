// SPDX-License-Identifier: GPL-2.0-or-later
#include "components.h"

static int count_shared_nodes(const job_record_t *job, const job_record_t *other)
{
    bitstr_t *ours = job->part_ptr->node_bitmap, *theirs = other->part_ptr->node_bitmap;
    return ours && theirs && bit_size(ours) == bit_size(theirs) ? bit_overlap(ours, theirs) : 0;
}

// Components have consecutive ids. Their list has a lock, which the caller of a select plugin may hold.
const job_record_t *components_next_rival(const job_record_t *job, const job_record_t *last)
{
    while (job->het_job_id && (last = find_job_record(last->job_id + 1)) &&
           last->het_job_id == job->het_job_id)
        if (last->details && last->part_ptr && count_shared_nodes(job, last))
            return last;
    return NULL;
}

static bool has_too_small_a_node(bitstr_t *members, const job_details_t *details)
{
    uint64_t cpus =
        MAX(details->pn_min_cpus, details->max_nodes ? (details->min_cpus - 1) / details->max_nodes + 1 : 1);
    uint64_t memory_mib =
        (details->pn_min_memory & ~MEM_PER_CPU) * (details->pn_min_memory & MEM_PER_CPU ? cpus : 1);
    for (int i = 0; i < node_record_count && i < bit_size(members); i++) {
        const node_record_t *node = node_record_table_ptr[i];
        if (node && bit_test(members, i) &&
            (node->cpus_efctv < cpus || node->real_memory < memory_mib + node->mem_spec_limit))
            return true;
    }
    return false;
}

// Slurm itself keeps the nodes of a later --nodelist free.
bool components_is_choosy(const job_record_t *job, const job_record_t *rival)
{
    const job_details_t *details = rival->details;
    bitstr_t *members = job->part_ptr->node_bitmap;
    return details->features || details->exc_nodes || details->contiguous || rival->tres_per_job ||
           rival->tres_per_node || rival->tres_per_socket || rival->tres_per_task ||
           count_shared_nodes(job, rival) < bit_set_count(members) || has_too_small_a_node(members, details);
}
