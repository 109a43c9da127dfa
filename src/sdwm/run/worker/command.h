// SPDX-License-Identifier: GPL-2.0-or-later
// Starts one command at a time, in the way that the user's shell would.
#ifndef DWM_SDWM_RUN_COMMAND_H
#define DWM_SDWM_RUN_COMMAND_H

#include <signal.h>

#include "sdwm/run/mail.h"
#include "sdwm/run/start/environment.h"

typedef struct {
    environment_t environment;
    const char *shell;
    sigset_t mask; // of the commands
    int null;
} starter_t;

// Notes the environment and the signal mask as they now are.
void command_prepare(starter_t *starter);

// Starts it in a process group of its own, printing to `outputs`. Returns 0 or an error number.
int command_start(starter_t *starter, const char *command, uint64_t number, uint32_t slot,
                  const int outputs[STREAMS], pid_t *child);

#endif
