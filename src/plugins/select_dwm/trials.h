// SPDX-License-Identifier: GPL-2.0-or-later
// Lets src/place try lists of nodes on cons_tres, and leaves no trace of the trials that it rejects.
#ifndef DWM_SELECT_TRIALS_H
#define DWM_SELECT_TRIALS_H

#include "place/place.h"
#include "steer.h"

// Answers a call for a start or a plan, and sets cons_tres's status. Returns false if memory runs out.
bool trials_choose(const steer_call_t *call, place_t *place, int *status);
// Answers a test of whether the job could ever run, from the listed nodes. Returns cons_tres's status.
int trials_test_listed(const steer_call_t *call, place_t *place);
// Sets all the nodes that slurmctld offered in the call again.
void trials_offer_all(const place_t *place, const steer_call_t *call);

#endif
