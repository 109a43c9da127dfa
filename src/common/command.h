// SPDX-License-Identifier: MIT
// A process's command line, for the report.
#ifndef DWM_COMMON_COMMAND_H
#define DWM_COMMON_COMMAND_H

#include <sys/types.h>

enum {
    WIRE_COMMAND_BYTES = 512
};

// Joins the words, and quotes those that a shell would change. A long line ends in "...", and one that cannot
// be read is "". The bytes are the user's, so they need not be printable.
void wire_command_of(pid_t process, char text[WIRE_COMMAND_BYTES]);

#endif
