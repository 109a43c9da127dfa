// SPDX-License-Identifier: MIT
#ifndef DWM_COMMON_CLOCK_H
#define DWM_COMMON_CLOCK_H

// Seconds on the monotonic clock.
double clock_now_s(void);

#endif
