// SPDX-License-Identifier: GPL-2.0-or-later
// Sees to it that nothing a command starts outlives its task. Without cgroups, Slurm loses sight of a process
// that leaves its parent or its process group.
#ifndef DWM_SDWM_RUN_GUARD_H
#define DWM_SDWM_RUN_GUARD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    GUARD_MAX_CHILDREN = 500 // in one look
};

// Forks, and returns only in the child, the worker. The parent passes signals on and ends as the worker did.
// Both adopt orphans, and whichever of them is left kills all their descendants, unless the worker has exited
// with status 0.
//
// It returns 0 in the task's own worker. It returns once more for each guard_ask_for_worker, with that
// serial, in a further worker that has a guard of its own.
uint32_t guard_start(void);
// In a task's own worker. The new one is the guard's descendant, and so is none of this worker's commands. It
// dies with this worker if that is killed, and else the task lasts until it has ended.
void guard_ask_for_worker(uint32_t serial);

// In a worker: from now on, this signal kills all its descendants, and then itself.
void guard_end_all_on(int signal_number);

// Both are safe in a signal handler. The children include adopted orphans.
size_t guard_list_children(pid_t children[GUARD_MAX_CHILDREN]);
// `is_spared` may be NULL.
void guard_kill_descendants(bool (*is_spared)(pid_t child, const void *context), const void *context);

_Noreturn void guard_die_of(int signal_number);

#endif
