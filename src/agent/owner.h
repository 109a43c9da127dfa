// SPDX-License-Identifier: GPL-2.0-or-later
// On a shared node: watches the owner closely, and throttles the jobs to what is left.
#ifndef DWM_AGENT_OWNER_H
#define DWM_AGENT_OWNER_H

#include <sys/types.h>

#include "probe/load.h"
#include "share/groups.h"
#include "share/judge.h"

typedef struct {
    judge_t judge;
    probe_load_t *load;
    groups_usage_t usage;
    double cpus, capacity; // the second is less under a container's quota
    int lifter;            // a socket to dwm-lift, or -1
    pid_t lifter_pid;
    bool throttles, has_complained;
    double looked_s;
    double next_s; // when owner_look is due
} owner_watch_t;

// Also lifts what an earlier agent has left, shared or not.
void owner_init(owner_watch_t *watch, bool is_shared, unsigned cpus);
void owner_look(owner_watch_t *watch, double now_s);

#endif
