// SPDX-License-Identifier: MIT
// libdwm: shares a loop among the tasks of a Slurm step, each taking work as fast as it can do it.
//
// Call these from one thread. Every rank makes the collective calls, in the same order and with the same
// arguments. An error, here or on any other rank, prints its cause and ends the program through exit(1).
#ifndef DWM_H
#define DWM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Collective. In an MPI program, call it after MPI_Init. Like all that return a status, it returns 0.
int dwm_init(void);
// Collective. A rank that exits without it fails the program.
int dwm_finalize(void);

int dwm_rank(void);
int dwm_size(void);

// Collective. Copies `size` bytes at `data` from rank `root` to all others.
int dwm_bcast(void *data, size_t size, int root);

typedef struct dwm_loop dwm_loop_t;

// Flags of dwm_loop_begin.
enum {
    DWM_SINGLE = 1 // one item in each packet: for items that are long, or very unequal
};

// Collective. Starts a loop over the items lo <= i < hi. One loop runs at a time.
dwm_loop_t *dwm_loop_begin(int64_t lo, int64_t hi, unsigned flags);

// Commits the previous packet and waits for another: returns 1 and the items *lo <= i < *hi, or 0 once
// every item is done, on whichever rank.
int dwm_loop_next(dwm_loop_t *loop, int64_t *lo, int64_t *hi);

// Frees the loop, after dwm_loop_next has returned 0.
int dwm_loop_end(dwm_loop_t *loop);

#define DWM_RESULT_MAX (1 << 20)

// `data` may be unaligned, and lasts only for the call. It must not call libdwm's collectives or loops.
typedef void dwm_gather_t(int rank, const void *data, size_t size, void *argument);

// Names the function that takes the loop's results on rank 0. Call it before the first dwm_loop_next.
// It runs inside libdwm's calls, and has had every result by the time that dwm_loop_next returns 0.
int dwm_loop_gather(dwm_loop_t *loop, dwm_gather_t *gather, void *argument);

// Sends a result of the current packet, of at most DWM_RESULT_MAX bytes. One rank's results arrive in order.
// Waits while rank 0 is far behind.
int dwm_loop_result(dwm_loop_t *loop, const void *data, size_t size);

// For a program that waits in the middle of a packet: when dwm_fd is readable, call dwm_progress, which
// gathers results and acts on the failure of another rank.
int dwm_fd(void);
int dwm_progress(void);

#ifdef __cplusplus
}
#endif

#endif
