// SPDX-License-Identifier: GPL-2.0-or-later
// A sleeping process costs two cheap system calls a look; /proc is read only for new and active ones.
#include "probe/load.h"

#include <dirent.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe/process.h"
#include "probe/text.h"

static const double NOISE_CPUS = 0.15;

typedef enum {
    FOREIGN,
    KERNEL,
    OURS,   // this process, and a benchmark with all that it starts
    DAEMON, // slurmd, or not yet known
    STEPD,
    JOB,
} owner_t;

typedef struct {
    pid_t pid;
    owner_t owner;
    ino_t inode; // of /proc/PID; while it stays the same, so does the process
    unsigned long long start_ticks;
    double cpu_s, demand_s;
} process_t;

// Sorted by pid, as /proc lists them.
typedef struct {
    process_t *items;
    size_t count, capacity;
} table_t;

struct probe_load {
    table_t last, next;
    double at_s;
};

probe_load_t *probe_load_create(void)
{
    return calloc(1, sizeof(probe_load_t));
}

void probe_load_destroy(probe_load_t *load)
{
    if (load) {
        free(load->last.items);
        free(load->next.items);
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
    if (stat->in_kernel || stat->state == 'Z')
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
    return probe_process_is_in_job(pid) ? JOB : FOREIGN;
}

// With cgroup v2 a slurmstepd holds the scope open for ever, without a job.
static bool is_step(pid_t pid)
{
    char words[128];
    size_t length = probe_read(words, sizeof words, "/proc/%d/cmdline", pid);
    return length && !memmem(words, length, "infinity", strlen("infinity"));
}

// A process that was not there at the last look counts as it is now. That answers at once to a new busy
// loop, and gives the right mean for a stream of short processes, most of which are never seen.
static double meet(probe_load_t *load, process_t *process, const probe_stat_t *stat)
{
    process->owner = owner_of(load, process->pid, stat);
    process->start_ticks = stat->start_ticks;
    if (process->owner != FOREIGN)
        return 0;
    probe_threads_t threads = probe_process_threads(process->pid, true);
    process->cpu_s = probe_process_cpu_s(process->pid);
    process->demand_s = threads.demand_s;
    return threads.runnable;
}

static double follow(probe_load_t *load, process_t *process, double interval_s)
{
    double cpu_s = probe_process_cpu_s(process->pid);
    if (cpu_s <= process->cpu_s)
        return 0;
    double demand_s = probe_process_threads(process->pid, false).demand_s;
    // The CPU time also has the threads that ended meanwhile.
    double demand = fmax(demand_s - process->demand_s, cpu_s - process->cpu_s) / interval_s;
    process->cpu_s = cpu_s;
    process->demand_s = demand_s;
    // Slurm may have adopted it since, as pam_slurm_adopt does.
    if (demand > NOISE_CPUS && probe_process_is_in_job(process->pid))
        process->owner = JOB;
    return process->owner == FOREIGN ? demand : 0;
}

static double look_at(probe_load_t *load, process_t *process, ino_t inode, double interval_s)
{
    // slurmd's children turn into slurmstepd, so daemons are looked at afresh.
    if (process->inode != inode || process->owner == DAEMON) {
        probe_stat_t stat;
        if (!probe_stat_read(process->pid, &stat))
            return 0;
        bool known = process->inode && process->start_ticks == stat.start_ticks && process->owner != DAEMON;
        process->inode = inode;
        if (!known)
            return meet(load, process, &stat);
    }
    return process->owner == FOREIGN ? follow(load, process, interval_s) : 0;
}

probe_look_t probe_load_look(probe_load_t *load, double now_s)
{
    probe_look_t look = {0};
    DIR *folder = opendir("/proc");
    if (!folder)
        return (probe_look_t){.load = NAN};
    load->next.count = 0;
    for (struct dirent *entry; (entry = readdir(folder));) {
        pid_t pid = strtol(entry->d_name, NULL, 10);
        if (pid <= 0)
            continue;
        const process_t *known = find(&load->last, pid);
        process_t *process = append(&load->next, known ? *known : (process_t){.pid = pid, .owner = DAEMON});
        look.load += process ? look_at(load, process, entry->d_ino, now_s - load->at_s) : NAN;
        look.has_job = look.has_job || (process && process->owner == STEPD && is_step(pid));
    }
    closedir(folder);
    table_t spare = load->last;
    *load = (probe_load_t){.last = load->next, .next = spare, .at_s = now_s};
    return look;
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
