// SPDX-License-Identifier: GPL-2.0-or-later
// A sleeping process costs two cheap system calls a look; /proc is read only for new and active ones.
#include "probe/load.h"

#include <dirent.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe/process.h"
#include "probe/scheduling.h"
#include "probe/text.h"

static const double NOISE_CPUS = 0.15;

typedef enum {
    FOREIGN,
    KERNEL,
    OURS,   // this process, and a benchmark with all that it starts
    DAEMON, // slurmd, a child on its way to be a slurmstepd, or not yet known
    STEPD,
    JOB,
} owner_t;

typedef struct {
    pid_t pid, session;
    owner_t owner;
    bool followed; // it counted at the last look, so the times below are from then
    ino_t inode;   // of /proc/PID; while it stays the same, so does the process
    unsigned long long start_ticks;
    double cpu_s;
    probe_threads_t threads; // owned by the newest table that has the process
} process_t;

// Sorted by pid, as /proc lists them.
typedef struct {
    process_t *items;
    size_t count, capacity;
} table_t;

struct probe_load {
    table_t last, next;
    table_t steps; // the slurmstepd of each running step
    double at_s;
    scheduling_t scheduling;
};

static void forget_threads(table_t *table)
{
    for (size_t i = 0; i < table->count; i++)
        free(table->items[i].threads.items);
    table->count = 0;
}

probe_load_t *probe_load_create(void)
{
    return calloc(1, sizeof(probe_load_t));
}

void probe_load_destroy(probe_load_t *load)
{
    if (load) {
        forget_threads(&load->last);
        free(load->last.items);
        free(load->next.items);
        free(load->steps.items);
    }
    free(load);
}

static int by_pid(const void *left, const void *right)
{
    return ((const process_t *)left)->pid - ((const process_t *)right)->pid;
}

static process_t *find(const table_t *table, pid_t pid)
{
    return table->count
               ? bsearch(&(process_t){.pid = pid}, table->items, table->count, sizeof(process_t), by_pid)
               : NULL;
}

static process_t *append(table_t *table, process_t process)
{
    if (table->count == table->capacity) {
        process_t *grown = reallocarray(table->items, 2 * table->capacity + 256, sizeof *grown);
        if (!grown)
            return NULL;
        table->items = grown;
        table->capacity = 2 * table->capacity + 256;
    }
    table->items[table->count] = process;
    return &table->items[table->count++];
}

static owner_t owner_of(const probe_load_t *load, pid_t pid, const probe_stat_t *stat);

// Between its fork and its exec, a slurmstepd has the name of one of slurmd's threads, such as worker[3], but
// slurmd's command line. During the exec it has none, and the exec may end just after the name was read.
static bool may_become_stepd(pid_t pid, const probe_stat_t *stat)
{
    char program[PATH_MAX];
    if (!probe_read(program, sizeof program, "/proc/%d/cmdline", pid))
        return stat->state != 'Z';
    return !strcmp(basename(program), "slurmd") ||
           !strncmp(basename(program), "slurmstepd", strlen("slurmstepd"));
}

// Once pids have wrapped around, a new parent is listed after its child.
static owner_t owner_of_parent(const probe_load_t *load, pid_t pid, pid_t parent)
{
    const process_t *known = find(parent < pid ? &load->next : &load->last, parent);
    probe_stat_t stat;
    if (known)
        return known->owner;
    return parent > 0 && probe_stat_read(parent, &stat) ? owner_of(load, parent, &stat) : FOREIGN;
}

static owner_t owner_of(const probe_load_t *load, pid_t pid, const probe_stat_t *stat)
{
    if (stat->in_kernel)
        return KERNEL;
    if (pid == getpid())
        return OURS;
    owner_t parent = owner_of_parent(load, pid, stat->parent);
    if (parent == OURS)
        return OURS;
    if (!strcmp(stat->name, "slurmd"))
        return DAEMON;
    if (parent == STEPD || parent == JOB)
        return JOB;
    if (!strcmp(stat->name, "slurmstepd"))
        return STEPD;
    if (may_become_stepd(pid, stat))
        return DAEMON;
    return probe_process_is_in_job(pid) ? JOB : FOREIGN;
}

// With cgroup v2 a slurmstepd holds the scope open for ever, without a job.
static bool is_step(pid_t pid)
{
    char words[128];
    size_t length = probe_read(words, sizeof words, "/proc/%d/cmdline", pid);
    return length && !memmem(words, length, "infinity", strlen("infinity"));
}

static void identify(probe_load_t *load, process_t *process, ino_t inode)
{
    // slurmd's children turn into slurmstepd, so daemons are looked at afresh.
    probe_stat_t stat;
    if ((process->inode == inode && process->owner != DAEMON) || !probe_stat_read(process->pid, &stat))
        return;
    if (process->start_ticks != stat.start_ticks || process->owner == DAEMON) {
        free(process->threads.items);
        *process = (process_t){.pid = process->pid,
                               .session = stat.session,
                               .owner = owner_of(load, process->pid, &stat),
                               .start_ticks = stat.start_ticks};
    }
    process->inode = inode;
}

// Fills `next` and `steps`. Returns false if they may lack something.
static bool list_processes(probe_load_t *load)
{
    DIR *folder = opendir("/proc");
    if (!folder)
        return false;
    bool whole = true;
    load->next.count = load->steps.count = 0;
    for (struct dirent *entry; whole && (entry = readdir(folder));) {
        pid_t pid = strtol(entry->d_name, NULL, 10);
        if (pid <= 0)
            continue;
        process_t *known = find(&load->last, pid);
        process_t *process = append(&load->next, known ? *known : (process_t){.pid = pid, .owner = DAEMON});
        if (process && known) {
            known->threads = (probe_threads_t){0};
            known->followed = false;
        }
        if (process)
            identify(load, process, entry->d_ino);
        whole = process && (process->owner != STEPD || !is_step(pid) || append(&load->steps, *process));
    }
    closedir(folder);
    return whole;
}

