// SPDX-License-Identifier: GPL-2.0-or-later
// Some file systems leave out part or all of their I/O from the kernel's counters for a process. There it is
// told by how far the offsets of the process's open files have moved.
#ifndef DWM_METER_OFFSETS_H
#define DWM_METER_OFFSETS_H

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    double read, written;
} io_bytes_t;

// Start from {0}, and free `files`.
typedef struct {
    struct offset *files;
    unsigned count, rest;
    io_bytes_t of_calls; // at the last look
    io_bytes_t moved;    // in all
} offsets_t;

// `of_calls` is what its system calls have moved so far, through pipes and sockets too. Unless `is_own`, some
// of the latest were a child's, which may have the same files. It looks only when they have moved enough.
void offsets_follow(offsets_t *offsets, pid_t pid, io_bytes_t of_calls, bool is_own);

#endif
