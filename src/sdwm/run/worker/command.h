// SPDX-License-Identifier: GPL-2.0-or-later
// Starts one command at a time, in the way that the user's shell would.
#ifndef DWM_SDWM_RUN_COMMAND_H
#define DWM_SDWM_RUN_COMMAND_H

#include <limits.h>

#include "sdwm/run/start/environment.h"

typedef struct {
    environment_t environment;
    const char *shell;
    inheritance_t inheritance;
    uint64_t memory_bytes; // of the command that is being started, or 0
} starter_t;

// The caller's strings must last. `broker` is for environment_prepare.
void command_prepare(starter_t *starter, const caller_t *caller, const char *broker);

// Starts it in a process group of its own, with `streams` as its descriptors 0 to 2. Returns 0 or an error
// number.
int command_start(starter_t *starter, const assignment_t *assignment, const int streams[3], pid_t *child);
// Takes what DWM has put before a command out of its shell's complaint about that line. Returns the new size.
size_t command_mend_errors(char *text, size_t size);

#endif
