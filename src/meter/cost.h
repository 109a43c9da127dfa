// SPDX-License-Identifier: GPL-2.0-or-later
// What measuring may cost, as shares of one CPU. Together they stay well under 1%, since in a lock-step
// program the time that is taken from one rank is lost to all.
#ifndef DWM_METER_COST_H
#define DWM_METER_COST_H

#include <time.h>

#define COST_OF_SAMPLES 0.004
#define COST_OF_SHARES 0.002
#define COST_OF_GPUS 0.001

// The CPU time of the calling thread.
static inline double cost_so_far_s(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec + used.tv_nsec * 1e-9;
}

#endif
