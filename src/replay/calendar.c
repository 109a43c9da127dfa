// SPDX-License-Identifier: GPL-2.0-or-later
#include "replay/calendar.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "replay/bits.h"

// It lasts until the next one begins.
typedef struct {
    double from_s;
    uint64_t *reserved;
    bool follows_end; // of a reservation
} period_t;

struct replay_calendar {
    size_t words, count, cursor;
    period_t *periods;
    uint64_t *sets;
};

replay_calendar_t *replay_calendar_create(size_t words, size_t most_reservations)
{
    replay_calendar_t *calendar = malloc(sizeof *calendar);
    if (!calendar)
        return NULL;
    size_t capacity = 2 * most_reservations + 1;
    *calendar = (replay_calendar_t){.words = words,
                                    .periods = calloc(capacity, sizeof(period_t)),
                                    .sets = calloc(capacity, words * sizeof(uint64_t))};
    if (!calendar->periods || !calendar->sets) {
        replay_calendar_destroy(calendar);
        return NULL;
    }
    calendar->periods[0] = (period_t){.from_s = -INFINITY, .reserved = calendar->sets};
    replay_calendar_clear(calendar);
    return calendar;
}

void replay_calendar_destroy(replay_calendar_t *calendar)
{
    if (!calendar)
        return;
    free(calendar->periods);
    free(calendar->sets);
    free(calendar);
}

// Nothing is ever reserved in the first period.
void replay_calendar_clear(replay_calendar_t *calendar)
{
    calendar->count = 1;
    calendar->cursor = 0;
}

// A plan looks at later and later times, so this goes on from the last answer.
static size_t period_at(replay_calendar_t *calendar, double at_s)
{
    size_t index = calendar->periods[calendar->cursor].from_s <= at_s ? calendar->cursor : 0;
    while (index + 1 < calendar->count && calendar->periods[index + 1].from_s <= at_s)
        index++;
    return calendar->cursor = index;
}

// Returns the period that begins at this time.
static period_t *split_at(replay_calendar_t *calendar, double at_s)
{
    size_t index = period_at(calendar, at_s);
    period_t *period = &calendar->periods[index];
    if (period->from_s == at_s)
        return period;
    memmove(period + 1, period, (calendar->count - index) * sizeof *period);
    period[1] = (period_t){.from_s = at_s, .reserved = calendar->sets + calendar->count++ * calendar->words};
    memcpy(period[1].reserved, period->reserved, calendar->words * sizeof(uint64_t));
    return period + 1;
}

void replay_calendar_reserve(replay_calendar_t *calendar, double from_s, double to_s,
                             const replay_offer_t *taken, size_t count)
{
    period_t *period = split_at(calendar, from_s), *end = split_at(calendar, to_s);
    end->follows_end = true;
    for (; period < end; period++)
        for (size_t i = 0; i < count; i++)
            bits_add(period->reserved, taken[i].node);
}

bool replay_calendar_filter(replay_calendar_t *calendar, double from_s, double to_s, uint64_t *nodes,
                            const uint64_t *wanted, size_t least)
{
    const period_t *period = &calendar->periods[period_at(calendar, from_s)];
    for (; period < calendar->periods + calendar->count && period->from_s <= to_s; period++) {
        bits_subtract(nodes, period->reserved, calendar->words);
        if (!bits_share(nodes, wanted, calendar->words, least))
            return false;
    }
    return true;
}

double replay_calendar_next_end_s(replay_calendar_t *calendar, double after_s)
{
    for (size_t i = period_at(calendar, after_s) + 1; i < calendar->count; i++)
        if (calendar->periods[i].follows_end)
            return calendar->periods[i].from_s;
    return INFINITY;
}
