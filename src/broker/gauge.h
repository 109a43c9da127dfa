// SPDX-License-Identifier: GPL-2.0-or-later
// Measures the rate at which one broker can send to another, in a few hundredths of a second.
#ifndef DWM_BROKER_GAUGE_H
#define DWM_BROKER_GAUGE_H

#include "broker/link.h"

// The rate is 0 after a failure.
typedef void gauge_done_t(void *owner, uint32_t round, double bytes_per_s);

// Calls the sender, and then `done`, once.
void gauge_measure(struct event_base *base, const step_t *step, const char *endpoint, uint32_t round,
                   gauge_done_t *done, void *owner);
// Takes over a link on which WIRE_GAUGE has come.
void gauge_serve(link_t *link);

#endif
