// SPDX-License-Identifier: GPL-2.0-or-later
#include "components.h"

#include <string.h>

#include "job_env.h"

enum {
    MAX_COMPONENTS = 128 // as in Slurm
};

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

// Slurm marks a component as one only after its test, and lists them on the leader after the last.
static uint32_t leader_id(const job_record_t *job)
{
    if (job->het_job_id)
        return job->het_job_id;
    const job_record_t *previous = find_job_record(job->job_id - 1);
    const job_record_t *leader =
        previous && previous->het_job_id ? find_job_record(previous->het_job_id) : NULL;
    return leader && IS_JOB_PENDING(leader) && !leader->het_job_list ? leader->job_id : 0;
}

const job_record_t *components_next(const job_record_t *job, const job_record_t *last)
{
    uint32_t leader = leader_id(job);
    const job_record_t *next = leader ? find_job_record(last ? last->job_id + 1 : leader) : NULL;
    return next && next->het_job_id == leader ? next : NULL;
}

static bool same_text(const char *a, const char *b)
{
    return !strcmp(a ? a : "", b ? b : "");
}

static bool sees_same_speeds(const job_record_t *a, const job_record_t *b, const conf_t *conf)
{
    place_request_t of_a = job_env_request(a, conf), of_b = job_env_request(b, conf);
    return of_a.measure == of_b.measure && of_a.profile == of_b.profile &&
           same_text(a->partition, b->partition) && same_text(a->tres_per_job, b->tres_per_job) &&
           same_text(a->tres_per_node, b->tres_per_node) &&
           same_text(a->tres_per_socket, b->tres_per_socket) && same_text(a->tres_per_task, b->tres_per_task);
}

bool components_outnumber_fast_nodes(const job_record_t *job, const conf_t *conf, const place_t *place)
{
    struct {
        double floor;
        uint32_t nodes;
    } needs[MAX_COMPONENTS] = {{place->job.floor, place->job.min_nodes}};
    size_t count = 1;
    for (const job_record_t *other = NULL; count < MAX_COMPONENTS && (other = components_next(job, other));) {
        if (other == job || !other->details || !other->part_ptr || !sees_same_speeds(job, other, conf))
            continue;
        needs[count].floor = job_env_floor(other, conf);
        needs[count].nodes = other->details->min_nodes;
        count += needs[count].floor > 0;
    }
    // A node that meets a floor meets all lower ones. A component that is too much by itself is not at issue.
    for (size_t i = 0; i < count; i++) {
        uint64_t nodes = 0;
        bool is_repeat = false;
        for (size_t j = 0; j < count; j++) {
            nodes += needs[j].floor >= needs[i].floor ? needs[j].nodes : 0;
            is_repeat |= j < i && needs[j].floor == needs[i].floor;
        }
        if (!is_repeat && nodes > needs[i].nodes && nodes > place_count_possible(place, needs[i].floor))
            return true;
    }
    return false;
}
