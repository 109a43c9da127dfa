// SPDX-License-Identifier: GPL-2.0-or-later
// The entry points at which DWM adds to cons_tres. slurmctld's locks serialise all but init and fini.
#include "common/clock.h"
#include "inner.h"
#include "job_env.h"
#include "queue.h"
#include "record.h"
#include "saved.h"
#include "service.h"
#include "steer.h"
#include "table.h"
#include "topology.h"
#include "usage.h"

const char plugin_name[] = "DWM node selection, over cons_tres";
#ifdef DWM_OVERLAY
const char plugin_type[] = "select/cons_tres";
#else
const char plugin_type[] = "select/dwm";
#endif
const uint32_t plugin_id = PLUGIN_ID;
const uint32_t plugin_version = SLURM_VERSION_NUMBER;

int init(void);
int fini(void);
int select_p_node_init(void);
int select_p_reconfigure(void);
__typeof__(*inner.job_test) select_p_job_test;
int select_p_job_begin(job_record_t *job);
int select_p_select_nodeinfo_set(job_record_t *job);
int select_p_job_fini(job_record_t *job);
__typeof__(*inner.job_expand) select_p_job_expand;
__typeof__(*inner.job_resized) select_p_job_resized;
__typeof__(*inner.job_suspend) select_p_job_suspend;
__typeof__(*inner.job_resume) select_p_job_resume;
__typeof__(*inner.job_mem_reduce) select_p_job_mem_reduce;

// Once this is set, every call goes to cons_tres untouched.
static bool mistrusted;
// Between job_begin and nodeinfo_set. A restart calls only the second, for each job that runs.
static const job_record_t *starting;

// A Slurm that was patched, or configured otherwise, can have other records under the same version number.
static bool has_size(void *record, size_t size, const char *name)
{
    if (!mistrusted && record && xsize(record) != size) {
        slurm_error("dwm: Slurm's %s has %zu bytes, but %zu in the headers that select/dwm was built with; "
                    "placing all jobs as cons_tres does until it is rebuilt against this Slurm's source",
                    name, xsize(record), size);
        mistrusted = true;
        service_stop();
    }
    return !mistrusted;
}

#define HAS_SIZE(record, name) has_size(record, sizeof *(record), name)

static bool trusts(job_record_t *job)
{
    return HAS_SIZE(job, "job record") && HAS_SIZE(job->details, "job details record") &&
           HAS_SIZE(job->part_ptr, "partition record") && HAS_SIZE(job->job_resrcs, "job resources record") &&
           HAS_SIZE(job->resv_ptr, "reservation record");
}

static bool trusts_nodes(void)
{
    for (int i = 0; i < node_record_count; i++)
        HAS_SIZE(node_record_table_ptr[i], "node record");
    return !mistrusted;
}

static const char *name_of(size_t index)
{
    return node_record_table_ptr[index] ? node_record_table_ptr[index]->name : NULL;
}

static void log_mistake(const char *message)
{
    slurm_error("dwm: %s", message);
}

static void list_nodes(void)
{
    steer_forget();
    topology_forget();
    if (!table_set_nodes(node_record_count, name_of) || !usage_reset())
        slurm_error("dwm: out of memory; placing all jobs as cons_tres does");
}

static bool is_node(const char *name)
{
    table_lock();
    bool found = table_find(name);
    table_unlock();
    return found;
}

static bool is_partition(const char *name)
{
    return find_part_record((char *)name);
}

// Logging can block, so it happens outside the table's lock.
static void check_names(void)
{
    conf_t *conf = &table_lock()->conf;
    table_unlock();
    conf_check_names(conf, is_node, is_partition);
}

int init(void)
{
    return inner_open(plugin_name) ? SLURM_SUCCESS : SLURM_ERROR;
}

int fini(void)
{
    service_stop();
    inner_close();
    return SLURM_SUCCESS;
}

