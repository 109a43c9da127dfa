// SPDX-License-Identifier: GPL-2.0-or-later
// A benchmark says how fast a node computes, which does not matter to a command that sleeps, downloads or
// runs on a GPU. So the workers are asked now and then what their commands are doing, and a node counts as
// slow only for the share of the time that they compute.
#ifndef DWM_SDWM_RUN_FARM_ACTIVITY_H
#define DWM_SDWM_RUN_FARM_ACTIVITY_H

#include "sdwm/run/farm/crew.h"

typedef struct {
    crew_t *crew;
    double fastest;
    double computing_s, waiting_s; // as they would be on the fastest node
    double answer_s;               // what one answer to the latest look stands for
    double looked_s, withheld_s;   // the second is when slots began to be left idle, or 0
    uint32_t next_slot;
} activity_t;

activity_t activity_begin(crew_t *crew);
void activity_add_host(activity_t *activity, const host_t *host);
void activity_note(activity_t *activity, const slot_t *slot, bool computes);
// From above 0 to 1.
double activity_computing_share(const activity_t *activity);
// After dealing, with the number of commands that wait and that have ended. Returns when it is next due.
// `withholds` if slow slots may be idle for their speed.
double activity_tend(activity_t *activity, uint64_t waiting, uint64_t ended, bool withholds);

#endif
