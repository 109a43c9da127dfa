// SPDX-License-Identifier: GPL-2.0-or-later
#include "probe/quota.h"

#include <glob.h>
#include <hwloc.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probe/text.h"

// What one cgroup allows; INFINITY if it sets no limit.
typedef double limit_of_t(const char *root, const char *group, bool v2);

static double quota_of(const char *root, const char *group, bool v2)
{
    char text[128];
    size_t length =
        v2 ? probe_read(text, sizeof text, "%s/sys/fs/cgroup%s/cpu.max", root, group)
           : probe_read(text, sizeof text / 2, "%s/sys/fs/cgroup/cpu%s/cpu.cfs_quota_us", root, group);
    if (!v2)
        probe_read(text + length, sizeof text / 2, "%s/sys/fs/cgroup/cpu%s/cpu.cfs_period_us", root, group);
    char *rest;
    double quota = strtod(text, &rest), period = strtod(rest, NULL);
    return quota > 0 && period > 0 ? quota / period : INFINITY;
}

static double memory_of(const char *root, const char *group, bool v2)
{
    char text[32];
    probe_read(text, sizeof text, "%s/sys/fs/cgroup%s%s/memory.%s", root, v2 ? "" : "/memory", group,
               v2 ? "max" : "limit_in_bytes");
    double bytes = strtod(text, NULL);
    return bytes > 0 ? bytes : INFINITY;
}

// The number after `key` at the start of a line; NAN if there is none.
static double value_of(const char *text, const char *key)
{
    for (const char *line = text; line; line = strchr(line, '\n'), line += line != NULL)
        if (strncmp(line, key, strlen(key)) == 0)
            return strtod(line + strlen(key), NULL);
    return NAN;
}

// The kernel drops idle file pages before it kills anything.
static double free_memory_of(const char *root, const char *group, bool v2)
{
    char text[8192];
    const char *folder = v2 ? "" : "/memory";
    probe_read(text, sizeof text, "%s/sys/fs/cgroup%s%s/memory.%s", root, folder, group,
               v2 ? "current" : "usage_in_bytes");
    double used_bytes = strtod(text, NULL);
    probe_read(text, sizeof text, "%s/sys/fs/cgroup%s%s/memory.stat", root, folder, group);
    double idle_bytes = fmax(value_of(text, v2 ? "inactive_file " : "total_inactive_file "), 0);
    return memory_of(root, group, v2) - used_bytes + idle_bytes;
}

static bool has_controller(char *controllers, const char *wanted)
{
    for (const char *name; (name = strsep(&controllers, ","));)
        if (!strcmp(name, wanted))
            return true;
    return false;
}

static double least_limit(const char *root, const char *controller, limit_of_t *limit_of)
{
    char text[8192], *lines = text;
    double least = INFINITY;
    probe_read(text, sizeof text, "%s/proc/self/cgroup", root);
    for (char *group; (group = strsep(&lines, "\n"));) {
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        bool v2 = group && !*controllers;
        if (!group || !(v2 || has_controller(controllers, controller)))
            continue;
        // Any ancestor can hold the limit, and a container may see its own group as the top.
        least = fmin(least, limit_of(root, group, v2));
        for (char *slash; (slash = strrchr(group, '/'));) {
            *slash = '\0';
            least = fmin(least, limit_of(root, group, v2));
        }
    }
    return least;
}

double probe_cpu_quota(const char *root)
{
    return least_limit(root, "cpu", quota_of);
}

double probe_memory_limit_bytes(const char *root)
{
    return least_limit(root, "memory", memory_of);
}

double probe_free_memory_bytes(const char *root)
{
    char text[512];
    probe_read(text, sizeof text, "%s/proc/meminfo", root);
    return fmin(1024 * value_of(text, "MemAvailable:"), least_limit(root, "memory", free_memory_of));
}

unsigned probe_jobs_cpus(const char *root)
{
    char pattern[PATH_MAX], list[4096] = "";
    snprintf(
        pattern, sizeof pattern,
        "%s/sys/fs/cgroup/{*/*slurmstepd*.scope/cpuset.cpus.effective,cpuset/slurm*/cpuset.effective_cpus}",
        root);
    glob_t found = {0};
    if (glob(pattern, GLOB_BRACE, NULL, &found) == 0)
        probe_read(list, sizeof list, "%s", found.gl_pathv[0]);
    globfree(&found);
    list[strcspn(list, "\n")] = '\0';
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    int count = cpus && hwloc_bitmap_list_sscanf(cpus, list) == 0 ? hwloc_bitmap_weight(cpus) : 0;
    hwloc_bitmap_free(cpus);
    return count > 0 ? count : 0;
}
