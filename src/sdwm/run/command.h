// SPDX-License-Identifier: GPL-2.0-or-later
// Runs one command at a time in this task's slot.
#ifndef DWM_SDWM_RUN_COMMAND_H
#define DWM_SDWM_RUN_COMMAND_H

#include <signal.h>
#include <spawn.h>

#include "sdwm/run/output.h"

typedef struct {
    char **environment;
    posix_spawnattr_t attributes;
    int exits; // a signalfd for SIGCHLD
} slot_t;

// Call this before dwm_init, whose PMIx starts threads and changes the environment.
void slot_open(slot_t *slot);
void slot_close(slot_t *slot);

// Feeds the command's output to `output`, and returns its wait status.
int command_run(slot_t *slot, const char *command, output_sender_t *output);

#endif
