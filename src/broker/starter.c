// SPDX-License-Identifier: GPL-2.0-or-later
#include "broker/starter.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/process.h"
#include "mpiwait/profiler.h"

// The kernel tells when a cgroup is empty, but not when one process is left.
static const double RECHECK_S = 0.2;

static struct {
    watch_t *exit, *recheck;
    void (*on_end)(void *owner);
    void *owner;
} watch;

static bool find_tasks_cgroup(const char *root, char path[PATH_MAX])
{
    char line[PATH_MAX];
    snprintf(path, PATH_MAX, "%s/proc/self/cgroup", root);
    FILE *in = fopen(path, "re");
    if (!in)
        return false;
    bool found = false;
    while (!found && fgets(line, sizeof line, in))
        found = strncmp(line, "0::/", 4) == 0 && strncmp(strrchr(line, '/'), "/task_", 6) == 0;
    fclose(in);
    return found && snprintf(path, PATH_MAX, "%s/sys/fs/cgroup%.*s/cgroup.procs", root,
                             (int)strcspn(line + 3, "\n"), line + 3) < PATH_MAX;
}

// The profiler may be born in that cgroup too, and it waits for the broker.
static bool is_ours(pid_t pid)
{
    process_t process;
    return pid == getpid() || (process_read(pid, &process) && strcmp(process.name, PROFILER_NAME) == 0);
}

bool starter_has_children(const char *root)
{
    char path[PATH_MAX], line[32];
    FILE *in = find_tasks_cgroup(root, path) ? fopen(path, "re") : NULL;
    if (!in)
        return false;
    bool found = false;
    while (!found && fgets(line, sizeof line, in))
        found = !is_ours((pid_t)strtol(line, NULL, 10));
    fclose(in);
    return found;
}

static void check_children(void *unused)
{
    if (starter_has_children(""))
        watch_after(watch.recheck, RECHECK_S);
    else
        watch.on_end(watch.owner);
}

// slurmstepd gets time to speak first, since it also tells what the task has used.
static void on_process_end(void *unused)
{
    watch_stop(watch.exit);
    watch_after(watch.recheck, RECHECK_S);
}

void starter_watch(reactor_t *reactor, pid_t pid, void (*on_end)(void *owner), void *owner)
{
    watch.on_end = on_end;
    watch.owner = owner;
    watch.recheck = watch_timer(reactor, check_children, NULL);
    int process = process_open(pid);
    if (process >= 0) {
        watch.exit = watch_input(reactor, process, on_process_end, NULL);
        watch_start(watch.exit);
    } else if (errno == ESRCH) {
        watch_after(watch.recheck, RECHECK_S);
    }
}

void starter_forget(void)
{
    if (watch.exit)
        watch_stop(watch.exit);
    if (watch.recheck)
        watch_stop(watch.recheck);
}
