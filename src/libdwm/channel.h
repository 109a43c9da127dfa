// SPDX-License-Identifier: MIT
// The task's connection to its node's broker. A failure of any kind ends the program.
#ifndef DWM_LIBDWM_CHANNEL_H
#define DWM_LIBDWM_CHANNEL_H

#include "wire/codec.h"
#include "wire/message.h"

_Noreturn void fatal(const char *format, ...) __attribute__((format(printf, 1, 2)));

void channel_open(const char *name);
void channel_close(void);
// -1 while closed.
int channel_fd(void);

// Frees `body`.
void channel_send(wire_type_t type, wire_writer_t *body);

// Waits for a frame. `body` lasts until the next call.
wire_type_t channel_receive(wire_reader_t *body);
bool channel_is_readable(void);

// End the program for a message from the broker that breaks the protocol.
_Noreturn void channel_reject(void);

static inline void channel_check(bool valid)
{
    if (!valid)
        channel_reject();
}

#endif
