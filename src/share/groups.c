// SPDX-License-Identifier: GPL-2.0-or-later
#include "share/groups.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probe/text.h"
#include "wire/score.h"

#define OWN_GROUP "dwm-jobs"
// Nobody else would choose this period, so it marks a quota as DWM's.
#define PERIOD_US "100003"

static const double PERIOD_S = 0.1, LEAST_QUOTA_S = 0.001;
// Of an equal part. The groups under this can together exceed the limit by that share.
static const double LIGHT_SHARE = 0.2;

typedef struct {
    bool is_v2;
    char top[PATH_MAX / 2], own[PATH_MAX];
} hierarchy_t;

static hierarchy_t hierarchy_of(const char *root)
{
    char text[2];
    hierarchy_t cpu = {.is_v2 = probe_read(text, sizeof text, "%s/sys/fs/cgroup/cgroup.controllers", root)};
    snprintf(cpu.top, sizeof cpu.top, "%s/sys/fs/cgroup%s", root, cpu.is_v2 ? "" : "/cpu");
    snprintf(cpu.own, sizeof cpu.own, "%s/" OWN_GROUP, cpu.top);
    return cpu;
}

// Before Linux 5.15 there is no cpu.idle, and the least weight must do.
static bool weigh_own_group(const hierarchy_t *cpu, bool needs_floor)
{
    if (probe_write(cpu->own, "cpu.idle", needs_floor ? "0" : "1") && !needs_floor)
        return true;
    char weight[16];
    snprintf(weight, sizeof weight, "%.0f",
             ceil((cpu->is_v2 ? 100 : 1024) * (needs_floor ? WIRE_JOBS_FLOOR : 0.002)));
    return probe_write(cpu->own, cpu->is_v2 ? "cpu.weight" : "cpu.shares", weight);
}

static bool is_in_slurms_group(const char *root, const hierarchy_t *cpu, pid_t task)
{
    char text[8192], *lines = text, controllers[128];
    probe_read(text, sizeof text, "%s/proc/%d/cgroup", root, task);
    for (char *line; (line = strsep(&lines, "\n")) && strsep(&line, ":") && line;) {
        snprintf(controllers, sizeof controllers, ",%s,", strsep(&line, ":"));
        if (line && strstr(controllers, cpu->is_v2 ? ",," : ",cpu,"))
            return strstr(line, "/step_");
    }
    return false;
}

bool groups_admit(const char *root, pid_t task)
{
    hierarchy_t cpu = hierarchy_of(root);
    if (is_in_slurms_group(root, &cpu, task))
        return true;
    if (mkdir(cpu.own, 0755) != 0 && errno != EEXIST)
        return false;
    // While it is throttled, the weight is the agent's to set.
    char text[32];
    probe_read(text, sizeof text, "%s/%s", cpu.own, cpu.is_v2 ? "cpu.max" : "cpu.cfs_period_us");
    if (!strstr(text, PERIOD_US) && !weigh_own_group(&cpu, false))
        return false;
    snprintf(text, sizeof text, "%d", task);
    return probe_write(cpu.own, "cgroup.procs", text);
}

static void list_groups(const hierarchy_t *cpu, glob_t *found)
{
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/%s", cpu->top,
             cpu->is_v2 ? "*/*slurmstepd*.scope/*/step_*/user" : "slurm*/uid_*/job_*/step_*");
    glob(pattern, GLOB_ONLYDIR | GLOB_NOSORT, NULL, found);
    glob(cpu->own, GLOB_ONLYDIR | GLOB_APPEND, NULL, found);
}

// NAN where nothing accounts for the group.
static double used_s(const hierarchy_t *cpu, const char *group)
{
    char text[64];
    if (!probe_read(text, sizeof text, "%s/%s", group, cpu->is_v2 ? "cpu.stat" : "cpuacct.usage"))
        return NAN;
    return cpu->is_v2 ? 1e-6 * strtod(text + strcspn(text, " "), NULL) : 1e-9 * strtod(text, NULL);
}

// Most of a job's steps sleep, and need no part of its CPUs. A group that is new may be about to work.
static size_t count_working(const hierarchy_t *cpu, const glob_t *found, double cpus, groups_usage_t *usage,
                            double now_s)
{
    groups_usage_t next = {.at_s = now_s};
    size_t working = 0;
    for (size_t i = 0; i < found->gl_pathc; i++) {
        const char *group = found->gl_pathv[i];
        char text[2];
        struct stat folder;
        if (stat(group, &folder) != 0 ||
            (!strcmp(group, cpu->own) && !probe_read(text, sizeof text, "%s/cgroup.procs", group)))
            continue;
        double now_used_s = used_s(cpu, group), rate = NAN;
        for (size_t k = 0; k < usage->count; k++)
            if (usage->each[k].inode == folder.st_ino)
                rate = (now_used_s - usage->each[k].used_s) / (now_s - usage->at_s);
        working += !(rate < LIGHT_SHARE * cpus / found->gl_pathc);
        if (next.count < GROUPS_REMEMBERED) {
            next.each[next.count].inode = folder.st_ino;
            next.each[next.count++].used_s = now_used_s;
        }
    }
    *usage = next;
    return working;
}

static bool set_quota(const hierarchy_t *cpu, const char *group, double cpus)
{
    char quota[64];
    snprintf(quota, sizeof quota, cpu->is_v2 ? "%.0f " PERIOD_US : "%.0f",
             floor(1e6 * fmax(cpus * PERIOD_S, LEAST_QUOTA_S)));
    return cpu->is_v2 ? probe_write(group, "cpu.max", quota)
                      : probe_write(group, "cpu.cfs_period_us", PERIOD_US) &&
                            probe_write(group, "cpu.cfs_quota_us", quota);
}

bool groups_throttle(const char *root, double cpus, bool needs_floor, groups_usage_t *usage, double now_s)
{
    hierarchy_t cpu = hierarchy_of(root);
    glob_t found = {0};
    list_groups(&cpu, &found);
    size_t working = count_working(&cpu, &found, cpus, usage, now_s);
    int error = 0;
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (!set_quota(&cpu, found.gl_pathv[i], cpus / fmax(working, 1)) &&
            access(found.gl_pathv[i], F_OK) == 0)
            error = errno;
    weigh_own_group(&cpu, needs_floor);
    globfree(&found);
    errno = error;
    return !error;
}

void groups_lift(const char *root)
{
    hierarchy_t cpu = hierarchy_of(root);
    glob_t found = {0};
    list_groups(&cpu, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *group = found.gl_pathv[i], *file = cpu.is_v2 ? "cpu.max" : "cpu.cfs_period_us";
        char text[64];
        probe_read(text, sizeof text, "%s/%s", group, file);
        if (strstr(text, PERIOD_US) && (cpu.is_v2 || probe_write(group, "cpu.cfs_quota_us", "-1")))
            probe_write(group, file, cpu.is_v2 ? "max 100000" : "100000");
    }
    weigh_own_group(&cpu, false);
    globfree(&found);
}
