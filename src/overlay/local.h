// SPDX-License-Identifier: GPL-2.0-or-later
// Links between a broker and the user's other processes on its host, over an abstract Unix socket. Each end
// checks the other's user and version.
#ifndef DWM_OVERLAY_LOCAL_H
#define DWM_OVERLAY_LOCAL_H

#include "overlay/link.h"
#include "wire/protocol.h"

// While the root takes clients on a name, each node's broker takes them on that name and this.
#define LOCAL_NODE_SUFFIX ".node"

typedef struct local local_t;

typedef struct {
    // For a caller's first message after its hello. The function hands the link over, or refuses.
    const route_t *routes;
    // Optional: no more callers can be accepted.
    void (*on_error)(void *owner, int error);
    // Optional: takes a first message that has no route.
    bool (*on_frame)(void *owner, link_t *link, const frame_t *frame);
} local_handler_t;

// Takes over `listener`.
local_t *local_listen(reactor_t *reactor, int listener, const local_handler_t *handler, void *owner);
// Also hangs up on the callers that have not been handed over. Takes NULL.
void local_close(local_t *local);
// Keeps a link, which no longer matters, until its peer has read all and closes it.
void local_see_off(link_t *link);

// The caller's side. Returns NULL and errno if nobody of this user listens. Messages can be sent at once. The
// broker's first is its hello.
link_t *local_dial(reactor_t *reactor, const char *name, const link_handler_t *handler, void *owner);
// The same over a socket that is connected, which it takes over.
link_t *local_greet(reactor_t *reactor, int fd, const link_handler_t *handler, void *owner);

#endif
