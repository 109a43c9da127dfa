// SPDX-License-Identifier: GPL-2.0-or-later
// Hands commands to the slots. The dealer says how many go where, and when a straggler is worth a copy.
#ifndef DWM_SDWM_RUN_FARM_DEAL_H
#define DWM_SDWM_RUN_FARM_DEAL_H

#include "sdwm/run/farm/crew.h"
#include "sdwm/run/farm/waiting.h"

// Gives the slot a retry, if one suits it.
void deal_retry_to(crew_t *crew, waiting_t *waiting, slot_t *slot);
// Returns when it is next due, if nothing else happens.
double deal_all(crew_t *crew, waiting_t *waiting);

#endif
