// SPDX-License-Identifier: GPL-2.0-or-later
// The GPU benchmark. Its kernels define the scale: a change here needs a new WIRE_GPU_SCALE_VERSION.
#ifndef DWM_PROBE_OPENCL_H
#define DWM_PROBE_OPENCL_H

#include "probe/devices.h"

typedef struct {
    double flops;                            // multiply-adds of floats count twice
    double memory_bytes_per_s;               // read and written, within the device
    double to_bytes_per_s, from_bytes_per_s; // between the host and the device
    char cpus[64];                           // those nearest to it, as a list
    char name[96];
} probe_rates_t;

// Sets all but the CPUs. It loads drivers, which may crash or hang, and frees nothing: it is for a child
// process. Returns NULL, or the cause of its failure.
const char *probe_opencl_measure(const probe_device_t *device, probe_rates_t *rates);

#endif
