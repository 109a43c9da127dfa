// SPDX-License-Identifier: GPL-2.0-or-later
// A task of the run: runs the commands that the dispatcher sends, one at a time.
#ifndef DWM_SDWM_RUN_WORKER_H
#define DWM_SDWM_RUN_WORKER_H

#include "libdwm/mailbox.h"
#include "sdwm/run/start/task.h"

// Only rank 0's `dispatcher` counts.
_Noreturn void worker_serve(task_t *task, mailbox_address_t dispatcher, double timeout_s);

#endif
