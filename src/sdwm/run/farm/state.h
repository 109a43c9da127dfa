// SPDX-License-Identifier: GPL-2.0-or-later
// What inbox.c, which takes the root's messages, shares with farm.c, which acts on them.
#ifndef DWM_SDWM_RUN_FARM_STATE_H
#define DWM_SDWM_RUN_FARM_STATE_H

#include "sdwm/run/farm/activity.h"
#include "sdwm/run/farm/endings.h"
#include "sdwm/run/farm/farm.h"
#include "sdwm/run/farm/pace.h"
#include "sdwm/run/farm/rest.h"
#include "sdwm/run/farm/shrinking.h"

struct farm {
    farm_parts_t parts;
    crew_t crew;
    waiting_t waiting;
    suspects_t *suspects;
    asks_t *asks; // NULL where all commands have the same needs
    rest_t *rest;
    shrinking_t *shrinking; // NULL without --shrink
    endings_t endings;
    bool pace_varies;
    pace_basis_t pace;
    activity_t activity;

    double silence_s; // after which the root gives a node up
    uint64_t taken_bytes;
    int64_t told_wanted;
    bool may_start;
    char obstacle[WIRE_TEXT_BYTES]; // or ""
    int quit_signal;
    bool has_lost_node, has_had_commands_cut_off;
};

static inline bool farm_may_start(const farm_t *farm)
{
    return farm->may_start && !*farm->obstacle && !farm->endings.is_stopping &&
           farm->parts.ledger->halt_status < 0;
}

#endif
