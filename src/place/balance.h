// SPDX-License-Identifier: GPL-2.0-or-later
// The policy "balanced": orders nodes by the job's own time on each, plus the time that larger jobs should
// lose for want of the room that it takes there.
#ifndef DWM_PLACE_BALANCE_H
#define DWM_PLACE_BALANCE_H

#include "place/place.h"

// For nodes that have their class and a rank in their tier: sets each one's order within the tier, and
// sets `is_spared`. A job of several nodes runs at the pace of its slowest, so nodes faster than class
// `pace` gain it nothing. Returns false, and changes nothing, if memory ran out.
bool place_balance(place_t *place, uint8_t pace);

#endif
