// SPDX-License-Identifier: MIT
#include "report/timeline.h"

#include <math.h>

const char *report_use_key(report_use_t use)
{
    static const char *const keys[REPORT_USE_COUNT] = {"work",    "redone", "idle",
                                                       "yielded", "lost",   "startup"};
    return keys[use];
}

void report_timeline_set(report_timeline_t *timeline, int interval, const double shares[REPORT_USE_COUNT])
{
    double sum = 0;
    for (int use = 0, given = 0; use < REPORT_USE_COUNT; use++) {
        sum += shares[use];
        given += timeline->percent[use][interval] = fmin(100, round(100 * sum)) - given;
    }
}

// Takes as much as is wanted of the room that is left.
static double take(double *room, double wanted)
{
    double taken = fmax(0, fmin(*room, wanted));
    *room -= taken;
    return taken;
}

void report_timeline_make(report_timeline_t *timeline, double elapsed_s, report_strips_t strips)
{
    const wire_strip_t *sources[REPORT_USE_COUNT] = {
        [REPORT_WORK] = strips.busy,    [REPORT_REDONE] = strips.wasted,
        [REPORT_IDLE] = strips.watched, [REPORT_YIELDED] = strips.yielded,
        [REPORT_LOST] = strips.lost,    [REPORT_STARTUP] = strips.startup};
    double bin_s = wire_strip_bin_s(elapsed_s), seconds[REPORT_USE_COUNT][WIRE_STRIP_BINS];
    for (int use = 0; use < REPORT_USE_COUNT; use++)
        wire_strip_read(sources[use], bin_s, seconds[use]);
    double absent_s[WIRE_STRIP_BINS] = {0};
    if (strips.absent)
        wire_strip_read(strips.absent, bin_s, absent_s);
    *timeline = (report_timeline_t){0};
    for (int i = 0; i < REPORT_MAX_INTERVALS && i * bin_s < elapsed_s; i++) {
        double length_s = fmin(bin_s, elapsed_s - i * bin_s), room = 1, shares[REPORT_USE_COUNT];
        for (int use = 0; use < REPORT_USE_COUNT; use++)
            shares[use] = seconds[use][i] / length_s;
        double absent = take(&room, absent_s[i] / length_s);
        shares[REPORT_STARTUP] = take(&room, shares[REPORT_STARTUP]);
        shares[REPORT_LOST] = take(&room, shares[REPORT_LOST]);
        shares[REPORT_YIELDED] = take(&room, shares[REPORT_YIELDED]);
        shares[REPORT_REDONE] = take(&room, shares[REPORT_REDONE]);
        shares[REPORT_WORK] = take(&room, shares[REPORT_WORK] - shares[REPORT_REDONE]);
        shares[REPORT_IDLE] = take(&room, shares[REPORT_IDLE] - (1 - absent - room - shares[REPORT_STARTUP]));
        report_timeline_set(timeline, i, shares);
    }
}
