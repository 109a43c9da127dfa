// SPDX-License-Identifier: GPL-2.0-or-later
// The variables that a command sees: the caller's, with the differences that the manual lists.
#ifndef DWM_SDWM_RUN_ENVIRONMENT_H
#define DWM_SDWM_RUN_ENVIRONMENT_H

#include "sdwm/run/start/caller.h"

typedef struct {
    char **entries;
    char number[48], slot[48], mark[64]; // three of them
} environment_t;

// In a worker, whose own variables describe its node, CPUs and GPUs.
void environment_prepare(environment_t *environment, const caller_t *caller);
// There can be one at a time.
void environment_free(environment_t *environment);
// Call this before each command starts.
void environment_name_command(environment_t *environment, uint64_t number, uint32_t slot);
// Whether the process has inherited the variables of a command that this worker started before its latest.
// That tells its origin after it has left its parent and its group.
bool environment_is_of_earlier_command(pid_t process);

#endif
