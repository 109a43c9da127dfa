// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the node's speed up to date: runs the full benchmark when the node is idle, and otherwise the short
// one, for as long as the score is provisional.
#ifndef DWM_AGENT_SPEED_H
#define DWM_AGENT_SPEED_H

#include <limits.h>

#include "agent/verdict.h"
#include "conf/conf.h"
#include "probe/child.h"
#include "probe/load.h"
#include "wire/status.h"

typedef struct {
    const conf_t *conf;
    const probe_layout_t *layout;
    double stated;
    bool is_shared;
    char path[PATH_MAX], key[PATH_MAX + 320];
    history_t history;
    bool has_score; // the verdict is fit to report
    verdict_t verdict;
    double usual[WIRE_PROFILE_COUNT]; // to judge a decline by; NAN if there is no telling
    bool failed;
    double retry_s;                   // how long to wait after the next failure or disturbance
    double next_full_s, next_short_s; // none starts earlier
    double spent_cpu_s, spent_s; // what the latest short runs have taken from jobs, and when the last ran
    // The benchmark under way, if child.pid is set
    probe_child_t child;
    bool is_short, is_beside_job;
    probe_load_t *watch;
    double started_s, looked_s, foreign_cpu_s;
    double next_s; // when speed_advance has something to do
} speed_t;

void speed_init(speed_t *speed, const conf_t *conf, const probe_layout_t *layout, const char *node);
void speed_stop(speed_t *speed);

// Call this at `next_s`, and with `readable` when a running child's output is.
void speed_advance(speed_t *speed, bool readable, double now_s);

// Sets the status's speeds and their source.
void speed_describe(const speed_t *speed, wire_status_t *status);

#endif
