// SPDX-License-Identifier: GPL-2.0-or-later
// Measures what a step's processes use of their node, from outside and with no rights but their user's.
// DWM's own processes and srun, and whatever runs below them, do not count. Times are those of clock_now_s.
#ifndef DWM_METER_METER_H
#define DWM_METER_METER_H

#include <sys/types.h>

#include "wire/resources.h"

typedef struct meter meter_t;
// What is measured of all processes or of some, from one moment on. Any number can be open at once.
typedef struct meter_span meter_span_t;

typedef struct {
    pid_t stepd;           // all that it starts is measured, also once orphaned, but not itself
    const char *node;      // whose status file gives the local load; NULL for none
    unsigned cpus;         // that the step has here; 0 for as many as the caller may run on
    uint64_t memory_bytes; // likewise; 0 if it asked for none
    const char *gpus;      // Slurm's numbers of its GPUs, as in SLURM_STEP_GPUS; NULL or "" for none
    bool has_sampler;      // whether there is a socket to dwm-profiler
    int sampler;           // that socket, which the meter closes
} meter_options_t;

// What getrusage says in slurmstepd of the children that it has reaped.
typedef struct {
    uint64_t cpu_us, max_rss_bytes, read_bytes, written_bytes;
} meter_reaped_t;

// These return NULL if memory runs out. Every function takes NULL for a meter or a span, and does nothing.
meter_t *meter_open(const meter_options_t *options);
// Also ends its spans.
void meter_close(meter_t *meter);

// Takes a sample. Returns the seconds until the next is due, which keep the cost under 1% of the run.
double meter_sample(meter_t *meter);
// Call it whenever a task has ended. Only so does the meter learn the tasks' last I/O and peak of memory.
void meter_note_reaped(meter_t *meter, const meter_reaped_t *reaped);

// All processes since the step began. It belongs to the meter.
meter_span_t *meter_whole(meter_t *meter);
// Likewise, but without whatever a span from meter_begin_below counts or has counted.
meter_span_t *meter_rest(meter_t *meter);
// All processes from now on.
meter_span_t *meter_begin(meter_t *meter);
// One process, such as mpirun, and those below it, since it began. NULL if it is none of the step's.
meter_span_t *meter_begin_below(meter_t *meter, pid_t top);
// Whether that process had ended by the last sample. The span's time then stands still.
bool meter_is_over(const meter_span_t *span);
// The figures up to now; it takes a sample unless the last is fresh. They are all unknown for NULL.
wire_measured_t meter_read(meter_span_t *span);
void meter_end(meter_span_t *span);

#endif