// This finds the orphans that proctrack/pgid keeps, since a process group lies within one session.
static bool shares_a_steps_session(const probe_load_t *load, const process_t *process)
{
    for (size_t i = 0; i < load->steps.count; i++)
        if (process->session && process->session == load->steps.items[i].session)
            return true;
    return false;
}

// What a process's threads wanted between two looks.
typedef struct {
    probe_threads_t before, now;
    bool is_new;
    double interval_s;
    double cpu_s; // this also has the threads that ended meanwhile
} activity_t;

// A process that was not there at the last look counts as it is now. That answers at once to a new busy
// loop, and gives the right mean for a stream of short processes, most of which are never seen.
static double demand_of_thread(const activity_t *activity, const probe_thread_t *thread)
{
    if (activity->is_new)
        return thread->is_runnable;
    const probe_thread_t *before = probe_threads_find(&activity->before, thread->id);
    return fmin(fmax(thread->demand_s - (before ? before->demand_s : 0), 0) / activity->interval_s, 1);
}

// Returns the demand of all threads, and adds each to `scheduling` unless that is NULL.
static double sum_demand(const activity_t *activity, pid_t pid, scheduling_t *scheduling)
{
    double sum = 0;
    for (size_t i = 0; i < activity->now.count; i++) {
        double demand = demand_of_thread(activity, &activity->now.items[i]);
        if (scheduling)
            scheduling_add(scheduling, pid, activity->now.items[i].id, demand);
        sum += demand;
    }
    double of_ended = activity->is_new ? 0 : fmax(activity->cpu_s / activity->interval_s - sum, 0);
    if (scheduling)
        scheduling_add(scheduling, pid, pid, of_ended);
    return sum + of_ended;
}

// The kernel books a wait only when it ends, so one interval may show too little and the next too much. What
// exceeds a whole interval is left for the next look.
static void carry_over(activity_t *activity)
{
    for (size_t i = 0; i < activity->now.count && !activity->is_new; i++) {
        probe_thread_t *thread = &activity->now.items[i];
        const probe_thread_t *before = probe_threads_find(&activity->before, thread->id);
        if (before)
            thread->demand_s -= fmin(fmax(thread->demand_s - before->demand_s - activity->interval_s, 0),
                                     activity->interval_s);
    }
}

// Slurm may have adopted the process since it was first seen, as pam_slurm_adopt does.
static bool proves_to_be_a_jobs(const probe_load_t *load, const process_t *process,
                                const activity_t *activity)
{
    return load->steps.count && sum_demand(activity, process->pid, NULL) > NOISE_CPUS &&
           (shares_a_steps_session(load, process) || probe_process_is_in_job_cgroup(process->pid));
}

static double foreign_demand(probe_load_t *load, process_t *process, double interval_s)
{
    // What a job has left behind is as foreign to the next job as any other process.
    if (process->owner == JOB && !load->steps.count)
        process->owner = FOREIGN;
    bool is_new = !process->followed;
    process->followed = process->owner == FOREIGN;
    if (!process->followed)
        return 0;
    double cpu_s = probe_process_cpu_s(process->pid), demand = 0;
    if (!is_new && cpu_s <= process->cpu_s)
        return 0;
    activity_t activity = {process->threads, probe_process_threads(process->pid, is_new), is_new, interval_s,
                           cpu_s - process->cpu_s};
    if (proves_to_be_a_jobs(load, process, &activity))
        process->owner = JOB;
    else
        demand = sum_demand(&activity, process->pid, &load->scheduling);
    carry_over(&activity);
    free(activity.before.items);
    process->threads = activity.now;
    process->cpu_s = cpu_s;
    return demand;
}

probe_look_t probe_load_look(probe_load_t *load, double now_s)
{
    if (!list_processes(load)) {
        forget_threads(&load->next);
        return (probe_look_t){.load = NAN, .occupied = NAN, .foreground = NAN, .demand = NAN};
    }
    table_t listed = load->next;
    probe_look_t look = {.has_job = load->steps.count, .processes = listed.count};
    for (size_t i = 0; i < listed.count; i++)
        look.demand += foreign_demand(load, &listed.items[i], now_s - load->at_s);
    contention_result_t taken = scheduling_result(&load->scheduling);
    look.load = taken.load;
    look.occupied = taken.occupied;
    look.foreground = taken.foreground;
    forget_threads(&load->last);
    load->next = load->last;
    load->last = listed;
    load->at_s = now_s;
    return look;
}

void probe_load_each_job_process(const probe_load_t *load, void (*visit)(pid_t pid))
{
    for (size_t i = 0; i < load->last.count; i++)
        if (load->last.items[i].owner == JOB)
            visit(load->last.items[i].pid);
}

double probe_smooth(probe_smoother_t *smoother, double load)
{
    if (isnan(load))
        return NAN;
    double *recent = smoother->recent;
    recent[smoother->count++ % 3] = load;
    double middle = fmax(fmin(recent[0], recent[1]), fmin(fmax(recent[0], recent[1]), recent[2]));
    return middle < NOISE_CPUS ? 0 : round(middle * 10) / 10;
}
