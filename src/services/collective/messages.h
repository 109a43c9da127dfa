// SPDX-License-Identifier: MIT
// What a libdwm program's tasks, their node's broker and the root say to each other. A "work" is a loop or a
// pool, and "values" are those of its reductions. A program has one work open at a time, so these name none.
#ifndef DWM_SERVICES_COLLECTIVE_MESSAGES_H
#define DWM_SERVICES_COLLECTIVE_MESSAGES_H

#include "wire/call.h"
#include "wire/protocol.h"

// Task to node, and node to root: a task has called dwm_init.
MESSAGE_WITHOUT_FIELDS(program_open, 32);

// The node's answer. The descriptor of the task's shared memory comes with it.
typedef struct {
    uint32_t ranks;
    const char *endpoint; // the node's
} program_welcome_t;
MESSAGE(program_welcome, 33, ranks, endpoint);

// Towards the root: why no program can now finish. That is harmless unless one is open, or opens later. The
// root then sends a `refusal` to all.
typedef struct {
    const char *reason;
} program_trouble_t;
MESSAGE(program_trouble, 34, reason);

// A collective call: task to node to root, and back once all have entered.
typedef wire_call_t program_enter_t;

static inline void program_put_enter(wire_writer_t *writer, const void *call)
{
    wire_put_call(writer, call);
}

static inline void program_get_enter(wire_reader_t *reader, void *call)
{
    *(wire_call_t *)call = wire_get_call(reader);
}
MESSAGE_WITH_CODEC(program_enter, 35, program_put_enter, program_get_enter);

typedef struct {
    uint32_t marks, leader;
    double bound;   // after a work
    bytes_t answer; // after a work, its values; after dwm_init, a `program_peer` for each lower peer
} program_release_t;
MESSAGE(program_release, 36, marks, leader, bound, answer);

typedef struct {
    uint32_t first_rank;
} program_peer_t;
MESSAGE(program_peer, 37, first_rank);

// Node to root: a task has died.
typedef struct {
    uint32_t rank;
    bool is_seeded; // it had made its first puts
    int64_t lo, hi; // the items that it was in
} program_loss_t;
MESSAGE(program_loss, 38, rank, is_seeded, lo, hi);

// Node to root: no task is left here, and all that they had is passed on.
MESSAGE_WITHOUT_FIELDS(program_retire, 39);

// Between task and node: look at the shared memory.
MESSAGE_WITHOUT_FIELDS(work_ring, 40);

typedef enum {
    WAIT_FOR_PACKET,
    WAIT_FOR_ROOM,
    WAIT_FOR_REPORT, // of all that the task has committed
    WAIT_AFTER_DROP, // for a packet, having dropped one that was revoked
    WAIT_FOR_END,    // having dropped one that would have cancelled the work
} wait_reason_t;

// Task to node. One `work_wake` answers it.
typedef struct {
    wait_reason_t reason;
} work_wait_t;
MESSAGE(work_wait, 41, reason);

typedef struct {
    bool is_over;
} work_wake_t;
MESSAGE(work_wake, 42, is_over);

// Node to root.
MESSAGE_WITHOUT_FIELDS(work_cancel, 43);
// Root to all: the work is finished or cancelled.
MESSAGE_WITHOUT_FIELDS(work_stop, 44);

// Any way.
typedef struct {
    double bound; // lower than before
} work_bound_t;
MESSAGE(work_bound, 45, bound);

// Towards rank 0, through the root.
typedef struct {
    uint32_t rank;
    bool is_staged; // it counts only if the node's next items do
    bytes_t data;
} work_result_t;
MESSAGE(work_result, 46, rank, is_staged, data);

// What a result takes of a node's credit.
static inline size_t work_result_bytes(const work_result_t *result)
{
    return sizeof result->rank + result->data.size;
}

// Rank 0's node to root: it has taken so much.
typedef struct {
    uint64_t bytes;
} work_taken_t;
MESSAGE(work_taken, 47, bytes);

// Root to node: it may send so much more.
typedef struct {
    uint64_t bytes;
} work_credit_t;
MESSAGE(work_credit, 48, bytes);

// Node to root: the share of its tasks' time, of 255, in which they had work since it last told that.
typedef struct {
    uint8_t share;
} work_busy_t;
MESSAGE(work_busy, 49, share);

// Node to root: a task has just spent this long on a packet that will not count.
typedef struct {
    double seconds;
} work_waste_t;
MESSAGE(work_waste, 50, seconds);

// Node to root, at the end: all that it has not yet told.
typedef struct {
    uint64_t packets;
    double busy_s;
    uint8_t busy_share;
    bytes_t values;
} work_tally_t;
MESSAGE(work_tally, 51, packets, busy_s, busy_share, values);

// Root to a shared node: whether its tasks are to take no packets.
typedef struct {
    bool is_on;
} work_rest_t;
MESSAGE(work_rest, 52, is_on);

// Root to a resting node: after this long, a stuck packet is to be done elsewhere.
typedef struct {
    double patience_s;
} work_recall_t;
MESSAGE(work_recall, 53, patience_s);

#endif
