// SPDX-License-Identifier: GPL-2.0-or-later
// Runs a benchmark in a child process that is never root, and that can be abandoned at any moment.
#ifndef DWM_PROBE_CHILD_H
#define DWM_PROBE_CHILD_H

#include <sys/types.h>

#include "probe/bench.h"

typedef struct {
    pid_t pid;
    pid_t stuck; // see probe_child_end
    int output;  // poll this, then call probe_child_read
    size_t length;
    char text[1024];
} probe_child_t;

// These return false, with errno, on failure.
bool probe_child_start_bench(probe_child_t *child, const probe_layout_t *layout, bool is_short);
bool probe_child_start_program(probe_child_t *child, const char *program);
// Takes what the child has printed. Returns false once that is all.
bool probe_child_read(probe_child_t *child);
// Whether the child has exited and all that it printed is taken, though its helpers hold the output open.
bool probe_child_is_done(const probe_child_t *child);
// These end the child and all that it started. The first returns 0 or an errno value; the second whether the
// program had succeeded and printed scores.
int probe_child_finish_bench(probe_child_t *child, probe_result_t *result);
bool probe_child_finish_program(probe_child_t *child, double speed[WIRE_PROFILE_COUNT]);

// For other work than a benchmark of cores. This returns as fork does, with the child's standard output
// piped.
pid_t probe_child_fork(probe_child_t *child);
// In the child: gives up root, but for these groups, and all files but the standard ones.
bool probe_child_confine(const gid_t *groups, size_t count);
// Ends the child and all that it started, and returns its wait status. One that the kernel does not let go,
// as inside a driver, is left behind as stuck.
int probe_child_end(probe_child_t *child);
bool probe_child_is_stuck(probe_child_t *child);

// Parses one score for all profiles, or words such as "int=1.2 float=0.8 memory=0.5". A profile that is
// left out takes the mixed score; if that is left out, it is made from the others.
bool probe_parse_scores(const char *text, double speed[WIRE_PROFILE_COUNT]);

#endif
