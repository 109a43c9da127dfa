// SPDX-License-Identifier: MIT
// The controller's totals for the jobs that DWM has placed. Only a job that really started counts.
#ifndef DWM_WIRE_PLACED_H
#define DWM_WIRE_PLACED_H

#include "common/codec.h"

typedef struct {
    uint64_t since; // when slurmctld started, in seconds since 1970
    uint64_t jobs;
    uint64_t rated; // those for which speeds were known
    // Sums over the rated jobs, as shares of the reference: the mean usable speed of each job's nodes, and
    // that of all the nodes which had room for it.
    double speed_sum, free_speed_sum;
    double deciding_s, longest_s; // in the call that chose each job's nodes, cons_tres's part included
} wire_placed_t;

void wire_put_placed(wire_writer_t *writer, const wire_placed_t *placed);
// Fails the reader if a figure is impossible.
wire_placed_t wire_get_placed(wire_reader_t *reader);

#endif
