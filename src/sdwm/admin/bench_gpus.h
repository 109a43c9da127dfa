// SPDX-License-Identifier: GPL-2.0-or-later
// The GPUs' part of sdwm bench.
#ifndef DWM_SDWM_BENCH_GPUS_H
#define DWM_SDWM_BENCH_GPUS_H

#include "probe/gpu.h"
#include "probe/load.h"
#include "report/json.h"

typedef struct {
    probe_devices_t devices;
    bool are_slurms; // and so are listed by its index
    struct {
        probe_rates_t rates;
        char problem[128]; // "" if it was measured
    } results[WIRE_MAX_GPUS];
} bench_gpus_t;

// Measures the GPUs that Slurm has on this node or, where it has none, all on the bus.
void bench_gpus_measure(bench_gpus_t *gpus, probe_load_t *watch);
void bench_gpus_print(const bench_gpus_t *gpus);
void bench_gpus_add_json(const bench_gpus_t *gpus, json_object *document);

#endif
