// SPDX-License-Identifier: GPL-2.0-or-later
// The ranks of a libdwm program in a stand-in step. They keep to libdwm's protocol, but never block.
//
// Every work sums one number. In a loop, item i adds i + 1. In a pool, a packet is a depth: it adds 1, and
// unless it is 0 it puts two packets of the next lower depth. If the work gathers, each packet is also sent
// as a result.
#ifndef DWM_TESTS_SERVICES_FAKE_RANKS_H
#define DWM_TESTS_SERVICES_FAKE_RANKS_H

#include "fake.h"
#include "sched/ranges.h"
#include "services/collective/messages.h"
#include "wire/deque.h"

typedef struct {
    link_t *link; // NULL once it is dead
    deque_t deque;
    double packet_s; // the time that it says that it needs for an item
    bool is_stuck;   // ranks_work passes it over

    // In the current work.
    bool has_packet, waits, is_over, has_ended;
    sched_range_t packet; // in a pool, `lo` is the depth
    uint64_t frames, packets;
} rank_t;

extern rank_t ranks[FAKE_MOST_NODES * FAKE_MOST_TASKS];

#define CALL(...) ((wire_call_t){.kind = __VA_ARGS__})
#define SUMS .reductions = {1, {{1, WIRE_INT64, WIRE_SUM}}}
#define LOOP(items, ...) CALL(WIRE_CALL_LOOP, .second = items, SUMS, __VA_ARGS__)
#define POOL(...) CALL(WIRE_CALL_POOL, SUMS, __VA_ARGS__)

// Attaches and calls dwm_init, without waiting for the answer.
void rank_open(uint32_t rank);
void rank_enter(uint32_t rank, wire_call_t call);
void rank_kill(uint32_t rank);
void rank_seed(uint32_t rank, int64_t depth);
// As dwm_loop_next: commits its packet, and returns whether it has another.
bool rank_next(uint32_t rank);
// As dwm_loop_end, which cancels the work unless that is over.
void rank_end(uint32_t rank);

// These act on all that live, and expect the answer.

void ranks_open(void);
#define OPEN_PROGRAM(...) (OPEN(__VA_ARGS__), ranks_open())
// Returns the last rank's answer.
const program_release_t *ranks_call(wire_call_t call);
// Each takes so many turns, with 10 ms between them.
void ranks_work(unsigned turns);
// Works to the end, and returns the sum.
int64_t ranks_finish(void);
// All are refused, for a reason that has these words.
void ranks_expect_failure(const char *words);

static inline int64_t sum_of(const program_release_t *release)
{
    int64_t sum;
    assert_int_equal(release->answer.size, sizeof sum);
    memcpy(&sum, release->answer.data, sizeof sum);
    return sum;
}

static inline int64_t sum_of_loop(int64_t items)
{
    return items * (items + 1) / 2;
}

static inline int64_t sum_of_tree(int depth)
{
    return (2 << depth) - 1;
}

#endif
