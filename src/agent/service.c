// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/service.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "probe/text.h"

// What CoreSpecCount, CpuSpecList and MemSpecLimit set.
static const char *const LIMITS[] = {"cpuset.cpus", "cpuset.mems", "memory.max"};

bool service_leave(const char *root)
{
    // Only cgroup v2 has a line that starts so, and alone it is the first.
    char text[PATH_MAX], *own = text + strlen("0::");
    if (!probe_read(text, sizeof text, "%s/proc/self/cgroup", root) || strncmp(text, "0::/", 4) != 0)
        return true;
    own[strcspn(own, "\n")] = '\0';
    const char *last = strrchr(own, '/'), *unit = memrchr(own, '/', last - own);
    int suffix = strlen(".service");
    if (!unit || strcmp(last, "/slurmd") != 0 || last - unit <= suffix ||
        strncmp(last - suffix, ".service", suffix) != 0)
        return true;

    // For example, /system.slice/slurmd.service/slurmd gives /system.slice/dwm-agent.slurmd.
    char home[PATH_MAX];
    snprintf(home, sizeof home, "%s/sys/fs/cgroup%.*s/dwm-agent.%.*s", root, (int)(unit - own), own,
             (int)(last - unit - 1 - suffix), unit + 1);
    if (mkdir(home, 0755) != 0 && errno != EEXIST)
        return false;
    for (size_t i = 0; i < sizeof LIMITS / sizeof *LIMITS; i++) {
        char limit[4096];
        if (probe_read(limit, sizeof limit, "%s/sys/fs/cgroup%s/%s", root, own, LIMITS[i]))
            probe_write(home, LIMITS[i], limit);
    }
    return probe_write(home, "cgroup.procs", "0");
}
