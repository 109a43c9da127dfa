// SPDX-License-Identifier: GPL-2.0-or-later
#include "probe/scheduling.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "probe/quota.h"
#include "probe/text.h"

// A thread that wants less is taken for an ordinary one, which saves asking about each daemon that stirs.
static const double WORTH_ASKING = 0.01;

typedef struct {
    cpu_set_t parts[SCHEDULING_MAX_CPUS / CPU_SETSIZE];
} affinity_t;

static bool read_affinity(pid_t thread, affinity_t *affinity)
{
    return sched_getaffinity(thread, sizeof *affinity, affinity->parts) == 0;
}

static bool allows(const affinity_t *affinity, unsigned cpu)
{
    return CPU_ISSET_S(cpu, sizeof *affinity, affinity->parts);
}

// Jobs inherit slurmd's affinity unless Slurm binds them, and then they can have all that the first process
// has, or all of their cpuset.
static void learn_cores(scheduling_t *scheduling)
{
    affinity_t jobs = {0}, first = {0};
    read_affinity(0, &jobs);
    read_affinity(1, &first);
    CPU_OR_S(sizeof jobs, jobs.parts, jobs.parts, first.parts);
    bool has_all = probe_jobs_cpus("") > (unsigned)CPU_COUNT_S(sizeof jobs, jobs.parts);
    scheduling->cpu_count = fmin(fmax(sysconf(_SC_NPROCESSORS_CONF), 1), SCHEDULING_MAX_CPUS);
    // A container may be told of fewer CPUs than the numbers of its own suggest.
    for (unsigned cpu = scheduling->cpu_count; cpu < SCHEDULING_MAX_CPUS; cpu++)
        if (allows(&jobs, cpu))
            scheduling->cpu_count = cpu + 1;
    for (unsigned cpu = 0, cores = 0; cpu < scheduling->cpu_count; cpu++) {
        char siblings[16];
        bool is_online = probe_read(siblings, sizeof siblings,
                                    "/sys/devices/system/cpu/cpu%u/topology/thread_siblings_list", cpu);
        unsigned long eldest = is_online ? strtoul(siblings, NULL, 10) : cpu;
        scheduling->core_of[cpu] = eldest < cpu ? scheduling->core_of[eldest] : cores++;
        if (allows(&jobs, cpu) || (has_all && is_online)) {
            core_set_add(&scheduling->jobs_cores, scheduling->core_of[cpu]);
            scheduling->jobs_cpus++;
        }
    }
}

static void open_model(scheduling_t *scheduling)
{
    if (!scheduling->cpu_count)
        learn_cores(scheduling);
    contention_init(&scheduling->model, &scheduling->jobs_cores, scheduling->jobs_cpus);
    hierarchy_open(&scheduling->hierarchy, "", &scheduling->model);
    scheduling->last_pid = 0;
    scheduling->is_open = true;
}

static double weight_of(pid_t thread)
{
    switch (sched_getscheduler(thread) & ~SCHED_RESET_ON_FORK) {
    case SCHED_IDLE:
        return CONTENTION_IDLE_WEIGHT;
    case SCHED_FIFO:
    case SCHED_RR:
    case SCHED_DEADLINE:
        return CONTENTION_REAL_TIME;
    default:
        return contention_weight_of_nice(getpriority(PRIO_PROCESS, thread));
    }
}

// Leaves a thread that has ended as it is.
static void describe(scheduling_t *scheduling, pid_t pid, pid_t thread, contention_class_t *class)
{
    affinity_t affinity;
    if (scheduling->last_pid != pid)
        scheduling->last_group = hierarchy_group_of(&scheduling->hierarchy, pid);
    scheduling->last_pid = pid;
    double weight = weight_of(thread);
    if (!read_affinity(thread, &affinity))
        return;
    *class = (contention_class_t){.demand = class->demand, .weight = weight, .group = scheduling->last_group};
    for (unsigned cpu = 0; cpu < scheduling->cpu_count; cpu++)
        if (allows(&affinity, cpu))
            core_set_add(&class->cores, scheduling->core_of[cpu]);
}

void scheduling_add(scheduling_t *scheduling, pid_t pid, pid_t thread, double demand)
{
    if (!(demand > 0))
        return;
    if (!scheduling->is_open)
        open_model(scheduling);
    contention_class_t class = {demand, 1, scheduling->model.job_group, scheduling->jobs_cores};
    if (demand >= WORTH_ASKING)
        describe(scheduling, pid, thread, &class);
    contention_add_threads(&scheduling->model, class);
}

contention_result_t scheduling_result(scheduling_t *scheduling)
{
    if (!scheduling->is_open)
        return (contention_result_t){0};
    scheduling->is_open = false;
    return contention_solve(&scheduling->model);
}
