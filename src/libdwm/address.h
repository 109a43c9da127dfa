// SPDX-License-Identifier: MIT
// The address at which other nodes are to call this one.
#ifndef DWM_LIBDWM_ADDRESS_H
#define DWM_LIBDWM_ADDRESS_H

#include <stdbool.h>

enum {
    ADDRESS_BYTES = 64
};

// That of the interface in DWM_INTERFACE; else the one that the host's name has; else the first interface's.
// Never loopback. A false result follows an error.
bool address_of_host(char address[ADDRESS_BYTES]);

#endif
