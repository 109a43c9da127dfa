// SPDX-License-Identifier: GPL-2.0-or-later
#include "broker/node/starter.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "broker/broker.h"

// The kernel tells when a cgroup is empty, but not when one process is left.
static const double RECHECK_S = 0.2;

static struct {
    struct event *exit, *recheck;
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

bool starter_has_children(const char *root)
{
    char path[PATH_MAX], line[32];
    FILE *in = find_tasks_cgroup(root, path) ? fopen(path, "re") : NULL;
    if (!in)
        return false;
    bool found = false;
    while (!found && fgets(line, sizeof line, in))
        found = strtol(line, NULL, 10) != getpid();
    fclose(in);
    return found;
}

static void check_children(int fd, short what, void *unused)
{
    if (starter_has_children(""))
        broker_after(watch.recheck, RECHECK_S);
    else
        watch.on_end(watch.owner);
}

static int open_process(pid_t pid)
{
#ifdef SYS_pidfd_open
    return syscall(SYS_pidfd_open, pid, 0);
#else
    errno = ENOSYS;
    return -1;
#endif
}

void starter_watch(struct event_base *base, pid_t pid, void (*on_end)(void *owner), void *owner)
{
    watch.on_end = on_end;
    watch.owner = owner;
    watch.recheck = broker_need(evtimer_new(base, check_children, NULL));
    int process = open_process(pid);
    if (process >= 0) {
        watch.exit = broker_need(event_new(base, process, EV_READ, check_children, NULL));
        event_add(watch.exit, NULL);
    } else if (errno == ESRCH) {
        broker_after(watch.recheck, 0);
    }
}

void starter_forget(void)
{
    if (watch.exit)
        event_del(watch.exit);
    if (watch.recheck)
        event_del(watch.recheck);
}
