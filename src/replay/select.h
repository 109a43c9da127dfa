// SPDX-License-Identifier: GPL-2.0-or-later
// A model of how select/cons_tres picks nodes on a flat network. It splits the offered nodes into rows of
// neighbours with one weight. It takes from the lightest rows first: the smallest that holds the rest of the
// job, or else the largest. Within a row, the job's last node is the one that it fills best.
#ifndef DWM_REPLAY_SELECT_H
#define DWM_REPLAY_SELECT_H

#include "replay/need.h"

// CPUs on one node: those that a job could have, or those that it takes.
typedef struct {
    uint32_t weight;
    uint16_t node, cpus;
} replay_offer_t;

typedef struct replay_select replay_select_t;

replay_select_t *replay_select_create(size_t node_count);
void replay_select_destroy(replay_select_t *select);

// The offers are in the order of their nodes, and each has room for the job. Returns what the job takes on
// each of its nodes, which is valid until the next call, or NULL if the offers cannot hold it.
const replay_offer_t *replay_select(replay_select_t *select, const replay_need_t *need,
                                    const replay_offer_t *offers, size_t count);

#endif
