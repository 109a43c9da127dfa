// SPDX-License-Identifier: GPL-2.0-or-later
// Runs a meter on the reactor.
#ifndef DWM_SERVICES_USAGE_METERING_H
#define DWM_SERVICES_USAGE_METERING_H

#include "meter/meter.h"
#include "overlay/reactor.h"
#include "wire/launch.h"

typedef struct metering metering_t;

// It measures the launch's subject, and calls the function, if any, after each sample of its timer.
metering_t *metering_open(reactor_t *reactor, const launch_t *launch, watch_f *on_sample, void *owner);
// NULL if memory ran out, which the meter's functions allow.
meter_t *metering_meter(const metering_t *metering);
// It runs from the start. While it does not, it has no timer.
void metering_run(metering_t *metering, bool is_wanted);
// Takes NULL.
void metering_note_exit(metering_t *metering, const launch_exit_t *exit);

#endif
