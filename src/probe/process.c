// SPDX-License-Identifier: GPL-2.0-or-later
#include "probe/process.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "probe/text.h"

enum {
    NO_EXEC_FLAG = 0x00000040,
    KERNEL_THREAD_FLAG = 0x00200000,
    // Positions after the name, from 0
    PARENT_FIELD = 1,
    SESSION_FIELD = 3,
    FLAGS_FIELD = 6,
    REAPED_USER_FIELD = 13,
    REAPED_SYSTEM_FIELD = 14,
    THREADS_FIELD = 17,
    START_FIELD = 19,
};

bool probe_stat_parse(const char *line, probe_stat_t *stat)
{
    const char *open = strchr(line, '('), *field = strrchr(line, ')');
    if (!open || !field || field < open || !field[1])
        return false;
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(field - open - 1), open + 1);
    stat->state = field[2];
    unsigned long long values[START_FIELD + 1];
    for (int i = 0; i <= START_FIELD; i++) {
        if (!(field = strchr(field, ' ')))
            return false;
        values[i] = strtoull(++field, NULL, 10);
    }
    stat->parent = values[PARENT_FIELD];
    stat->session = values[SESSION_FIELD];
    stat->in_kernel = values[FLAGS_FIELD] & KERNEL_THREAD_FLAG;
    stat->is_copy = values[FLAGS_FIELD] & NO_EXEC_FLAG;
    stat->threads = values[THREADS_FIELD];
    stat->reaped_ticks = values[REAPED_USER_FIELD] + values[REAPED_SYSTEM_FIELD];
    stat->start_ticks = values[START_FIELD];
    return true;
}

bool probe_stat_read(pid_t pid, probe_stat_t *stat)
{
    char line[1024];
    return probe_read(line, sizeof line, "/proc/%d/stat", pid) && probe_stat_parse(line, stat);
}

bool probe_cgroups_name_a_job(const char *cgroups)
{
    // v1 has /slurm/uid_N/job_N/step_N. v2 has /slurmstepd.scope/JOB/step_N, with the job named in several
    // ways.
    for (const char *next = cgroups; (next = strstr(next, "slurm")); next++) {
        size_t length = strcspn(next, "\n");
        if (memmem(next, length, "/job_", 5) || memmem(next, length, "/step_", 6))
            return true;
    }
    return false;
}

bool probe_process_variable(pid_t pid, const char *name, char *value, size_t value_size)
{
    char path[32], *entry = NULL;
    size_t size = 0;
    snprintf(path, sizeof path, "/proc/%d/environ", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool found = false;
    while (!found && getdelim(&entry, &size, '\0', file) > 0)
        found = !strncmp(entry, name, strlen(name)) && entry[strlen(name)] == '=';
    if (found)
        snprintf(value, value_size, "%s", entry + strlen(name) + 1);
    free(entry);
    fclose(file);
    return found;
}

bool probe_process_is_in_job_cgroup(pid_t pid)
{
    char cgroups[4096];
    probe_read(cgroups, sizeof cgroups, "/proc/%d/cgroup", pid);
    return probe_cgroups_name_a_job(cgroups);
}

bool probe_process_is_in_job(pid_t pid)
{
    // Only slurmstepd sets this variable; a shell from salloc on the same machine lacks it.
    char node[1];
    return probe_process_is_in_job_cgroup(pid) ||
           probe_process_variable(pid, "SLURMD_NODENAME", node, sizeof node);
}

double probe_process_cpu_s(pid_t pid)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return -1;
    return used.tv_sec + used.tv_nsec * 1e-9;
}

static probe_thread_t read_thread(pid_t pid, pid_t id, bool find_runnable)
{
    char text[1024], *rest;
    probe_read(text, sizeof text, "/proc/%d/task/%d/schedstat", pid, id);
    double ran_ns = strtod(text, &rest);
    probe_thread_t thread = {.id = id, .demand_s = (ran_ns + strtod(rest, NULL)) * 1e-9};
    probe_stat_t stat;
    if (find_runnable && probe_read(text, sizeof text, "/proc/%d/task/%d/stat", pid, id))
        thread.is_runnable = probe_stat_parse(text, &stat) && stat.state == 'R';
    return thread;
}

static int by_id(const void *left, const void *right)
{
    return ((const probe_thread_t *)left)->id - ((const probe_thread_t *)right)->id;
}

probe_threads_t probe_process_threads(pid_t pid, bool find_runnable)
{
    probe_threads_t threads = {0};
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *folder = opendir(path);
    if (!folder)
        return threads;
    size_t capacity = 0;
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] == '.')
            continue;
        if (threads.count == capacity) {
            capacity = 2 * capacity + 1;
            probe_thread_t *grown = reallocarray(threads.items, capacity, sizeof *grown);
            if (!grown)
                break;
            threads.items = grown;
        }
        threads.items[threads.count++] = read_thread(pid, strtol(entry->d_name, NULL, 10), find_runnable);
    }
    closedir(folder);
    if (threads.count)
        qsort(threads.items, threads.count, sizeof *threads.items, by_id);
    return threads;
}

const probe_thread_t *probe_threads_find(const probe_threads_t *threads, pid_t id)
{
    return threads->count ? bsearch(&(probe_thread_t){.id = id}, threads->items, threads->count,
                                    sizeof(probe_thread_t), by_id)
                          : NULL;
}
