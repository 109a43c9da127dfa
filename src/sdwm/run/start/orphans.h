// SPDX-License-Identifier: GPL-2.0-or-later
// Without Slurm, each run has its own brokers. When its dispatcher is killed, the workers still give their
// commands time to save their state, and a new run in that folder must not start the same ones meanwhile.
//
// So a dispatcher and its workers each lock one byte of the folder, at a place that follows from the
// dispatcher's process id. The kernel drops a lock with its holder, and nothing is left to clear up.
#ifndef DWM_SDWM_RUN_START_ORPHANS_H
#define DWM_SDWM_RUN_START_ORPHANS_H

// In a dispatcher, before it starts its workers: waits for those that have lost theirs.
void orphans_await(void);
// In its child, before that forks the workers.
void orphans_enlist(void);

#endif
