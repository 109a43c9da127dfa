// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the node's speed up to date: decides when to benchmark, and which results to believe.
#ifndef DWM_AGENT_SPEED_H
#define DWM_AGENT_SPEED_H

#include <limits.h>

#include "agent/history.h"
#include "conf/conf.h"
#include "probe/child.h"
#include "probe/load.h"
#include "wire/status.h"

typedef struct {
    const conf_t *conf;
    const probe_layout_t *layout;
    double stated;
    char path[PATH_MAX], key[PATH_MAX + 320];
    history_t history;
    bool failed;
    bool in_doubt;  // the last run was the first to show a decline
    double retry_s; // how long to wait after the next failure or disturbance
    // The benchmark under way, if child.pid is set
    probe_child_t child;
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
