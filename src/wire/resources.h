// SPDX-License-Identifier: MIT
// What a program was given on one node, and what it used there. An unknown figure is NAN.
#ifndef DWM_WIRE_RESOURCES_H
#define DWM_WIRE_RESOURCES_H

#include "wire/strip.h"

// Each figure has the same name in the JSON report.
#define WIRE_RESOURCE_FIGURES(X)                                                                             \
    X(cpus)                 /* that Slurm gave it */                                                         \
    X(memory_bytes)         /* that it asked for */                                                          \
    X(gpus)                 /* that Slurm gave it */                                                         \
    X(cpu_s)                /* user and system time of all its processes */                                  \
    X(cpu_wait_s)           /* for which its threads were ready to run, and had no CPU */                    \
    X(threads)              /* the most that ran or were ready to, for more than a moment */                 \
    X(max_rss_bytes)        /* the peak of all its processes together */                                     \
    X(read_bytes)           /* from files */                                                                 \
    X(written_bytes)        /* to files */                                                                   \
    X(mean_load)            /* CPUs of local load over the run */                                            \
    X(gpu_use)              /* the share of the time in which its GPUs worked */                             \
    X(gpus_used)            /* how many of them worked at all */                                             \
    X(max_gpu_memory_bytes) /* the peak, on all of them together */                                          \
    X(ranks)                /* the most MPI processes at once; 0 if it had none */                           \
    X(mpi_s)                /* for how long it had any */                                                    \
    X(mpi_wait)             /* the share of the ranks' time that passed inside MPI */                        \
    X(least_mpi_wait)       /* the same for the rank that waited least */

typedef enum {
    WIRE_SERIES_CPU,      // CPUs in use
    WIRE_SERIES_CPU_WAIT, // threads that wait for one
    WIRE_SERIES_MPI_WAIT, // a share
    WIRE_SERIES_RSS,      // bytes, at the most
    WIRE_SERIES_READ,     // bytes a second
    WIRE_SERIES_WRITTEN,  // bytes a second
    WIRE_SERIES_LOAD,     // CPUs
    WIRE_SERIES_GPU_USE,  // a share
    WIRE_SERIES_COUNT,
} wire_series_t;

typedef struct {
#define X(name) double name;
    WIRE_RESOURCE_FIGURES(X)
#undef X
    // Over time, in the intervals of the report's timelines. A series that was not measured is all 0.
    float series[WIRE_SERIES_COUNT][WIRE_STRIP_BINS];
} wire_resources_t;

static inline wire_resources_t wire_resources_unknown(void)
{
#define X(name) .name = __builtin_nan(""),
    return (wire_resources_t){WIRE_RESOURCE_FIGURES(X)};
#undef X
}

// As a node measured them. The series start when the measuring did, in bins of wire_strip_bin_s(length_s).
typedef struct {
    double length_s;
    wire_resources_t resources;
} wire_measured_t;

// Unknown figures and empty series take no room. A series keeps each value to 1/255 of its greatest.
void wire_put_measured(wire_writer_t *writer, const wire_measured_t *measured);
// Absurd figures read as unknown, and so does everything once the reader has failed.
wire_measured_t wire_get_measured(wire_reader_t *reader);
// The same figures, with the series on a timeline whose bins are `bin_s` wide, and on which the measuring
// began at `began_s`. A bin has the mean, or for memory the most, over the part of it that was measured.
wire_resources_t wire_measured_align(const wire_measured_t *measured, double began_s, double bin_s);

#endif
