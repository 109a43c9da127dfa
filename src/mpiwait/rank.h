// SPDX-License-Identifier: GPL-2.0-or-later
// A process that has loaded an MPI library. Its main thread is watched, until another is found to make the
// calls.
#ifndef DWM_MPIWAIT_RANK_H
#define DWM_MPIWAIT_RANK_H

#include "mpiwait/space.h"

enum {
    RANK_CANDIDATES = 4, // other threads that are tried at a time
};

typedef struct {
    pid_t tid; // 0 if there is none
    timesheet_t timesheet;
    uint32_t period_us, depth;
    double cpu_s, recent_cpu_s; // at the last answer, and the most between two of the last few
    size_t ticks;               // in the last answer
    double answered_s;
    double rest_until_s; // it is left out of requests before then
    bool is_released;    // by such a request
    bool has_ended;
} thread_t;

typedef struct {
    pid_t pid;
    bool was_launched; // as a rank, by the look of its environment
    double born_s;
    space_t space;
    thread_t threads[1 + RANK_CANDIDATES]; // the first is the one that counts
    tally_t earlier;                       // of threads that made the calls before it, and of time unwatched
    double startup_s;                      // or NAN
    bool has_mpi, is_refused;
    double seen_s; // at the last sample, or 0 if it is new

    // The search for the thread that makes the calls.
    double last_wait_s, trial_end_s, next_trial_s, pause_s;
    pid_t last_tried;
} rank_t;

// Returns NULL if memory is short.
rank_t *rank_create(pid_t pid, double now_s);
void rank_destroy(rank_t *rank);

// A process may load the library and never use it, as a rank's forked child does.
bool rank_is_real(const rank_t *rank);
tally_t rank_tally(const rank_t *rank);
size_t rank_candidates(const rank_t *rank);

// Ends a trial of other threads that is over, and starts one of at most `most` threads if one is due.
void rank_search(rank_t *rank, double now_s, size_t most);
// Takes in dwm-profiler's answer for one of its threads, and returns what that adds to the rank's time.
tally_t rank_add(rank_t *rank, thread_t *thread, point_t *points, size_t count,
                 const profiler_record_t *state);

#endif
