// SPDX-License-Identifier: GPL-2.0-or-later
#include "meter/cgroup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probe/process.h"
#include "probe/text.h"

// Cuts off what tells the step's tasks apart. On v2 slurmstepd is in step_N/slurm, and they are in
// step_N/user.
static bool cut_to_step(char *line)
{
    char *step = strstr(line, "/step_");
    if (!step || !probe_cgroups_name_a_job(line))
        return false;
    char *end = strchrnul(step + 1, '/');
    end[strncmp(end, "/user", 5) ? 0 : 5] = '\0';
    return true;
}

cgroup_t cgroup_of_step(const char *cgroups)
{
    cgroup_t cgroup = {0};
    for (size_t length; (length = strcspn(cgroups += strspn(cgroups, "\n"), "\n")); cgroups += length) {
        char line[sizeof cgroup.mark];
        snprintf(line, sizeof line, "%.*s", (int)length, cgroups);
        if (!cut_to_step(line))
            continue;
        memcpy(cgroup.mark, line, sizeof line);
        const char *path = strchr(line, '/');
        if (!strncmp(line, "0::", 3))
            snprintf(cgroup.cpu_file, sizeof cgroup.cpu_file, "/sys/fs/cgroup%s/cpu.stat", path);
        else if (memmem(line, path - line, "cpuacct", 7))
            snprintf(cgroup.cpu_file, sizeof cgroup.cpu_file, "/sys/fs/cgroup/cpuacct%s/cpuacct.usage", path);
    }
    return cgroup;
}

bool cgroup_has(const cgroup_t *cgroup, pid_t pid)
{
    char cgroups[4096];
    if (!*cgroup->mark || !probe_read(cgroups, sizeof cgroups, "/proc/%d/cgroup", pid))
        return false;
    const char *found = strstr(cgroups, cgroup->mark);
    return found && strchr("/\n", found[strlen(cgroup->mark)]);
}

double cgroup_cpu_s(const cgroup_t *cgroup)
{
    static const char V2_KEY[] = "usage_usec";
    char text[64];
    if (!*cgroup->cpu_file || !probe_read(text, sizeof text, "%s", cgroup->cpu_file))
        return 0;
    if (!strncmp(text, V2_KEY, strlen(V2_KEY)))
        return strtod(text + strlen(V2_KEY), NULL) * 1e-6;
    return strtod(text, NULL) * 1e-9;
}
