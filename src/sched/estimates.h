// SPDX-License-Identifier: GPL-2.0-or-later
// Learns how long commands take from like ones that have ended. Pure, and of bounded size.
//
// Commands are of one *kind* if they have the same needs and differ only in their numbers, and of one
// *family* if they have the same needs and program. A *length* is the time that a command would take alone on
// a node of speed 1. Within a kind, lengths are in proportion to the commands' time limits. A number also
// links kinds: if `trim s17` was long, so may `align s17` be.
#ifndef DWM_SCHED_ESTIMATES_H
#define DWM_SCHED_ESTIMATES_H

#include "sched/needs.h"

enum {
    LIKENESS_NUMBERS = 4
};

typedef struct estimates estimates_t;

// What is kept of a command.
typedef struct {
    uint16_t kind, family;
    uint32_t time_s;
    uint32_t numbers[LIKENESS_NUMBERS]; // their hashes, or 0
} likeness_t;

typedef struct {
    double length_s;
    double spread;    // the standard deviation, as a share of the length
    double computing; // the share of the length in which it computes, and does not sleep or wait for I/O
    bool is_known;    // otherwise all is a guess
    bool is_well_seen;
} estimate_t;

// NULL if memory runs out.
estimates_t *estimates_create(void);
void estimates_destroy(estimates_t *estimates);

// A NUL in the text counts as a blank.
likeness_t estimates_liken(estimates_t *estimates, const char *text, size_t size, needs_t needs);
estimate_t estimates_get(const estimates_t *estimates, const likeness_t *likeness);

// A look has found the command computing, or not, and stands for so much of its length.
void estimates_note_seen(estimates_t *estimates, const likeness_t *likeness, bool computes, double length_s);
void estimates_note_length(estimates_t *estimates, const likeness_t *likeness, double length_s);

#endif
