// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm's private headers, and all that differs between its versions.
#ifndef DWM_SELECT_COMPAT_H
#define DWM_SELECT_COMPAT_H

#include <slurm/slurm.h>
#include <slurm/spank.h>

#define SLURM_SINCE(major, minor) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(major, minor, 0))

#if SLURM_SINCE(23, 2)
#include <src/interfaces/gres.h>
#include <src/interfaces/select.h>
#include <src/interfaces/topology.h>
#else
#include <src/common/gres.h>
#include <src/common/select.h>
#include <src/common/slurm_topology.h>
#endif
#include <src/common/xstring.h>
#include <src/slurmctld/locks.h>
#include <src/slurmctld/slurmctld.h>

// Up to 24.11 any program that uses Slurm may load a select plugin, and only slurmctld has all of these.
#pragma weak bit_alloc
#pragma weak bit_clear
#pragma weak bit_clear_all
#pragma weak bit_copy
#pragma weak bit_overlap
#pragma weak bit_set
#pragma weak bit_set_count
#pragma weak bit_size
#pragma weak bit_test
#pragma weak find_job_record
#pragma weak find_part_record
#pragma weak job_list
#pragma weak last_job_update
#pragma weak list_count
#pragma weak list_for_each
#pragma weak lock_slurmctld
#pragma weak node_record_count
#pragma weak node_record_table_ptr
#pragma weak queue_job_scheduler
#pragma weak slurm_bit_free
#pragma weak slurmctld_config
#pragma weak unlock_slurmctld
#pragma weak validate_operator
#pragma weak xsize
#pragma weak xstrdup_printf

// The entry points that go straight to cons_tres.
// clang-format off
#define FORWARDED_ALWAYS(X) X(job_ready) X(select_nodeinfo_set_all)
#define FORWARDED_TO_24_11(X) \
    X(state_save) X(state_restore) X(job_init) X(step_pick_nodes) X(step_start) X(step_finish) \
    X(select_nodeinfo_pack) X(select_nodeinfo_unpack) X(select_nodeinfo_alloc) X(select_nodeinfo_free) \
    X(select_nodeinfo_get) X(select_jobinfo_alloc) X(select_jobinfo_free) X(select_jobinfo_set) \
    X(select_jobinfo_get) X(select_jobinfo_copy) X(select_jobinfo_pack) X(select_jobinfo_unpack) \
    X(get_info_from_plugin)
#define FORWARDED_IN_22_05(X) \
    X(job_signal) X(select_jobinfo_sprint) X(select_jobinfo_xstrdup) X(update_node_config) X(resv_test)
// clang-format on

// slurmctld exits if an entry point is missing, so a release that is not known here must not build.
#if SLURM_SINCE(26, 12) || !SLURM_SINCE(22, 5) || (SLURM_SINCE(22, 6) && !SLURM_SINCE(23, 11))
#error "select/dwm knows Slurm 22.05, and 23.11 to 26.11; configure without --with-slurm-source"
#elif SLURM_SINCE(25, 5)
#define FORWARDED(X) FORWARDED_ALWAYS(X)
#elif SLURM_SINCE(23, 11)
#define FORWARDED(X) FORWARDED_ALWAYS(X) FORWARDED_TO_24_11(X)
#else
#define FORWARDED(X) FORWARDED_ALWAYS(X) FORWARDED_TO_24_11(X) FORWARDED_IN_22_05(X)
#endif

#define HAS_JOB_MEM_REDUCE SLURM_SINCE(26, 5)
// Whether a plan puts a node that is booting as late as one that sleeps.
#define PLANS_AVOID_BOOTING SLURM_SINCE(25, 5)

// Up to 24.11 Slurm loads all select plugins, and stops if two share an id. Later it checks for cons_tres's.
#if defined(DWM_OVERLAY) || SLURM_SINCE(25, 5)
#define PLUGIN_ID SELECT_PLUGIN_CONS_TRES
#else
#define PLUGIN_ID 197
#endif

#if SLURM_SINCE(25, 11)
#define DEFAULT_SELECT_PARAMETERS (SELECT_CORE | SELECT_MEMORY)
#define MEMORY_IS_CONSUMED SELECT_MEMORY
#define LEAST_LOADED_FIRST SELECT_LLN
#else
#define DEFAULT_SELECT_PARAMETERS (CR_CORE | CR_MEMORY)
#define MEMORY_IS_CONSUMED CR_MEMORY
#define LEAST_LOADED_FIRST CR_LLN
#endif

