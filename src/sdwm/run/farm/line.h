// SPDX-License-Identifier: GPL-2.0-or-later
// The dispatcher's connection to the brokers, which carry its mail and tell it of losses. A broker calls it.
#ifndef DWM_SDWM_RUN_LINE_H
#define DWM_SDWM_RUN_LINE_H

#include "common/codec.h"
#include "wire/message.h"

// Returns the name of an abstract socket.
const char *line_listen(void);
// In a forked child.
void line_forget(void);

// When this is readable, call line_fill, and then line_next until it returns 0. It is -1 once the line has
// closed.
int line_fd(void);
void line_fill(void);
// The body lasts until the next line_fill.
wire_type_t line_next(wire_reader_t *body);

// A failure shows later, as the line's closing.
void line_send(wire_type_t type, wire_writer_t *body);
void line_mail(uint32_t node, uint32_t task, wire_writer_t *mail);

// Whether `fd` leads to srun, which would drop unnoticed what it cannot write, and the root writes in its
// place.
bool line_prints(int fd);
// For such a descriptor: returns 0 once the root has written the bytes, or else an errno. Other frames wait.
int line_print(int fd, const void *data, size_t size);
// Whether the brokers have said that the program is over, or are gone.
bool line_is_ending(void);

#endif
