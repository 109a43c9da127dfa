// SPDX-License-Identifier: GPL-2.0-or-later
// All that touches a GPU's driver. It runs in a child process, which prints one line.
#ifndef DWM_PROBE_GPU_H
#define DWM_PROBE_GPU_H

#include "probe/child.h"
#include "probe/opencl.h"

// How long a child may take before its driver counts as hung.
#define PROBE_GPU_LIMIT_S 30

// Runs in the child, while that is still root. Returns NULL, or why the device must be left alone for now.
typedef const char *probe_gpu_veto_f(const char *node);

// Returns false, with errno, on failure. `veto` may be NULL.
bool probe_gpu_start_bench(probe_child_t *child, const probe_device_t *device, probe_gpu_veto_f *veto,
                           const char *node);

typedef enum {
    PROBE_GPU_MEASURED,
    PROBE_GPU_VETOED,
    PROBE_GPU_FAILED,
} probe_gpu_outcome_t;

// Ends the child. Unless it has measured, `child->text` is the cause.
probe_gpu_outcome_t probe_gpu_finish_bench(probe_child_t *child, probe_rates_t *rates);

double probe_gpu_score(const probe_rates_t *rates);
// One line, without its end.
void probe_rates_print(const probe_rates_t *rates, FILE *out);
bool probe_rates_parse(const char *line, probe_rates_t *rates);

// Whether the device's driver is one that tells how busy it is.
bool probe_gpu_tells_load(const probe_device_t *device);
// Looks at /sys below `root`. A GPU that a job's process was given has no foreign load.
bool probe_gpu_start_look(probe_child_t *child, const char *root, const probe_devices_t *devices);
// Ends the child. A load is the busy share of time, or NAN.
void probe_gpu_finish_look(probe_child_t *child, float loads[WIRE_MAX_GPUS]);

#endif
