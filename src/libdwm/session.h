// SPDX-License-Identifier: MIT
// What loops and pools need of the session. A false result follows an error.
#ifndef DWM_LIBDWM_SESSION_H
#define DWM_LIBDWM_SESSION_H

#include "services/collective/messages.h"

bool session_is_open(const char *function);
// Also that no loop or pool is open.
bool session_is_idle(const char *function);
void session_set_busy(bool busy);

// Makes a collective call and waits for all ranks. Adds the other ranks' marks to it, and gives the root's
// answer.
bool session_call(wire_call_t *call, program_release_t *release);

#endif
