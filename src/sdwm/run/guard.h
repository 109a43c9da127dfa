// SPDX-License-Identifier: GPL-2.0-or-later
// Sees to it that nothing a command starts outlives its task. Without cgroups, Slurm loses sight of a process
// that leaves its parent or its process group.
#ifndef DWM_SDWM_RUN_GUARD_H
#define DWM_SDWM_RUN_GUARD_H

// Forks, and returns only in the child, the worker. The parent passes signals on and ends as the worker did.
// Both adopt orphans, and whichever of them is left kills all their descendants.
void guard_start(void);

#endif
