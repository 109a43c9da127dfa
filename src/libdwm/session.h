// SPDX-License-Identifier: MIT
// What loops need of the session between dwm_init and dwm_finalize.
#ifndef DWM_LIBDWM_SESSION_H
#define DWM_LIBDWM_SESSION_H

#include "wire/call.h"

// Ends the program, naming `function`, unless the session is open and no loop is.
void session_require_idle(const char *function);
void session_set_in_loop(bool in_loop);

// Tells the broker of a collective call; a WIRE_RELEASE follows once all ranks have.
void session_enter(const wire_call_t *call);

#endif
