// SPDX-License-Identifier: MIT
// A command line, for the report.
#ifndef DWM_COMMON_COMMAND_H
#define DWM_COMMON_COMMAND_H

#include <sys/types.h>

enum {
    WIRE_COMMAND_BYTES = 512
};

// Joins words that each end in '\0', and quotes those that a shell would change. A long line ends in "...".
// The bytes are the user's, so they need not be printable.
void wire_command_join(const char *words, size_t size, char *text, size_t room);
// The same for a process; "" if its words cannot be read.
void wire_command_of(pid_t process, char text[WIRE_COMMAND_BYTES]);

#endif
