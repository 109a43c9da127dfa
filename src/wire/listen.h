// SPDX-License-Identifier: MIT
// Sockets that listen; on all of a host's addresses, unless the name says otherwise.
#ifndef DWM_WIRE_LISTEN_H
#define DWM_WIRE_LISTEN_H

// Listens for TCP on a free port from `first` to `last`, or on any if `first` is 0.
// Returns a non-blocking, close-on-exec socket and its `port`; or -1 and errno.
int wire_listen(unsigned first, unsigned last, unsigned *port);

// The same on any port of 127.0.0.1.
int wire_listen_on_loopback(unsigned *port);

// The same on an abstract Unix socket.
int wire_listen_locally(const char *name);

// The same for UDP, on one port.
int wire_listen_datagrams(unsigned port);

#endif
