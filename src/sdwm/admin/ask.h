// SPDX-License-Identifier: GPL-2.0-or-later
// Puts questions to select/dwm in the controller. Slurm's configuration must be loaded.
#ifndef DWM_SDWM_ASK_H
#define DWM_SDWM_ASK_H

#include "wire/query.h"
#include "wire/status.h"

typedef wire_answer_t answer_t;

// Tries each controller in turn. Call answer_free afterwards in any case.
bool ask(wire_query_t question, uint32_t job, answer_t *answer);
void answer_free(answer_t *answer);

typedef struct {
    const char *name;     // lies in the answer
    double age_s;         // NAN if the node has never reported
    wire_status_t status; // a stale report's figures are unknown
    wire_gpus_t *gpus;    // NULL if it has none
} node_view_t;

typedef struct {
    answer_t answer;
    double reference; // the score that is 100%
    node_view_t *nodes;
    size_t count;
} cluster_view_t;

// On failure the cause is in `view->answer`. Call cluster_view_free afterwards in any case.
bool ask_nodes(cluster_view_t *view);
// The second half of ask_nodes: fills in the view from its answer's fields.
bool cluster_view_read(cluster_view_t *view);
void cluster_view_free(cluster_view_t *view);

#endif
