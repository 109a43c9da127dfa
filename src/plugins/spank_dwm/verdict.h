// SPDX-License-Identifier: GPL-2.0-or-later
// Holds back the end of a batch script, or of salloc, until the job's watchdog has had its say.
#ifndef DWM_SPANK_VERDICT_H
#define DWM_SPANK_VERDICT_H

#include <slurm/spank.h>

// In task_exit. It returns at once in a job that has not used the queue.
void verdict_task_exit(spank_t spank);
// In the allocator. A salloc that would exit with 0 exits with 255 if its job has left commands undone.
void verdict_init_post_opt(void);

#endif
