// SPDX-License-Identifier: GPL-2.0-or-later
// The nodes that one pass of backfill has reserved, over time. As in Slurm, a reservation is of whole nodes.
#ifndef DWM_REPLAY_CALENDAR_H
#define DWM_REPLAY_CALENDAR_H

#include "replay/select.h"

typedef struct replay_calendar replay_calendar_t;

// `words` is the length of a set of nodes.
replay_calendar_t *replay_calendar_create(size_t words, size_t most_reservations);
void replay_calendar_destroy(replay_calendar_t *calendar);

void replay_calendar_clear(replay_calendar_t *calendar);
// From `from_s`, and up to but not at `to_s`.
void replay_calendar_reserve(replay_calendar_t *calendar, double from_s, double to_s,
                             const replay_offer_t *taken, size_t count);

// Removes from `nodes` those that are reserved at any time from `from_s` to `to_s`. Returns false, perhaps
// before it has removed all, if fewer than `least` of the `wanted` nodes remain.
bool replay_calendar_filter(replay_calendar_t *calendar, double from_s, double to_s, uint64_t *nodes,
                            const uint64_t *wanted, size_t least);

// The first time after `after_s` at which a reservation ends, or INFINITY.
double replay_calendar_next_end_s(replay_calendar_t *calendar, double after_s);

#endif
