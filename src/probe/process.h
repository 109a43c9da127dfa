// SPDX-License-Identifier: GPL-2.0-or-later
// Facts about one process, from /proc.
#ifndef DWM_PROBE_PROCESS_H
#define DWM_PROBE_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    char name[16];
    char state;
    pid_t parent, session;
    bool in_kernel;
    bool is_copy; // it has run no program since it was forked
    unsigned threads;
    unsigned long long start_ticks;
    unsigned long long reaped_ticks; // the CPU time of the children that it has waited for
} probe_stat_t;

// Parses a line of /proc/PID/stat, whose name may hold anything.
bool probe_stat_parse(const char *line, probe_stat_t *stat);
bool probe_stat_read(pid_t pid, probe_stat_t *stat);

// Looks in the environment that the process started with.
bool probe_process_variable(pid_t pid, const char *name, char *value, size_t value_size);

// Whether the text of /proc/PID/cgroup, v1 or v2, puts a process inside a Slurm job.
bool probe_cgroups_name_a_job(const char *cgroups);
bool probe_process_is_in_job_cgroup(pid_t pid);
// Whether a process is a job's by its cgroups or, where Slurm keeps none, by its environment.
bool probe_process_is_in_job(pid_t pid);

// The CPU time of a process, for the price of one system call; negative if the process is gone.
double probe_process_cpu_s(pid_t pid);

typedef struct {
    pid_t id;
    bool is_runnable; // it wants a CPU now; found out only on request
    double demand_s;  // how long it has run or waited to run
} probe_thread_t;

typedef struct {
    probe_thread_t *items; // sorted by id; the caller frees them
    size_t count;
} probe_threads_t;

// The living threads of a process. Some are left out if memory runs out.
probe_threads_t probe_process_threads(pid_t pid, bool find_runnable);
// Returns NULL if there is no such thread.
const probe_thread_t *probe_threads_find(const probe_threads_t *threads, pid_t id);

#endif
