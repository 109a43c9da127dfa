// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/owner.h"

#include <math.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "probe/quota.h"
#include "probe/text.h"
#include "share/priority.h"

#define LIFTER DWM_LIBEXECDIR "/dwm-lift"

static const double LOOK_S = 0.25, JOBLESS_LOOK_S = 1, MAX_LOOK_S = 4;
// A look takes about 3 microseconds for each process, so this keeps the looks under 1% of a core.
static const double PROCESSES_PER_S = 3000;

void owner_init(owner_watch_t *watch, bool is_shared, unsigned cpus)
{
    groups_lift("");
    *watch = (owner_watch_t){.cpus = cpus, .lifter = -1, .load = is_shared ? probe_load_create() : NULL};
    watch->next_s = watch->load ? 0 : INFINITY;
    // Jobs inherit slurmd's affinity, unless Slurm gives them a cpuset.
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        watch->cpus = fmin(cpus, fmax(CPU_COUNT(&allowed), probe_jobs_cpus("")));
    watch->capacity = fmin(watch->cpus, probe_cpu_quota(""));
}

static double meminfo(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? strtod(found + strlen(key), NULL) : NAN;
}

static double free_memory(void)
{
    char text[256];
    probe_read(text, sizeof text, "/proc/meminfo");
    return meminfo(text, "MemAvailable:") / meminfo(text, "MemTotal:");
}

static int start_lifter(pid_t *pid)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    if (posix_spawn(pid, LIFTER, &actions, NULL, (char *[]){"dwm-lift", NULL}, environ) != 0) {
        close(ends[0]);
        ends[0] = -1;
    }
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    return ends[0];
}

// No throttle is set unless something will lift it.
static bool has_lifter(owner_watch_t *watch)
{
    if (send(watch->lifter, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1)
        return true;
    if (watch->lifter >= 0) {
        close(watch->lifter);
        waitpid(watch->lifter_pid, NULL, WNOHANG);
    }
    return (watch->lifter = start_lifter(&watch->lifter_pid)) >= 0;
}

static void throttle(owner_watch_t *watch, bool has_job, double now_s)
{
    const judge_t *judge = &watch->judge;
    bool wanted = has_job && judge->jobs_share < 1, guarded = wanted && has_lifter(watch);
    if (watch->throttles && !guarded)
        groups_lift("");
    watch->throttles = guarded;
    bool held = guarded && groups_throttle("", judge->jobs_share * watch->capacity, judge->is_busy,
                                           &watch->usage, now_s);
    if (wanted && !held && !watch->has_complained) {
        syslog(LOG_ERR, "cannot throttle this node's jobs for its owner: %s: %m",
               guarded ? "their cgroups need the cpu controller" : LIFTER);
        watch->has_complained = true;
    }
}

// Slurm starts a user's --task-epilog, and adopts logins, with no word to its plugins.
static void catch_stray(pid_t pid)
{
    char path[32];
    struct stat process;
    snprintf(path, sizeof path, "/proc/%d", pid);
    if ((sched_getscheduler(pid) & ~SCHED_RESET_ON_FORK) == SCHED_IDLE || stat(path, &process) != 0 ||
        process.st_uid == 0)
        return;
    priority_lower(pid);
    groups_admit("", pid);
}

void owner_look(owner_watch_t *watch, double now_s)
{
    probe_look_t look = probe_load_look(watch->load, now_s);
    judge_look(&watch->judge, look.occupied, look.foreground, watch->cpus, free_memory(),
               watch->looked_s ? now_s - watch->looked_s : 0);
    if (look.has_job)
        probe_load_each_job_process(watch->load, catch_stray);
    throttle(watch, look.has_job, now_s);
    watch->looked_s = now_s;
    // A busy owner must not meet a new job unthrottled.
    bool is_close = look.has_job || watch->judge.jobs_share < 1;
    watch->next_s =
        now_s + fmin(fmax(is_close ? LOOK_S : JOBLESS_LOOK_S, look.processes / PROCESSES_PER_S), MAX_LOOK_S);
}
