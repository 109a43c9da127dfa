// SPDX-License-Identifier: GPL-2.0-or-later
// --shrink. Slurm may take its time over each resize, so a process of its own, the giver, deals with it.
#ifndef DWM_SDWM_ELASTIC_SHRINK_H
#define DWM_SDWM_ELASTIC_SHRINK_H

// Dies if this process is in a job that it cannot shrink.
void shrink_check(void);
// Call it once the job's brokers have answered. It does nothing outside a job, or in one of a single node.
void shrink_start(void);
// Returns when no resize is under way and none will begin, so that the script's next step finds the job at
// rest. The giver also ends if this process does.
void shrink_finish(void);

#endif
