// SPDX-License-Identifier: MIT
#include "common/process.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAX_DEPTH = 64 // each level keeps two files open
};

typedef bool test_f(pid_t pid, const void *argument);

bool process_read(pid_t pid, process_t *process)
{
    char path[32], line[256];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    FILE *status = fopen(path, "re");
    if (!status)
        return false;
    *process = (process_t){0};
    while (fgets(line, sizeof line, status)) {
        char *value = line + strcspn(line, "\t");
        if (!strncmp(line, "Name:", 5))
            sscanf(value, " %15[^\n]", process->name);
        else if (!strncmp(line, "State:", 6))
            process->state = value[1];
        else if (!strncmp(line, "PPid:", 5))
            process->parent = strtol(value, NULL, 10);
        else if (!strncmp(line, "SigIgn:", 7) || !strncmp(line, "SigCgt:", 7))
            process->handled |= strtoull(value, NULL, 16);
    }
    fclose(status);
    return process->state;
}

bool process_lives(pid_t pid)
{
    process_t process;
    return process_read(pid, &process) && process.state != 'Z' && process.state != 'X';
}

static bool any_thread(pid_t pid, test_f *test, const void *argument)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    if (!threads)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(threads));)
        found = *entry->d_name != '.' && test(strtol(entry->d_name, NULL, 10), argument);
    closedir(threads);
    return found;
}

static bool any_child(pid_t thread, test_f *test, const void *argument)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", thread, thread);
    FILE *children = fopen(path, "re");
    if (!children)
        return false;
    bool found = false;
    for (char child[16]; !found && fscanf(children, "%15s", child) == 1;)
        found = test(strtol(child, NULL, 10), argument);
    fclose(children);
    return found;
}

typedef struct {
    void (*visit)(void *visitor, pid_t child);
    void *visitor;
} visit_t;

static bool visit_child(pid_t child, const void *argument)
{
    const visit_t *visit = argument;
    visit->visit(visit->visitor, child);
    return false;
}

static bool visit_thread(pid_t thread, const void *visit)
{
    return any_child(thread, visit_child, visit);
}

void process_visit_children(pid_t pid, void (*visit)(void *visitor, pid_t child), void *visitor)
{
    any_thread(pid, visit_thread, &(visit_t){visit, visitor});
}

int process_open(pid_t pid)
{
#ifdef SYS_pidfd_open
    return syscall(SYS_pidfd_open, pid, 0);
#else
    errno = ENOSYS;
    return -1;
#endif
}

static bool thread_is_in(pid_t thread, const void *states)
{
    process_t process;
    return process_read(thread, &process) && strchr(states, process.state);
}

bool process_is_in(pid_t pid, const char *states)
{
    return any_thread(pid, thread_is_in, states);
}

static test_f tree_computes;

static bool thread_or_its_children_compute(pid_t thread, const void *depth)
{
    return thread_is_in(thread, "R") || any_child(thread, tree_computes, &(int){*(const int *)depth + 1});
}

static bool tree_computes(pid_t pid, const void *depth)
{
    return *(const int *)depth < MAX_DEPTH && any_thread(pid, thread_or_its_children_compute, depth);
}

bool process_tree_computes(pid_t pid)
{
    return tree_computes(pid, &(int){0});
}

typedef struct {
    int signal;
    bool (*is_shell)(const char *program);
} signalled_t;

static bool outlived(pid_t pid, const void *argument)
{
    const signalled_t *signalled = argument;
    process_t process;
    if (!process_read(pid, &process) || process.state == 'Z' ||
        !(process.handled >> (signalled->signal - 1) & 1))
        return false;
    char link[32], program[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    // One that is exiting has no program any more.
    if (readlink(link, program, sizeof program - 1) < 0)
        return errno == EACCES;
    return !signalled->is_shell(program) || any_child(pid, outlived, signalled);
}

bool process_outlived(pid_t pid, int signal, bool (*is_shell)(const char *program))
{
    return outlived(pid, &(signalled_t){signal, is_shell});
}

bool process_limit_is_fatal(int resource)
{
    return resource == RLIMIT_CPU || resource == RLIMIT_AS || resource == RLIMIT_DATA ||
           resource == RLIMIT_FSIZE;
}

void process_lift_limits(void)
{
    struct rlimit limit;
    for (int resource = 0; resource < RLIM_NLIMITS; resource++)
        if (process_limit_is_fatal(resource) && getrlimit(resource, &limit) == 0)
            setrlimit(resource, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}
