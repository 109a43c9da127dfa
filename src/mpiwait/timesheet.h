// SPDX-License-Identifier: GPL-2.0-or-later
// Turns one thread's samples into its time in MPI. Ticks divide its time on a CPU. Its time off a CPU,
// whether it sleeps, yields, is preempted or is throttled, belongs to the place where it left the CPU.
#ifndef DWM_MPIWAIT_TIMESHEET_H
#define DWM_MPIWAIT_TIMESHEET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "mpiwait/summary.h"

// What a stack shows. Only its innermost part is copied, so some answers are less sure than others.
typedef enum {
    PLACE_UNKNOWN,
    PLACE_PROGRAM,  // the executable, and no MPI
    PLACE_LIBRARY,  // neither; it may be deep inside MPI_Init
    PLACE_MPI,      // MPI, but not who called it, or through which function
    PLACE_MPI_CALL, // a call from the program, other than these two:
    PLACE_INIT,
    PLACE_FINALIZE,
} place_t;

typedef struct {
    double time_s, cpu_s;
    uint64_t switches; // how often the thread has left a CPU, this time included; 0 in a tick
    place_t place;
} point_t;

// Starts as all zeros.
typedef struct {
    tally_t tally;        // since MPI_Init was last seen
    double ready_s;       // when that was, or 0
    double work_switches; // how often it left its CPU outside MPI, between the last two calls
    bool has_mpi, has_calls, is_running, has_finalized;

    // The rest is private.
    point_t last, last_tick;
    uint64_t switches;
    double settled_s;   // time off a CPU is counted up to here
    double idle_mpi[2]; // see timesheet.c
    bool knows_idle[2];
    unsigned library_ticks;
    double skipped_s;
} timesheet_t;

// Takes the points since the last call, which it sorts, and the thread's clocks at about their end. The
// latest of each kind must be there; earlier ones may be missing. Returns what they add to the tally.
tally_t timesheet_add(timesheet_t *timesheet, point_t *points, size_t count, double time_s, double cpu_s);

// The thread goes unwatched for so long, and then its clocks and counts begin anew. The time is divided as
// the stretch that follows it.
void timesheet_skip(timesheet_t *timesheet, double seconds);

#endif
