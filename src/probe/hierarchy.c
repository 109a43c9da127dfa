// SPDX-License-Identifier: GPL-2.0-or-later
#include "probe/hierarchy.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe/text.h"

static const double V1_DEFAULT_WEIGHT = 1024, V2_DEFAULT_WEIGHT = 100;

// FNV-1a.
static uint64_t hash(const char *text)
{
    uint64_t value = UINT64_C(14695981039346656037);
    for (; *text; text++)
        value = (value ^ (unsigned char)*text) * UINT64_C(1099511628211);
    return value;
}

// Returns CONTENTION_TOP if there is no such group.
static unsigned find(const hierarchy_t *hierarchy, const char *name)
{
    uint64_t wanted = hash(name);
    unsigned group = hierarchy->model->group_count - 1;
    while (group != CONTENTION_TOP && hierarchy->names[group] != wanted)
        group--;
    return group;
}

static unsigned add(hierarchy_t *hierarchy, const char *name, contention_group_t settings)
{
    unsigned group = contention_add_group(hierarchy->model, settings);
    if (group != settings.parent)
        hierarchy->names[group] = hash(name);
    return group;
}

static const char *mount_point(const hierarchy_t *hierarchy)
{
    return hierarchy->is_v2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
}

// Returns the first number of a cgroup's file, or 0, and stores the second if that is wanted.
static double setting(const hierarchy_t *hierarchy, const char *path, const char *file, double *second)
{
    char text[64], *rest;
    probe_read(text, sizeof text, "%s%s%s/%s", hierarchy->root, mount_point(hierarchy), path, file);
    double first = strtod(text, &rest);
    if (second)
        *second = strtod(rest, NULL);
    return first;
}

static double quota_of(const hierarchy_t *hierarchy, const char *path)
{
    double period_us,
        quota_us = setting(hierarchy, path, hierarchy->is_v2 ? "cpu.max" : "cpu.cfs_quota_us", &period_us);
    if (quota_us > 0 && !hierarchy->is_v2)
        period_us = setting(hierarchy, path, "cpu.cfs_period_us", NULL);
    return quota_us > 0 && period_us > 0 ? quota_us / period_us : INFINITY;
}

// 0 if the cpu controller does not reach this cgroup.
static double weight_of(const hierarchy_t *hierarchy, const char *path)
{
    if (setting(hierarchy, path, "cpu.idle", NULL) > 0)
        return CONTENTION_IDLE_WEIGHT;
    return hierarchy->is_v2 ? setting(hierarchy, path, "cpu.weight", NULL) / V2_DEFAULT_WEIGHT
                            : setting(hierarchy, path, "cpu.shares", NULL) / V1_DEFAULT_WEIGHT;
}

// The scheduler knows only the part of a path that the cpu controller reaches.
static unsigned group_at(hierarchy_t *hierarchy, const char *path)
{
    unsigned group = hierarchy->root_group;
    char prefix[PATH_MAX];
    for (size_t end = 0; path[end] == '/' && path[end + 1];) {
        end += 1 + strcspn(path + end + 1, "/");
        snprintf(prefix, sizeof prefix, "%.*s", (int)end, path);
        unsigned child = find(hierarchy, prefix);
        if (child == CONTENTION_TOP) {
            double weight = weight_of(hierarchy, prefix);
            if (!(weight > 0))
                break;
            child = add(hierarchy, prefix, (contention_group_t){group, weight, quota_of(hierarchy, prefix)});
        }
        if (child == group)
            break;
        group = child;
    }
    return group;
}

static unsigned cgroup_of(hierarchy_t *hierarchy, const char *process)
{
    char text[8192], *lines = text, controllers[128];
    probe_read(text, sizeof text, "%s/proc/%s/cgroup", hierarchy->root, process);
    for (char *line; (line = strsep(&lines, "\n")) && strsep(&line, ":") && line;) {
        snprintf(controllers, sizeof controllers, ",%s,", strsep(&line, ":"));
        if (line && strstr(controllers, hierarchy->is_v2 ? ",," : ",cpu,"))
            return group_at(hierarchy, line);
    }
    return hierarchy->root_group;
}

// Where Slurm makes no cgroups, jobs stay in slurmd's, for which this process's own stands.
static unsigned cgroup_of_jobs(hierarchy_t *hierarchy)
{
    char pattern[PATH_MAX];
    int top = snprintf(pattern, sizeof pattern, "%s%s", hierarchy->root, mount_point(hierarchy));
    snprintf(pattern + top, sizeof pattern - top, hierarchy->is_v2 ? "/*/*slurmstepd*.scope" : "/slurm*");
    glob_t found = {0};
    unsigned group = glob(pattern, GLOB_ONLYDIR, NULL, &found) == 0
                         ? group_at(hierarchy, found.gl_pathv[0] + top)
                         : cgroup_of(hierarchy, "self");
    globfree(&found);
    return group;
}

static bool has_file(const hierarchy_t *hierarchy, const char *file)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s/%s", hierarchy->root, mount_point(hierarchy), file);
    return access(path, F_OK) == 0;
}

// Autogroups act only in the machine's root cgroup, and the top that a container sees is not that.
static bool has_autogroups(const hierarchy_t *hierarchy)
{
    char enabled[2];
    bool is_true_root = hierarchy->is_v2
                            ? !has_file(hierarchy, "cgroup.type")
                            : has_file(hierarchy, "release_agent") || !has_file(hierarchy, "tasks");
    return is_true_root &&
           probe_read(enabled, sizeof enabled, "%s/proc/sys/kernel/sched_autogroup_enabled",
                      hierarchy->root) &&
           *enabled == '1';
}

void hierarchy_open(hierarchy_t *hierarchy, const char *root, contention_t *model)
{
    *hierarchy = (hierarchy_t){.root = root, .model = model, .is_v2 = true};
    hierarchy->is_v2 = has_file(hierarchy, "cgroup.controllers");
    hierarchy->has_autogroups = has_autogroups(hierarchy);
    hierarchy->root_group =
        add(hierarchy, "/", (contention_group_t){CONTENTION_TOP, 1, quota_of(hierarchy, "")});
    model->job_group = cgroup_of_jobs(hierarchy);
    // Each step has a session, and so an autogroup, of its own.
    if (model->job_group == hierarchy->root_group && hierarchy->has_autogroups)
        model->job_group = add(hierarchy, "step", (contention_group_t){hierarchy->root_group, 1, INFINITY});
}

unsigned hierarchy_group_of(hierarchy_t *hierarchy, pid_t pid)
{
    char text[64];
    snprintf(text, sizeof text, "%d", pid);
    unsigned group = cgroup_of(hierarchy, text);
    if (group != hierarchy->root_group || !hierarchy->has_autogroups)
        return group;
    // Such as "/autogroup-25 nice 0". Without its slash, the name is no cgroup's.
    probe_read(text, sizeof text, "%s/proc/%d/autogroup", hierarchy->root, pid);
    const char *nice = strstr(text, " nice "), *name = text + 1;
    if (!nice)
        return group;
    unsigned known = find(hierarchy, name);
    double weight = contention_weight_of_nice(strtol(nice + strlen(" nice "), NULL, 10));
    return known != CONTENTION_TOP ? known
                                   : add(hierarchy, name, (contention_group_t){group, weight, INFINITY});
}
