// SPDX-License-Identifier: GPL-2.0-or-later
// What jobs hold on each node. cons_tres keeps that to itself, so this is a second count, used only as a
// hint: it ignores resizing, and a node's count starts afresh whenever it has no job.
#ifndef DWM_SELECT_USAGE_H
#define DWM_SELECT_USAGE_H

#include "compat.h"

typedef struct {
    uint32_t cpus;
    uint64_t memory_mib;
} usage_t;

// Starts again with all nodes empty. Returns false if memory ran out.
bool usage_reset(void);
void usage_add(const job_record_t *job);
void usage_remove(const job_record_t *job);
usage_t usage_of(const node_record_t *node);

#endif
