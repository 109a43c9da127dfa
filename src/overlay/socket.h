// SPDX-License-Identifier: GPL-2.0-or-later
// The brokers' stream sockets. None blocks, and a failure gives -1 and errno.
#ifndef DWM_OVERLAY_SOCKET_H
#define DWM_OVERLAY_SOCKET_H

#include <stdbool.h>
#include <sys/types.h>
#include <sys/uio.h>

// On any port of this host.
int socket_listen(unsigned *port);
// On an abstract Unix socket.
int socket_listen_locally(const char *name);
int socket_accept(int listener);

// `endpoint` is HOST:PORT. The socket may still be connecting. A failure gives a static `*error`.
int socket_connect(const char *endpoint, const char **error);
// Fails with EPERM if another user listens there.
int socket_connect_locally(const char *name);

// With `descriptor`, unless that is -1.
ssize_t socket_send(int fd, struct iovec *parts, size_t count, int descriptor);
ssize_t socket_receive(int fd, void *data, size_t size);
void socket_close(int fd);

// Sends small frames at once, and makes the kernel notice a peer that has fallen silent.
void socket_tune(int fd);
// Whether the peer's host leaves TCP unanswered. It does answer for a process that is stopped.
bool socket_is_cut(int fd);
// An address at which other hosts can reach this one.
void socket_name_host(int fd, char *host, size_t size);
// For a local socket: whether the peer runs as this user. Gives its id, which is 0 if it cannot be seen.
bool socket_is_own(int fd, pid_t *peer);

#endif
