// SPDX-License-Identifier: GPL-2.0-or-later
// What a worker has from its launcher: its place in the step, and what its commands inherit.
#ifndef DWM_SDWM_RUN_TASK_H
#define DWM_SDWM_RUN_TASK_H

#include "libdwm/start.h"
#include "sdwm/run/worker/command.h"

typedef struct {
    start_t place;
    starter_t starter;
    bool is_whole; // Slurm started this very process, and not a script around it
} task_t;

// Finds the task's place, and starts its brokers if the plugin has not. With `local_tasks`, it forks that
// many tasks on this machine, and returns in each.
void task_find(task_t *task, uint32_t local_tasks);
// For a child that the task has forked to do its work.
void task_stand_in(const task_t *task);

#endif
