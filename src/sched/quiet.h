// SPDX-License-Identifier: GPL-2.0-or-later
// Decides when a pool is finished. Each node tells its state when it falls idle, with how many lists of
// packets it has sent and received. Equal sums can mislead, since the states are of different moments; so all
// are then asked again, and the pool is finished if no count has moved.
#ifndef DWM_SCHED_QUIET_H
#define DWM_SCHED_QUIET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    SCHED_BUSY,
    SCHED_IDLE,
    SCHED_STALLED, // all its tasks are producers that are held back
    SCHED_RETIRED, // idle for good
    SCHED_STATES,
} sched_state_t;

typedef struct {
    sched_state_t state;
    uint64_t sent, received;
    uint64_t probe; // the last that it has seen
} sched_quiet_node_t;

typedef struct {
    sched_quiet_node_t *nodes;
    size_t count, in_state[SCHED_STATES], answers;
    uint64_t in_flight, probe;
    bool probing;
} sched_quiet_t;

typedef enum {
    SCHED_GO_ON,
    SCHED_PROBE, // send `probe` to every node
    SCHED_GROW,  // let the producers go on
    SCHED_FINISHED,
} sched_verdict_t;

// `nodes` is the caller's, and all zeros.
sched_quiet_t sched_quiet_begin(sched_quiet_node_t *nodes, size_t count);
sched_verdict_t sched_quiet_note(sched_quiet_t *quiet, size_t node, sched_quiet_node_t news);

#endif
