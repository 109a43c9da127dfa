// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the MPI ranks among a program's processes on this node, and measures the share of their time that
// passes inside MPI. A rank's time runs from the end of MPI_Init to the start of MPI_Finalize.
#ifndef DWM_MPIWAIT_MPIWAIT_H
#define DWM_MPIWAIT_MPIWAIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "mpiwait/summary.h"

typedef struct mpiwait mpiwait_t;

// Of all ranks so far, those that have ended included. Unknown figures are NAN.
typedef struct {
    uint32_t ranks;   // the most that ran at once, measured or not
    double share;     // of the ranks' time, from 0 to 1
    double least;     // the share of the rank that waited least
    double startup_s; // the longest that a rank took from its start to the end of MPI_Init
    // Sums over the ranks, which never fall. Between two calls, the share is the ratio of their growths.
    double wait_s, measured_s;
    mpiwait_summary_t summary; // from which `share` and `least` come
} mpiwait_totals_t;

// `profiler` is the socket to dwm-profiler, and is closed by mpiwait_destroy. With -1, ranks are found but
// not measured. Returns NULL if memory is short; the other functions take that for a program without MPI.
mpiwait_t *mpiwait_create(int profiler);
void mpiwait_destroy(mpiwait_t *watch);

// Takes in what the ranks did since the last call, and looks for new ranks among `pids`, which are all of the
// program's processes now. Call it once more when they have ended. It waits at most 0.25 s for dwm-profiler.
//
// Any pace works. A rank is measured from the call that finds it, with 20 to 80 samples from each call to the
// next: the fewer the ranks, the more.
void mpiwait_sample(mpiwait_t *watch, const pid_t *pids, size_t count);

mpiwait_totals_t mpiwait_totals(const mpiwait_t *watch);
// As of the last sample.
bool mpiwait_is_rank(const mpiwait_t *watch, pid_t pid);

#endif