#if SLURM_SINCE(23, 2)
typedef list_t *slurm_list_t;
#else
typedef List slurm_list_t;
typedef struct job_details job_details_t;
#endif

static inline const char *instance_type_of(const node_record_t *node)
{
#if SLURM_SINCE(23, 11)
    return node->instance_type;
#else
    return NULL;
#endif
}

// The last parameters of job_test are pointers that only cons_tres reads.
// NOLINTBEGIN(bugprone-macro-parentheses): these are lists, not expressions
#if SLURM_SINCE(24, 11)
#define TAIL_PARAMETERS void *tail_0, void *tail_1
#define TAIL_VALUES tail_0, tail_1
#define TAIL_ARGUMENTS(tail) (tail)[0], (tail)[1]
#else
#define TAIL_PARAMETERS void *tail_0
#define TAIL_VALUES tail_0
#define TAIL_ARGUMENTS(tail) (tail)[0]
#endif
// NOLINTEND(bugprone-macro-parentheses)

#if SLURM_SINCE(23, 11)
#pragma weak topology_g_get_node_addr
#define get_node_address topology_g_get_node_addr
#else
#pragma weak slurm_topo_get_node_addr
#define get_node_address slurm_topo_get_node_addr
#endif

#if SLURM_SINCE(24, 5)
#pragma weak job_state_reason_string
#define name_of_reason job_state_reason_string
#else
#pragma weak job_reason_string
#define name_of_reason job_reason_string
#endif

// A node's address describes only the default topology.
static inline bool has_own_topology(const part_record_t *partition)
{
#if SLURM_SINCE(25, 5)
    return partition->topology_idx != 0;
#else
    return false;
#endif
}

// The numbers of nodes in a request such as -N2,4,8; NULL for a plain range.
static inline bitstr_t *listed_sizes(const job_details_t *details)
{
#if SLURM_SINCE(23, 11)
    return details->job_size_bitmap;
#else
    return NULL;
#endif
}

// The cores that a job may not have, as the first of job_test's tail gives them. A copy is NULL on failure.
#if SLURM_SINCE(23, 11)
typedef resv_exc_t excluded_t;

static inline excluded_t *excluded_copy(const excluded_t *given)
{
    if (!given)
        return NULL;
    excluded_t *copy = xmalloc(sizeof *copy);
    *copy = *given;
    copy->exc_cores = (bitstr_t **)xcalloc(node_record_count, sizeof(bitstr_t *));
    for (int i = 0; given->exc_cores && i < node_record_count; i++)
        if (given->exc_cores[i])
            copy->exc_cores[i] = bit_copy(given->exc_cores[i]);
    return copy;
}

static inline void excluded_add(excluded_t *excluded, const node_record_t *node, uint32_t core)
{
    bitstr_t **cores = &excluded->exc_cores[node->index];
    if (!*cores)
        *cores = bit_alloc(node->tot_cores);
    if (core < bit_size(*cores))
        bit_set(*cores, core);
}

static inline bool excluded_has(const excluded_t *excluded, const node_record_t *node, uint32_t core)
{
    bitstr_t *cores = excluded->exc_cores ? excluded->exc_cores[node->index] : NULL;
    return cores && core < bit_size(cores) && bit_test(cores, core);
}

static inline void excluded_free(excluded_t *excluded)
{
    for (int i = 0; i < node_record_count; i++)
        FREE_NULL_BITMAP(excluded->exc_cores[i]);
    xfree(excluded->exc_cores);
    xfree(excluded);
}
#else
#pragma weak cr_get_coremap_offset
typedef bitstr_t excluded_t;

static inline excluded_t *excluded_copy(excluded_t *given)
{
    return given ? bit_copy(given) : bit_alloc(cr_get_coremap_offset(node_record_count));
}

static inline void excluded_add(excluded_t *excluded, const node_record_t *node, uint32_t core)
{
    core += cr_get_coremap_offset(node->index);
    if (core < bit_size(excluded))
        bit_set(excluded, core);
}

static inline bool excluded_has(excluded_t *excluded, const node_record_t *node, uint32_t core)
{
    core += cr_get_coremap_offset(node->index);
    return core < bit_size(excluded) && bit_test(excluded, core);
}

static inline void excluded_free(excluded_t *excluded)
{
    bit_free(excluded);
}
#endif

static inline bool takes_whole_nodes(const job_details_t *details)
{
#if SLURM_SINCE(24, 5)
    return details->whole_node & WHOLE_NODE_REQUIRED;
#else
    return details->whole_node == WHOLE_NODE_REQUIRED;
#endif
}

#endif
