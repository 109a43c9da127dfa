// SPDX-License-Identifier: MIT
// libdwm divides a loop or a search among the tasks of a job. Each task asks for a packet of work whenever it
// is ready for one, so faster tasks do more. The man page dwm(3) has a whole example.
//
// Call these functions from one thread. Some are marked "collective": every rank must call those in the same
// order, and with the same arguments. A function returns 0 on success, unless its comment says otherwise.
//
// An error on any rank prints its cause, and ends the program on all ranks with exit(1). To handle errors
// yourself, see dwm_return_errors.
#ifndef DWM_H
#define DWM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Collective. Connects this task to the others. In an MPI program, call it after MPI_Init.
int dwm_init(void);
// Collective. Disconnects this task. If a rank exits without calling it, the whole program fails.
int dwm_finalize(void);

// Returns this task's number, counted from 0.
int dwm_rank(void);
// Returns the number of tasks.
int dwm_size(void);
// Returns the lowest rank that was alive at the last collective call. Let that rank print the answer, so that
// the answer appears even if rank 0 was killed.
int dwm_leader(void);

// With `yes` set to 1, an error no longer ends the program. The call that meets the error returns -1 or NULL
// instead, and so do all later calls.
void dwm_return_errors(int yes);
// Returns the cause of the first error, or "" if there has been none.
const char *dwm_error(void);
// Raises an error of your own on all ranks. The work of the current packet does not count.
int dwm_abort(const char *reason);

// Collective. Copies `size` bytes from `data` on the rank `root` to `data` on all other ranks.
int dwm_bcast(void *data, size_t size, int root);

// Flags of dwm_loop_begin and dwm_pool_begin.
enum {
    // Puts one item in each packet of a loop. Use it for items that are long or very unequal.
    DWM_SINGLE = 1,
    // Promises that a packet may safely run twice, because all its output goes through libdwm: as reductions,
    // results, new packets or the bound. The work then survives a killed task. A loop also survives a lost
    // node.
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

// dwm_loop_end and dwm_pool_end return this on every rank, if any rank has cancelled the work.
#define DWM_CANCELLED 1

// The largest packet of a pool and the largest result, in bytes.
#define DWM_PACKET_MAX (1 << 20)
#define DWM_RESULT_MAX (1 << 20)

// A function that receives one result from `rank`. It must not call libdwm. `data` may be unaligned, and is
// valid only until the function returns.
typedef void dwm_gather_t(int rank, const void *data, size_t size, void *argument);

// Loops. A loop is a range of integers, called items. Only one loop or pool can be open at a time.
//
// Call dwm_loop_reduce, dwm_loop_bound, dwm_loop_gather and dwm_loop_least before the first dwm_loop_next.
// Every rank must declare the same reductions and the same bound.

typedef struct dwm_loop dwm_loop_t;

// Collective. Starts a loop over the items lo <= i < hi, and returns it.
dwm_loop_t *dwm_loop_begin(int64_t lo, int64_t hi, unsigned flags);

// Declares a reduction: a sum, minimum or maximum over all packets, for each of `count` variables. The call
// sets the variables to a neutral value, such as 0 for a sum. Update them as you work on a packet, but do not
// rely on their values, since dwm_loop_next may collect and reset them. After dwm_loop_end they hold the
// totals, on every rank. A loop can have 16 reductions, of 16 MiB in all.
int dwm_loop_reduce(dwm_loop_t *loop, void *variables, size_t count, dwm_type_t type, dwm_op_t op);

// Declares a bound: the best value that any rank has found so far. `op` is DWM_MIN or DWM_MAX. Give `*best` a
// starting value, and set it whenever you find a better one. Each dwm_loop_next sends your value to the other
// ranks, and updates `*best` from theirs. After dwm_loop_end, `*best` is the best value of all.
int dwm_loop_bound(dwm_loop_t *loop, double *best, dwm_op_t op);

// Names the function that receives the results on rank 0. The function runs during rank 0's calls to libdwm.
// It has received every result by the time that dwm_loop_end returns.
int dwm_loop_gather(dwm_loop_t *loop, dwm_gather_t *gather, void *argument);

// Asks for at least `items` items in each of this task's packets, such as enough to be worth launching a GPU
// kernel. Each rank may give its own number. A packet is smaller only if too few consecutive items are left.
int dwm_loop_least(dwm_loop_t *loop, int64_t items);

// Commits the previous packet, which makes its work count, and waits for another. Returns 1 and gives the
// items *lo <= i < *hi. Returns 0 once all ranks have finished the loop, or one has cancelled it.
int dwm_loop_next(dwm_loop_t *loop, int64_t *lo, int64_t *hi);

// Sends a result of the current packet to rank 0. Each result arrives once, and those of one packet arrive in
// order. The call waits if rank 0 is far behind. A repeatable packet can have 1 GiB of results in all.
int dwm_loop_result(dwm_loop_t *loop, const void *data, size_t size);

// Collective. Ends the loop and frees it. If dwm_loop_next has not yet returned 0, this call commits the
// current packet and cancels the rest of the loop, on all ranks.
int dwm_loop_end(dwm_loop_t *loop);

// Pools. A pool is work that grows as it is done. Each packet is some bytes that describe a piece of the
// work. A function that has no comment here works like the loop function of the same name.

typedef struct dwm_pool dwm_pool_t;

dwm_pool_t *dwm_pool_begin(unsigned flags);
int dwm_pool_reduce(dwm_pool_t *pool, void *variables, size_t count, dwm_type_t type, dwm_op_t op);
int dwm_pool_bound(dwm_pool_t *pool, double *best, dwm_op_t op);
int dwm_pool_gather(dwm_pool_t *pool, dwm_gather_t *gather, void *argument);

// Copies a new packet into the pool. Any rank may put the first packets, after it has declared its
// reductions, bound and gather function, and before its first dwm_pool_next. Later packets are put while
// working on another. A task takes its packet with the highest priority first, and the newest if priorities
// are equal. The call waits if this task puts packets much faster than the others take them.
int dwm_pool_put(dwm_pool_t *pool, const void *packet, size_t size, int priority);

// Like dwm_loop_next, but gives a packet's bytes. They are aligned like memory from malloc, and are valid
// until you call dwm_pool_next again, or dwm_pool_end.
int dwm_pool_next(dwm_pool_t *pool, const void **packet, size_t *size);
int dwm_pool_result(dwm_pool_t *pool, const void *data, size_t size);
int dwm_pool_end(dwm_pool_t *pool);

// Call this now and then during a long packet. It gathers results, updates the bound and acts on errors, and
// never waits. It returns 1 if the work is over, and you may then drop the packet. If the work is over
// because it was cancelled, what the dropped packet has done so far still counts.
int dwm_progress(void);
// Returns a file descriptor for poll or select. When it is readable, call dwm_progress.
int dwm_fd(void);

#ifdef __cplusplus
}
#endif

#endif
