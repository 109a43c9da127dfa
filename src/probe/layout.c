// SPDX-License-Identifier: GPL-2.0-or-later
#include "probe/layout.h"

#include <math.h>
#include <stdlib.h>

#include "probe/kernels.h"
#include "probe/quota.h"

#define MIB (1024.0 * 1024)
// The buffers are this many times the caches, but never a burden on the node's memory.
static const double CACHE_MULTIPLE = 3, MIN_BUFFER_BYTES = 8 * MIB, MAX_BUFFER_BYTES = 256 * MIB;
static const double MAX_MEMORY_SHARE = 0.125;
// Of a cgroup's memory limit. The rest is for slurmd, which shares it.
static const double MAX_LIMIT_SHARE = 0.5;

static double last_cache_bytes(hwloc_topology_t topology)
{
    for (hwloc_obj_type_t type = HWLOC_OBJ_L5CACHE; type >= HWLOC_OBJ_L1CACHE; type--) {
        double bytes = 0;
        for (hwloc_obj_t cache = NULL; (cache = hwloc_get_next_obj_by_type(topology, type, cache));)
            bytes += cache->attr->cache.size;
        if (bytes > 0)
            return bytes;
    }
    return 0;
}

static void describe(hwloc_topology_t topology, double quota, probe_layout_t *layout)
{
    hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
    const char *model = package ? hwloc_obj_get_info_by_name(package, "CPUModel") : NULL;
    snprintf(layout->fingerprint, sizeof layout->fingerprint,
             "%.100s; %s; %u cores, %u threads, %d kinds, %d NUMA; %.0f MiB cache, %.0f GiB; quota %.3g",
             model ? model : "unknown", probe_vector_name(), layout->core_count, layout->cpus,
             hwloc_cpukinds_get_nr(topology, 0), hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE),
             last_cache_bytes(topology) / MIB, hwloc_get_root_obj(topology)->total_memory / MIB / 1024,
             quota);
}

bool probe_layout_of(hwloc_topology_t topology, double quota, probe_layout_t *layout)
{
    int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
    unsigned cores = hwloc_get_nbobjs_by_depth(topology, depth);
    *layout = (probe_layout_t){
        .core_count = fmin(cores, ceil(quota)),
        .cpus = fmin(hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU), ceil(quota)),
        .pinned = quota >= cores,
    };
    layout->cores = calloc(layout->core_count, sizeof *layout->cores);
    if (!layout->cores)
        return false;
    for (unsigned i = 0; i < layout->core_count; i++) {
        hwloc_obj_t core = hwloc_get_obj_by_depth(topology, depth, i);
        int kind = layout->pinned ? hwloc_cpukinds_get_by_cpuset(topology, core->cpuset, 0) : 0;
        layout->cores[i] = (probe_core_t){hwloc_bitmap_first(core->cpuset), kind < 0 ? 0 : kind};
    }
    double bytes = CACHE_MULTIPLE * last_cache_bytes(topology) / layout->core_count;
    bytes = fmin(bytes, MAX_MEMORY_SHARE * hwloc_get_root_obj(topology)->total_memory / layout->core_count);
    layout->buffer_bytes = ceil(fmin(fmax(bytes, MIN_BUFFER_BYTES), MAX_BUFFER_BYTES) / MIB) * MIB;
    describe(topology, quota, layout);
    return true;
}

static void heed_slurms_cgroups(probe_layout_t *layout, double quota)
{
    double most_mib = floor(MAX_LIMIT_SHARE * probe_memory_limit_bytes("") / layout->core_count / MIB);
    layout->buffer_bytes = fmin(layout->buffer_bytes, fmax(most_mib, 1) * MIB);
    layout->cpus = fmax(layout->cpus, fmin(probe_jobs_cpus(""), ceil(quota)));
}

bool probe_layout_here(probe_layout_t *layout)
{
    // The plugins for devices load graphics and network libraries, which a benchmark of cores can do without.
    setenv("HWLOC_PLUGINS_PATH", "", 0);
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return false;
    double quota = probe_cpu_quota("");
    bool done = hwloc_topology_load(topology) == 0 && probe_layout_of(topology, quota, layout);
    if (done)
        heed_slurms_cgroups(layout, quota);
    hwloc_topology_destroy(topology);
    return done;
}

void probe_layout_free(probe_layout_t *layout)
{
    free(layout->cores);
    layout->cores = NULL;
}
