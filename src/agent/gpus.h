// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the figures of the node's GPUs up to date, with one child process at a time.
#ifndef DWM_AGENT_GPUS_H
#define DWM_AGENT_GPUS_H

#include <limits.h>
#include <time.h>

#include "conf/conf.h"
#include "probe/gpu.h"
#include "probe/load.h"

typedef struct {
    time_t at; // of the last good benchmark, or 0
    probe_rates_t rates;
    bool failed;
    double due_s, retry_s; // after a failure
    float last_load;
} gpus_record_t;

typedef struct {
    const conf_t *conf;
    const char *node;
    unsigned cpus;
    char path[PATH_MAX];
    probe_devices_t devices;
    gpus_record_t records[WIRE_MAX_GPUS];
    wire_gpus_t figures;
    bool has_news; // the figures have changed; the caller clears this
    probe_load_t *watch;
    probe_child_t child;
    int measured; // the device that the child benchmarks; -1 if it looks at the load
    double started_s, next_look_s, next_bench_s, wait_s;
    double next_s; // when gpus_advance has something to do
} gpus_t;

// `gpus` must be zeroed; most of it is not touched on a node without GPUs.
void gpus_init(gpus_t *gpus, const conf_t *conf, const char *node, unsigned cpus);
void gpus_stop(gpus_t *gpus);

// Call this at `next_s`, and with `readable` when a running child's output is.
void gpus_advance(gpus_t *gpus, bool readable, bool may_benchmark, double now_s);

static inline bool gpus_are_benchmarked(const gpus_t *gpus)
{
    return gpus->child.pid && gpus->measured >= 0;
}

#endif
