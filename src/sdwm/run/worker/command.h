// SPDX-License-Identifier: GPL-2.0-or-later
// Starts one command at a time, in the way that the user's shell would.
#ifndef DWM_SDWM_RUN_COMMAND_H
#define DWM_SDWM_RUN_COMMAND_H

#include <signal.h>

#include "sdwm/run/mail.h"

typedef struct {
    char **environment;
    char number[48], slot[48]; // two of its variables
    const char *shell;
    sigset_t mask; // of the commands
    int null;
} starter_t;

// As GNU parallel chooses it: $PARALLEL_SHELL, the shell that started this process, $SHELL, or sh.
const char *command_shell(void);

// Notes the environment and the signal mask as they now are.
void command_prepare(starter_t *starter);

// Starts it in a process group of its own, printing to `outputs`. Returns 0 or an error number.
int command_start(starter_t *starter, const char *command, uint64_t number, uint32_t slot,
                  const int outputs[STREAMS], pid_t *child);

#endif
