// SPDX-License-Identifier: GPL-2.0-or-later
// Measures the rate at which one broker can send to another, in a few hundredths of a second.
#ifndef DWM_SERVICES_BCAST_GAUGE_H
#define DWM_SERVICES_BCAST_GAUGE_H

#include "overlay/link.h"
#include "services/bcast/messages.h"
#include "wire/launch.h"

// The rate is 0 after a failure.
typedef void gauge_done_f(void *owner, uint32_t round, double bytes_per_s);

// Calls the sender, and then `done`, once.
void gauge_measure(reactor_t *reactor, const step_t *step, const char *endpoint, uint32_t round,
                   gauge_done_f *done, void *owner);
// The route for a guest's `gauge_flow`.
bool gauge_serve(void *unused, sender_t sender, const void *request);

#endif
