// SPDX-License-Identifier: GPL-2.0-or-later
// What becomes of a command when its attempt is over. Its end is its last word, unless it has failed and the
// user has asked for retries. One that has not run to its end waits again.
#ifndef DWM_SDWM_RUN_FARM_ENDINGS_H
#define DWM_SDWM_RUN_FARM_ENDINGS_H

#include "sdwm/run/farm/summary.h"
#include "sdwm/run/farm/suspects.h"
#include "sdwm/run/farm/waiting.h"
#include "sdwm/run/ledger/ledger.h"

typedef struct {
    const options_t *options;
    ledger_t *ledger;
    crew_t *crew;
    waiting_t *waiting;
    suspects_t *suspects;
    summary_t *summary;
    bool is_stopping; // so a command that comes back keeps what it has printed
    double died_s;    // when a worker last has
} endings_t;

// For the slot's running command.
void endings_take_end(endings_t *endings, slot_t *slot, const ending_t *ending);
// For any of its commands. Returns false if it has no such one.
bool endings_take_back(endings_t *endings, slot_t *slot, uint64_t number);
// Takes back all that the slot holds, to be run again after `hold_s`. If its worker `has_died`, the running
// command may be why.
void endings_recall(endings_t *endings, slot_t *slot, double hold_s, bool has_died);
// For the report: the slot's running command will not reach its end.
void endings_count_waste(endings_t *endings, const slot_t *slot);
// Settles the commands that have killed their workers. Returns when it is next due.
double endings_tend(endings_t *endings);

#endif
