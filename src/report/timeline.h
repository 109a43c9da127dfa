// SPDX-License-Identifier: MIT
// How a node's time was spent, interval by interval.
#ifndef DWM_REPORT_TIMELINE_H
#define DWM_REPORT_TIMELINE_H

#include "wire/strip.h"

typedef enum {
    REPORT_WORK,
    REPORT_REDONE,
    REPORT_IDLE,
    REPORT_YIELDED,
    REPORT_LOST,
    REPORT_STARTUP,
    REPORT_USE_COUNT,
} report_use_t;

enum {
    REPORT_MAX_INTERVALS = WIRE_STRIP_BINS
};

// Percent of the time of the node's tasks. What an interval lacks of 100 was not measured.
typedef struct {
    uint8_t percent[REPORT_USE_COUNT][REPORT_MAX_INTERVALS];
} report_timeline_t;

// As in JSON.
const char *report_use_key(report_use_t use);

// A node's measurements, in which a second stands for all its tasks. Where they overlap, the earlier field
// wins. `busy` includes `wasted`; and `watched`, the time in which idleness would be known, includes both.
typedef struct {
    const wire_strip_t *startup, *lost, *yielded, *wasted, *busy, *watched;
    const wire_strip_t *absent; // optional: the job did not have the node, so that time is nothing else
} report_strips_t;

// Its intervals are wire_strip_bin_s(elapsed_s) long, but for the last.
void report_timeline_make(report_timeline_t *timeline, double elapsed_s, report_strips_t strips);
// Sets an interval from shares of 1. Rounding never takes their sum over 100.
void report_timeline_set(report_timeline_t *timeline, int interval, const double shares[REPORT_USE_COUNT]);

#endif
