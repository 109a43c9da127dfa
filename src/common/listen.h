// SPDX-License-Identifier: MIT
// Sockets that listen; on all of a host's addresses, unless the name says otherwise.
#ifndef DWM_COMMON_LISTEN_H
#define DWM_COMMON_LISTEN_H

#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

// Listens for TCP on a free port from `first` to `last`, or on any if `first` is 0.
// Returns a non-blocking, close-on-exec socket and its `port`; or -1 and errno.
int wire_listen(unsigned first, unsigned last, unsigned *port);

// The same on any port of 127.0.0.1.
int wire_listen_on_loopback(unsigned *port);

// The same on an abstract Unix socket.
int wire_listen_locally(const char *name);

// The same for UDP, on one port.
int wire_listen_datagrams(unsigned port);

// For an abstract socket. Returns the size of the address, or 0 if the name is too long.
static inline socklen_t wire_local_address(const char *name, struct sockaddr_un *address)
{
    size_t size = strlen(name);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (size >= sizeof address->sun_path)
        return 0;
    memcpy(address->sun_path + 1, name, size);
    return offsetof(struct sockaddr_un, sun_path) + 1 + size;
}

#endif
