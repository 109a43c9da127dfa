// SPDX-License-Identifier: GPL-2.0-or-later
// Waits for submitted commands on the open line, and prints their output, their failures and the report.
#ifndef DWM_SDWM_QUEUE_COLLECT_H
#define DWM_SDWM_QUEUE_COLLECT_H

#include "services/queue/messages.h"

// Both return the exit status of `sdwm wait` or `sdwm cancel`, and die if the line closes.
int collect(const queue_wait_t *wait);
int collect_cancelled(const queue_cancel_t *cancel);

#endif
