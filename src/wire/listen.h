// SPDX-License-Identifier: MIT
// A broker's TCP listener.
#ifndef DWM_WIRE_LISTEN_H
#define DWM_WIRE_LISTEN_H

// Listens on all addresses, on a free port from `first` to `last`, or on any if `first` is 0.
// Returns a non-blocking, close-on-exec socket and its `port`; or -1 and errno.
int wire_listen(unsigned first, unsigned last, unsigned *port);

#endif
