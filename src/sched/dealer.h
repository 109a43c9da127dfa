// SPDX-License-Identifier: GPL-2.0-or-later
// Decides which of a run's slots gets how many of its waiting commands, and when a straggler is worth a copy.
// Pure: the caller has the commands and the time. A slot runs one command at a time, and short ones wait
// behind it. Only `create` visits every slot.
#ifndef DWM_SCHED_DEALER_H
#define DWM_SCHED_DEALER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct dealer dealer_t;

typedef struct {
    size_t slot;
    uint64_t count;  // of waiting commands, at most; 0 for a copy
    size_t original; // the slot whose running command is to be copied
    double keep_s;   // after this long the slot hands back all that it has not started
} dealer_move_t;

// `speeds` are above 0, on any scale. All slots start closed, and at most `most_busy` will have commands at
// once. NULL if memory runs out.
dealer_t *dealer_create(const double *speeds, size_t slots, uint32_t most_busy);
void dealer_destroy(dealer_t *dealer);
// So many more, closed, whose speed is on the same scale. Returns false if memory runs out.
bool dealer_add_slots(dealer_t *dealer, size_t slots, double speed, uint32_t most_busy);

// A closed slot gets no more, but keeps what it has.
void dealer_set_open(dealer_t *dealer, size_t slot, bool is_open);
// Replaces what was expected of it, on a scale where the fastest has 1. Its measurements stay.
void dealer_set_speed(dealer_t *dealer, size_t slot, double speed);
// Whether the command that the slot is running may be copied.
void dealer_allow_copy(dealer_t *dealer, size_t slot, bool is_allowed);

// The slot has been given one more command, for whatever reason.
void dealer_note_given(dealer_t *dealer, size_t slot, double now_s);
// Its first has ended by itself. `run_s` is NAN if it says nothing of the slot's speed.
void dealer_note_ended(dealer_t *dealer, size_t slot, double run_s, double now_s);
// One has come back unfinished.
void dealer_note_returned(dealer_t *dealer, size_t slot);

// The slot is idle, or could take commands behind its running one.
void dealer_ask(dealer_t *dealer, size_t slot);
// Gives the next move that is due, and forgets that slot's request. Call it until it returns false, after
// each of the calls above and at dealer_wake_s, which is INFINITY if nothing depends on the time.
bool dealer_next(dealer_t *dealer, uint64_t waiting, double now_s, dealer_move_t *move);
double dealer_wake_s(const dealer_t *dealer);

// At the recent rates, the time in which so many commands would be started.
double dealer_left_s(const dealer_t *dealer, uint64_t waiting);

#endif
