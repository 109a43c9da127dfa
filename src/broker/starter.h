// SPDX-License-Identifier: GPL-2.0-or-later
// Watches the task that started this broker. Under srun --wait-for-children, Slurm takes a task for ended
// only when its cgroup is empty. The broker is in that cgroup, so it would wait for word of this task for
// ever.
#ifndef DWM_BROKER_STARTER_H
#define DWM_BROKER_STARTER_H

#include <stdbool.h>
#include <sys/types.h>

#include "overlay/reactor.h"

// Calls `on_end` once, when the process has ended and left no children behind; never before Linux 5.3.
void starter_watch(reactor_t *reactor, pid_t pid, void (*on_end)(void *owner), void *owner);
// Stops watching, if it was.
void starter_forget(void);

// Whether this process shares a task's cgroup v2 with another. `root` is "", but for tests.
bool starter_has_children(const char *root);

#endif
