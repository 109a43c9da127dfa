// SPDX-License-Identifier: MIT
// The ranks of a PMIx launcher meet, and learn where their brokers are to be.
#ifndef DWM_LIBDWM_MEET_H
#define DWM_LIBDWM_MEET_H

#include "libdwm/brokers.h"
#include "libdwm/launcher.h"
#include "libdwm/start.h"

// Collective. Opens the sockets of the brokers that this rank is to start, and fills in what they need of
// `plan`. If `plan->ranks` is 1, nothing else has been done. A false result follows an error.
bool meet(const launcher_t *launcher, uint32_t timeout_s, brokers_plan_t *plan, start_t *start);

#endif
