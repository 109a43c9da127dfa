// SPDX-License-Identifier: MIT
// libdwm: shares a loop or a search among the tasks of a job, each taking work as fast as it can do it.
//
// Call these from one thread. Every rank makes the collective calls, in the same order and with the same
// arguments. An error, here or on any other rank, prints its cause and ends the program through exit(1).
// After dwm_return_errors(1) it makes the call return -1 or NULL instead, and so do all later calls.
#ifndef DWM_H
#define DWM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Collective. In an MPI program, call it after MPI_Init. Like the others, it returns 0 on success.
int dwm_init(void);
// Collective. A rank that exits without it fails the program.
int dwm_finalize(void);

int dwm_rank(void);
int dwm_size(void);
// The lowest rank that was alive at the last collective call. Let it print the answer, and that survives the
// loss of rank 0.
int dwm_leader(void);

void dwm_return_errors(int yes);
// The cause of the first error, or "".
const char *dwm_error(void);
// Raises an error of the program's own, on all ranks. The current packet is not committed.
int dwm_abort(const char *reason);

// Collective. Copies `size` bytes at `data` from rank `root` to all others.
int dwm_bcast(void *data, size_t size, int root);

// Flags of dwm_loop_begin and dwm_pool_begin.
enum {
    // Loops only: one item in each packet, for items that are long or very unequal.
    DWM_SINGLE = 1,
    // Packets may run twice, and matter only through results, reductions, children and the bound. The work
    // then survives the loss of a task, and a loop that of a node.
    DWM_REPEATABLE = 2
};

typedef enum {
    DWM_INT32,
    DWM_INT64,
    DWM_DOUBLE
} dwm_type_t;

typedef enum {
    DWM_SUM,
    DWM_MIN,
    DWM_MAX
} dwm_op_t;

// What `end` returns, on every rank, if one of them called it before its `next` had returned 0.
#define DWM_CANCELLED 1

// The most bytes in a packet or a result.
#define DWM_PACKET_MAX (1 << 20)
#define DWM_RESULT_MAX (1 << 20)

// `data` may be unaligned, and lasts only for the call, which must not call libdwm.
typedef void dwm_gather_t(int rank, const void *data, size_t size, void *argument);

// Loops. One loop or pool runs at a time. `reduce`, `bound`, `gather` and `least` come before the first
// `next`.

typedef struct dwm_loop dwm_loop_t;

// Collective. Starts a loop over the items lo <= i < hi.
dwm_loop_t *dwm_loop_begin(int64_t lo, int64_t hi, unsigned flags);

// Sets `count` variables to the operation's identity. Each packet adds its share to them, and `next` may take
// that and reset them. After `end` they hold the totals, on every rank. Up to 16 calls and 16 MiB.
int dwm_loop_reduce(dwm_loop_t *loop, void *variables, size_t count, dwm_type_t type, dwm_op_t op);

// Shares the best value so far; `op` is DWM_MIN or DWM_MAX. Set `*best` to a better value whenever you find
// one. Each `next` passes that on, and brings in the other ranks'. After `end` it is the best of all.
int dwm_loop_bound(dwm_loop_t *loop, double *best, dwm_op_t op);

// Names the function that takes the results on rank 0. It runs inside libdwm's calls, and has had every
// result by the time that `end` returns.
int dwm_loop_gather(dwm_loop_t *loop, dwm_gather_t *gather, void *argument);

// States the fewest items that are worth a packet to this task, as when each launches a GPU's kernel. Ranks
// may differ. A packet is smaller only where fewer items are left in a row.
int dwm_loop_least(dwm_loop_t *loop, int64_t items);

// Commits the previous packet and waits for another: returns 1 and the items *lo <= i < *hi, or 0 once the
// work is finished everywhere, or cancelled.
int dwm_loop_next(dwm_loop_t *loop, int64_t *lo, int64_t *hi);

// Sends a result of the current packet to rank 0. A packet's results arrive in order, and once. Waits while
// rank 0 is far behind. A repeatable packet may have 1 GiB of results in all.
int dwm_loop_result(dwm_loop_t *loop, const void *data, size_t size);

// Collective. Frees the loop. Before `next` has returned 0, it commits the current packet and cancels the
// rest.
int dwm_loop_end(dwm_loop_t *loop);

// Pools: packets of bytes, which may spawn packets. The functions that loops have too work alike.

typedef struct dwm_pool dwm_pool_t;

dwm_pool_t *dwm_pool_begin(unsigned flags);
int dwm_pool_reduce(dwm_pool_t *pool, void *variables, size_t count, dwm_type_t type, dwm_op_t op);
int dwm_pool_bound(dwm_pool_t *pool, double *best, dwm_op_t op);
int dwm_pool_gather(dwm_pool_t *pool, dwm_gather_t *gather, void *argument);

// Adds a copy of a packet: a child of the current one, or a seed before the first `next`. Any rank may seed,
// after its `reduce`, `bound` and `gather`. A task takes its highest priority first, and of equals the
// newest. Waits while this task is far ahead of the others.
int dwm_pool_put(dwm_pool_t *pool, const void *packet, size_t size, int priority);

// `*packet` is aligned as malloc's memory is, and lasts until the next `next` or `end`.
int dwm_pool_next(dwm_pool_t *pool, const void **packet, size_t *size);
int dwm_pool_result(dwm_pool_t *pool, const void *data, size_t size);
int dwm_pool_end(dwm_pool_t *pool);

// For long packets. Gathers results, brings in the bound, and acts on errors, without waiting. Returns 1 if
// the work is over, so that the current packet no longer matters. If the work was cancelled, a dropped packet
// counts as far as it got. A task that sleeps can wait for dwm_fd to be readable.
int dwm_progress(void);
int dwm_fd(void);

#ifdef __cplusplus
}
#endif

#endif
