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
} starter_t;

// The caller's strings must last. The commands' standard input is the worker's.
void command_prepare(starter_t *starter, const caller_t *caller);

// Starts it in a process group of its own, printing to `outputs`. Returns 0 or an error number.
int command_start(starter_t *starter, const char *command, uint64_t number, uint32_t slot,
                  const int outputs[STREAMS], pid_t *child);
// Takes what DWM has put before a command out of its shell's complaint about that line. Returns the new size.
size_t command_mend_errors(char *text, size_t size);

#endif
