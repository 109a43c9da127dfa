// SPDX-License-Identifier: GPL-2.0-or-later
// The variables that a command sees: the caller's, with the differences that the manual lists.
#ifndef DWM_SDWM_RUN_ENVIRONMENT_H
#define DWM_SDWM_RUN_ENVIRONMENT_H

#include <limits.h>

#include "sdwm/run/start/caller.h"
#include "services/executors/messages.h"

// One command, as far as its variables tell.
typedef struct {
    const order_run_t *order;
    const worker_binding_t *binding;
    uint32_t run, slot;
} assignment_t;

typedef struct {
    char **shared;  // by all commands of the run
    char **entries; // of the last command
    bool has_root;  // which its commands can call
    uint32_t job;   // as they see it
    bool has_users_threads;
    char number[48], slot[48], mark[64], origin[96], cpus[4][48], only[2 * WIRE_COMMAND_ONLY_BYTES],
        folder[PATH_MAX + 8];
} environment_t;

// In a worker, whose own variables describe its node, CPUs and GPUs. With the name of its `broker`, the
// commands can call the root.
void environment_prepare(environment_t *environment, const caller_t *caller, const char *broker);
// There can be one at a time.
void environment_free(environment_t *environment);
// Makes the entries for the next command, once the worker is in its folder.
void environment_name_command(environment_t *environment, const assignment_t *assignment);
// Whether the process has inherited the variables of a command that this worker started before its latest.
// That tells its origin after it has left its parent and its group.
bool environment_is_of_earlier_command(pid_t process);

#endif
