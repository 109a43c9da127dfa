// SPDX-License-Identifier: GPL-2.0-or-later
#ifndef DWM_SERVICES_USAGE_MESSAGES_H
#define DWM_SERVICES_USAGE_MESSAGES_H

#include "common/message.h"

// To all nodes: measure from now on, for the record of this run. The step's, 0, needs no such order.
typedef struct {
    uint32_t run;
} usage_begin_t;
MESSAGE(usage_begin, 200, run);

// To all nodes, which answer with their last figures.
typedef struct {
    uint32_t run;
} usage_end_t;
MESSAGE(usage_end, 201, run);

// To all nodes: the record's work has stopped for now, or goes on. Meanwhile they take no samples for it.
typedef struct {
    uint32_t run;
    bool is_resting;
} usage_rest_t;
MESSAGE(usage_rest, 247, run, is_resting);

// From a node that measures: at its start, now and then, and at the end. Each replaces the one before.
typedef struct {
    uint32_t run;
    bool is_last;
    uint32_t ranks;   // the most that a daemon of mpirun has had at once
    bytes_t measured; // as wire_put_measured writes it
} usage_figures_t;
MESSAGE(usage_figures, 202, run, is_last, ranks, measured);

#endif
