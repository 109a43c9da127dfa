// SPDX-License-Identifier: GPL-2.0-or-later
// A client's link to the brokers, and its event loop. What comes in waits until it is asked for.
#ifndef DWM_SDWM_CLIENT_LINE_H
#define DWM_SDWM_CLIENT_LINE_H

#include <sys/types.h>

#include "overlay/parcel.h"

// Calls the abstract socket of the root, or of a node's broker. Returns false and errno if nobody of this
// user listens there.
bool line_open(const char *name);
// The same over a non-blocking socket that leads there, which it takes over.
void line_adopt(int fd);
void line_close(void);
// False once it has closed and all that had come is taken.
bool line_is_open(void);
// The process at the other end, or 0.
pid_t line_peer(void);
// Why the brokers have given the client up, or "".
const char *line_refusal(void);
void line_forget_refusal(void);

// A failure shows later, as the line's closing.
void line_send(message_t message);

// Waits until a message is there, a signal has come, `fd` is readable, or that time has come. Returns whether
// `fd` is readable, which may be -1.
bool line_wait(double until_s, int fd);
// Takes the next message, which the caller drops; NULL if there is none.
parcel_t *line_next(void);
// Takes the first message of this type, and waits for one if need be. The others stay. NULL if the line
// closes or that time comes.
parcel_t *line_await(const message_type_t *type, double until_s);

#endif
