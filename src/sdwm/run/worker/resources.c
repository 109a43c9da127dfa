// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/resources.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "libdwm/launcher.h"
#include "sdwm/run/start/srun.h"
#include "sdwm/run/worker/gpus.h"

typedef struct {
    cpu_set_t sets[EXECUTOR_MASK_BYTES / sizeof(cpu_set_t)];
} mask_t;

static bytes_t read_mask(mask_t *mask)
{
    size_t size = sched_getaffinity(0, sizeof *mask, mask->sets) == 0 ? sizeof *mask : 0;
    while (size > 0 && !((const uint8_t *)mask)[size - 1])
        size--;
    return (bytes_t){mask, size};
}

// The kernel cuts a wish for all CPUs down to those of the step's cgroup.
static bytes_t read_allowed_mask(mask_t *allowed, const mask_t *own)
{
    memset(allowed, 0xff, sizeof *allowed);
    sched_setaffinity(0, sizeof *allowed, allowed->sets);
    bytes_t mask = read_mask(allowed);
    sched_setaffinity(0, sizeof *own, own->sets);
    return mask;
}

static uint64_t limit_in(const char *path)
{
    char text[32] = "";
    FILE *file = fopen(path, "re");
    uint64_t bytes = file && fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    if (file)
        fclose(file);
    return bytes ? bytes : UINT64_MAX;
}

// Slurm sets this hard limit, which Linux ignores, to the step's memory on the node, whichever option has
// asked for that. A worker does likewise for a command. Without it, there is the machine's or the
// container's.
static uint64_t memory_bytes(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_RSS, &limit) == 0 && limit.rlim_max != RLIM_INFINITY && limit.rlim_max > 0)
        return limit.rlim_max;
    uint64_t all = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    uint64_t of_v2 = limit_in("/sys/fs/cgroup/memory.max");
    uint64_t of_v1 = limit_in("/sys/fs/cgroup/memory/memory.limit_in_bytes");
    return MIN(all, MIN(of_v2, of_v1));
}

// A run among the commands of another has only that command's CPUs.
static uint32_t cpus_on_node(bool is_local)
{
    if (!getenv("SLURM_JOB_ID"))
        return 0;
    bool is_nested = is_local && getenv(WIRE_COMMAND_ONLY_ENV);
    return launcher_number(is_nested ? "SLURM_TASKS_PER_NODE" : "SLURM_CPUS_ON_NODE");
}

const task_resources_t *resources_find(bool is_local)
{
    static mask_t own, allowed;
    static task_resources_t found;
    found = (task_resources_t){cpus_on_node(is_local), .memory_bytes = memory_bytes(), .gpus = gpus_names(),
                               .share = gpus_share()};
    found.allowed = found.mask = read_mask(&own);
    if (is_local)
        return &found;
    found.task_cpus = srun_cpus_per_task();
    found.needs_binding = getenv(SRUN_TASK_CPUS_ENV);
    const char *masks = getenv("SLURM_CPU_BIND_LIST");
    found.is_pinned = masks && *masks;
    if (found.is_pinned && found.mask.size > 0)
        found.allowed = read_allowed_mask(&allowed, &own);
    return &found;
}

// It fails only if the cgroup has lost all those CPUs, and the command then runs on those that it has.
void resources_bind(bytes_t mask)
{
    mask_t whole = {0};
    if (mask.size == 0)
        return;
    memcpy(&whole, mask.data, MIN(mask.size, sizeof whole));
    sched_setaffinity(0, sizeof whole, whole.sets);
}
