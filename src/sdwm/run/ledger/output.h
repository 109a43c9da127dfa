// SPDX-License-Identifier: GPL-2.0-or-later
// Puts a command's output where it belongs.
#ifndef DWM_SDWM_RUN_OUTPUT_H
#define DWM_SDWM_RUN_OUTPUT_H

#include "sdwm/run/job.h"
#include "sdwm/run/options.h"

// Both return only once all is written, also where the output leads to srun, and else die, naming the file.
// The second returns the size of the standard output.
void output_write(int fd, const void *data, size_t size, const char *name);
uint64_t output_deliver(spool_t *spool, job_t *job, const options_t *options);

// Where a stream goes, and how far its line has come.
typedef struct {
    int fd;
    const char *name;
    const char *tag; // NULL for none
    bool cr_ends_line, in_line, after_cr;
    uint64_t poured_bytes; // without tags
} sink_t;

// The run's own stream, at the start of a line.
sink_t output_sink(const job_t *job, const options_t *options, int stream);
// Suits spool_replay. Returns true, or dies.
bool output_pour(const char *data, size_t size, void *sink);
// With -v, pours the command itself.
void output_announce(const job_t *job, const options_t *options, sink_t *sink);

void output_discard(spool_t *spool, printed_t *printed);

#endif
