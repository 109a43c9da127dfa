// SPDX-License-Identifier: GPL-2.0-or-later
// A node's place in the tree of brokers: its ordered, reliable stream to and from the root, and the relaying
// of its children's. When its parent fails, it drops its children, and each asks the root for a new place.
#ifndef DWM_OVERLAY_UPLINK_H
#define DWM_OVERLAY_UPLINK_H

#include "overlay/link.h"
#include "overlay/messages.h"

typedef struct uplink uplink_t;

typedef struct {
    // Once, after the first call to the root, whatever came of it.
    void (*on_ready)(void *owner);
    // Returns false for a message that is out of place, which ends the stream.
    bool (*on_frame)(void *owner, const frame_t *frame);
    // The stream is broken for good.
    void (*on_loss)(void *owner, const char *reason);
    // While it watches.
    void (*on_tick)(void *owner);
} uplink_handler_t;

// `join` has what the node knows of itself. Its strings must last.
uplink_t *uplink_open(reactor_t *reactor, const launch_t *launch, tree_join_t join,
                      const uplink_handler_t *handler, void *owner);
// Never calls the handler. After `member_leave` nothing is sent or received.
void uplink_send(uplink_t *uplink, message_t message);
// Whether it has left, and the root has all that it sent or cannot get it.
bool uplink_is_done(const uplink_t *uplink);
// Whether to look for a silent parent or child, which costs a timer.
void uplink_watch(uplink_t *uplink, bool watching);

// These two are valid from on_ready. The second is this host's address for other nodes.
double uplink_tick_s(const uplink_t *uplink);
const char *uplink_host(const uplink_t *uplink);

#endif