// Called, only in slurmctld, each time that it has read its configuration.
int select_p_node_init(void)
{
    // Slurm supplies this only under the name cons_tres, which exits without it.
    if (!slurm_conf.select_type_param)
        slurm_conf.select_type_param = DEFAULT_SELECT_PARAMETERS;
    int status = inner.node_init();
    if (trusts_nodes()) {
        table_configure(log_mistake);
        list_nodes();
        saved_load();
        check_names();
        service_start();
    }
    return status;
}

static int count_job(void *record, void *unused)
{
    job_record_t *job = record;
    // A job that gang scheduling or preemption has suspended keeps its priority, and its CPUs.
    if (trusts(job) && (IS_JOB_RUNNING(job) || IS_JOB_SUSPENDED(job)))
        usage_set(job, IS_JOB_RUNNING(job) || job->priority != 0);
    return 0;
}

// Called after that, and after each change to the set of nodes or to a partition.
int select_p_reconfigure(void)
{
    int status = inner.reconfigure();
    if (trusts_nodes()) {
        list_nodes();
        list_for_each(job_list, count_job, NULL);
    }
    return status;
}

int select_p_job_test(job_record_t *job, bitstr_t *nodes, uint32_t min_nodes, uint32_t max_nodes,
                      uint32_t wanted_nodes, uint16_t mode, slurm_list_t preemptable, slurm_list_t *preempted,
                      TAIL_PARAMETERS)
{
    steer_call_t call = {job,  nodes,       min_nodes, max_nodes,    wanted_nodes,
                         mode, preemptable, preempted, {TAIL_VALUES}};
    if (!trusts(job))
        return steer_pass_on(&call);
    queue_notice(job);
    double began_s = clock_now_s();
    int status = job_env_has_mistake(job) ? SLURM_ERROR : steer_job(&call);
    if (mode == SELECT_MODE_RUN_NOW)
        record_decision(clock_now_s() - began_s);
    return status;
}

int select_p_job_begin(job_record_t *job)
{
    wire_placement_t placement;
    record_choice(steer_choice(job));
    if (trusts(job))
        job_env_set_placement(job, steer_explain(job, &placement) ? &placement : NULL);
    int status = inner.job_begin(job);
    starting = status == SLURM_SUCCESS ? job : NULL;
    if (starting && !mistrusted)
        queue_start(job);
    return status;
}

int select_p_select_nodeinfo_set(job_record_t *job)
{
    count_job(job, NULL);
    int status = inner.select_nodeinfo_set(job);
    if (job == starting && status == SLURM_SUCCESS && trusts(job)) {
        job_env_set_nodes(job);
        record_start(job);
    }
    starting = NULL;
    return status;
}

int select_p_job_fini(job_record_t *job)
{
    if (trusts(job))
        usage_remove(job);
    return inner.job_fini(job);
}

int select_p_job_expand(job_record_t *from, job_record_t *to)
{
    int status = inner.job_expand(from, to);
    if (trusts(from) && trusts(to)) {
        usage_update(from);
        usage_update(to);
    }
    return status;
}

int select_p_job_resized(job_record_t *job, node_record_t *node)
{
    int status = inner.job_resized(job, node);
    if (trusts(job))
        usage_update(job);
    return status;
}

int select_p_job_suspend(job_record_t *job, bool frees_cpus)
{
    int status = inner.job_suspend(job, frees_cpus);
    if (status == SLURM_SUCCESS && frees_cpus && trusts(job))
        usage_set(job, false);
    return status;
}

int select_p_job_resume(job_record_t *job, bool freed_cpus)
{
    int status = inner.job_resume(job, freed_cpus);
    if (status == SLURM_SUCCESS && freed_cpus && trusts(job))
        usage_set(job, true);
    return status;
}

#if HAS_JOB_MEM_REDUCE
// slurmctld changes the job's resources only after this call.
void select_p_job_mem_reduce(job_record_t *job)
{
    inner.job_mem_reduce(job);
    if (trusts(job) && job->details)
        usage_limit_memory(job, job->details->pn_min_memory);
}
#endif
