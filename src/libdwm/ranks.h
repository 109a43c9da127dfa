// SPDX-License-Identifier: MIT
// DWM_TASKS: the process becomes the launcher of its own copies. Being no rank itself, it can outlive any of
// them, and give one exit status for all.
#ifndef DWM_LIBDWM_RANKS_H
#define DWM_LIBDWM_RANKS_H

#include <stdbool.h>
#include <stdint.h>

// Forks the ranks, and returns only in them. The first process waits for them, stops the brokers and exits.
// The ranks rely on a fork handler to let go of the brokers. A false result follows an error.
bool ranks_fork(uint32_t count, uint32_t *rank);

// Says whether this rank is between dwm_init and dwm_finalize, where the brokers judge its death.
void ranks_note_in_program(uint32_t rank, bool yes);

#endif
