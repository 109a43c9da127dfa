// SPDX-License-Identifier: GPL-2.0-or-later
// Watches a step's GPUs through NVIDIA's library, in a thread of its own, since the driver can take seconds
// to answer.
#ifndef DWM_METER_GPUS_H
#define DWM_METER_GPUS_H

#include <stdint.h>

typedef struct gpus gpus_t;

// Since the last reading.
typedef struct {
    double use;          // the mean share of the time in which they worked; NAN if unknown
    double memory_bytes; // the most, on all together; NAN if unknown
    uint64_t worked;     // a bit for each that did
} gpus_reading_t;

// The bits of a list of Slurm's numbers, such as "0,2" or "0-3". Anything else has none.
uint64_t gpus_parse(const char *list);
// Returns NULL if there is nothing to watch. The others take that too.
gpus_t *gpus_watch(uint64_t numbers);
gpus_reading_t gpus_read(gpus_t *gpus);
// Does not wait for the driver.
void gpus_stop(gpus_t *gpus);

#endif
