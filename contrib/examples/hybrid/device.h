// SPDX-License-Identifier: MIT
// collatz_steps on an OpenCL device. A failure ends the program with a message.
#ifndef DEVICE_H
#define DEVICE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct device device_t;

// Opens the GPU with this index among those in sight, or with `of_cpu` such a CPU device. NULL if there is
// none.
device_t *device_open(unsigned index, bool of_cpu);
const char *device_name(const device_t *device);
// Fewer numbers than this leave part of the device idle.
int64_t device_width(const device_t *device);
int64_t device_steps(device_t *device, int64_t lo, int64_t hi);

#endif
