// SPDX-License-Identifier: GPL-2.0-or-later
// Sees to it that nothing a command starts outlives its task. Without cgroups, Slurm loses sight of a process
// that leaves its parent or its process group.
#ifndef DWM_SDWM_RUN_GUARD_H
#define DWM_SDWM_RUN_GUARD_H

#include <stdbool.h>
#include <sys/types.h>

enum {
    GUARD_MAX_CHILDREN = 500 // in one look
};

// Forks, and returns only in the child, the worker. The parent passes signals on and ends as the worker did.
// Both adopt orphans, and whichever of them is left kills all their descendants, unless the worker has exited
// with status 0.
void guard_start(void);

// Both are safe in a signal handler. The children include adopted orphans.
size_t guard_list_children(pid_t children[GUARD_MAX_CHILDREN]);
// `is_spared` may be NULL.
void guard_kill_descendants(bool (*is_spared)(pid_t child, const void *context), const void *context);

_Noreturn void guard_die_of(int signal_number);

#endif
