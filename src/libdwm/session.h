// SPDX-License-Identifier: MIT
// What loops and pools need of the session. A false result follows an error.
#ifndef DWM_LIBDWM_SESSION_H
#define DWM_LIBDWM_SESSION_H

#include "libdwm/start.h"
#include "wire/call.h"

// The second half of dwm_init, for a program that must fork between the two.
bool session_open(const start_t *start);

bool session_is_open(const char *function);
// Also that no loop or pool is open.
bool session_is_idle(const char *function);
void session_set_busy(bool busy);

// Makes a collective call and waits for all ranks. Adds the other ranks' marks to it, and gives the rest of
// the answer.
bool session_call(wire_call_t *call, wire_reader_t *answer);

#endif
