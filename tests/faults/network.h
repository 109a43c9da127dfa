// SPDX-License-Identifier: GPL-2.0-or-later
// Simulated hosts and their sockets. This stands in for overlay/socket.c. Host 3 is "h3".
#ifndef DWM_TESTS_FAULTS_NETWORK_H
#define DWM_TESTS_FAULTS_NETWORK_H

#include "stream.h"

enum {
    NETWORK_MOST_HOSTS = 32
};

// Forgets all sockets. A writer must wait while its peer has `window_bytes` unread.
void network_begin(double latency_s, size_t window_bytes);
// As socket_listen_locally, for a process that has yet to start. A remote caller names it "h3:PORT".
int network_listen(process_t *owner, const char *name);
// The descriptor that has come on a local socket.
int network_passed_descriptor(int fd);

double network_readable_s(int fd);
double network_writable_s(int fd);
void network_close_all(const process_t *owner);

// One end of any open connection between two hosts, or NULL.
stream_t *network_pick_link(void);
// A bit for each host from which this one has accepted a connection that is still open.
uint32_t network_callers(uint32_t host);
// Nothing reaches the host or leaves it until then.
void network_cut_host(uint32_t host, double returns_s);

#endif
