// SPDX-License-Identifier: GPL-2.0-or-later
#include "probe/quota.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "probe/text.h"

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

static bool has_cpu(char *controllers)
{
    for (const char *name; (name = strsep(&controllers, ","));)
        if (!strcmp(name, "cpu"))
            return true;
    return false;
}

double probe_cpu_quota(const char *root)
{
    char text[8192], *lines = text;
    double least = INFINITY;
    probe_read(text, sizeof text, "%s/proc/self/cgroup", root);
    for (char *group; (group = strsep(&lines, "\n"));) {
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        bool v2 = group && !*controllers;
        if (!group || !(v2 || has_cpu(controllers)))
            continue;
        // Any ancestor can hold the limit, and a container may see its own group as the top.
        least = fmin(least, quota_of(root, group, v2));
        for (char *slash; (slash = strrchr(group, '/'));) {
            *slash = '\0';
            least = fmin(least, quota_of(root, group, v2));
        }
    }
    return least;
}
