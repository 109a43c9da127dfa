// SPDX-License-Identifier: MIT
// Owns the task's socket to its node's broker. It raises no errors, since raising one ends the connection.
#ifndef DWM_LIBDWM_CONNECTION_H
#define DWM_LIBDWM_CONNECTION_H

#include <stdbool.h>

// Makes the socket, which has yet to be connected. Returns false, with errno.
bool connection_create(void);
// -1 while closed.
int connection_fd(void);
// Says whether a frame is partly sent, so that no other can follow.
void connection_set_mid_frame(bool yes);

// Both are harmless while it is closed.
void connection_close(void);
// First tells the broker why the program cannot go on, if that needs no wait.
void connection_abandon(const char *reason);

#endif
