// SPDX-License-Identifier: GPL-2.0-or-later
// Where a run that gives nodes back puts its last commands, so that it holds the fewest nodes for the least
// time. Pure.
#ifndef DWM_SCHED_PACKING_H
#define DWM_SCHED_PACKING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    PACKING_OPEN,
    PACKING_RESERVE, // it gets no commands for now, but stays in case the others turn out to be held up
    PACKING_SPARE,   // it gets no more, and can go once it is idle
} packing_verdict_t;

typedef struct {
    double speed;
    uint32_t id;
    bool is_home;         // the job keeps it to the end in any case
    uint32_t slots, busy; // the first that the run could use
    uint32_t held_up;     // busy ones whose command has outlasted the patience
    packing_verdict_t verdict;
} packing_node_t;

typedef struct {
    uint64_t waiting;   // UINT64_MAX if more may come
    uint32_t most_busy; // at once
    bool is_patient;    // the waiting commands can wait for those that run now
} packing_demand_t;

// Puts first the nodes on which a command that outlasts the others costs least.
void packing_rank(packing_node_t *nodes, size_t count);
// Gives each of the ranked nodes its verdict.
void packing_choose(packing_node_t *nodes, size_t count, packing_demand_t demand);

typedef struct {
    double each_s; // a command that has run for longer is not waited for
    double total_s;
} packing_patience_t;

// For how long the last commands may wait for better nodes, where commands take `mean_s` and the run has
// taken `elapsed_s`. Both are 0 where one command is a large part of the run.
packing_patience_t packing_patience(double mean_s, double elapsed_s);

#endif
