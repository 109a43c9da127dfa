// SPDX-License-Identifier: GPL-2.0-or-later
// cons_tres fills a job's nodes in the order in which it picks them. To move tasks off a node, DWM tries
// again with some of that node's cores set aside, as slurmctld does for a reservation.
#ifndef DWM_SELECT_CORES_H
#define DWM_SELECT_CORES_H

#include "place/place.h"
#include "steer.h"

typedef struct cores cores_t;

// After a trial that started the job. Returns NULL if its tasks are to stay where they are.
cores_t *cores_create(const steer_call_t *call, const place_t *place);
void cores_destroy(cores_t *cores);

// For these two, the job must have been given the same nodes again.
// Sets aside all but its share of the job's cores on each node that has at least that. Returns false if
// none has more.
bool cores_set_aside(cores_t *cores);
// Whether the job now holds more CPUs than it did at first.
bool cores_have_grown(const cores_t *cores);

// Stands in for the first of the call's tail.
void *cores_excluded(cores_t *cores);

#endif
