// SPDX-License-Identifier: GPL-2.0-or-later
#ifndef DWM_SCHED_PERIOD_H
#define DWM_SCHED_PERIOD_H

#include <math.h>
#include <stddef.h>

// The work in one lease: long enough to hide a round trip and to spare the root, short enough to follow a
// changing load. Where items may be copied, a busy node must commit at least every other such period, if need
// be no items.
static inline double sched_lease_s(size_t nodes)
{
    return fmax(0.25, nodes / 10000.0);
}

#endif
