// SPDX-License-Identifier: GPL-2.0-or-later
// A stream socket that carries messages and never blocks.
#ifndef DWM_OVERLAY_LINK_H
#define DWM_OVERLAY_LINK_H

#include <sys/types.h>

#include "overlay/parcel.h"
#include "overlay/reactor.h"
#include "overlay/route.h"
#include "overlay/seal.h"

// A message that is malformed, out of place or not wanted here closes the link.
typedef struct {
    size_t max_body_bytes;
    const route_t *routes;
    // Optional: takes the frames that have no route.
    bool (*on_frame)(void *owner, link_t *link, const frame_t *frame);
    // The link is freed after this.
    void (*on_close)(void *owner, link_t *link, const char *why);
    // Optional: everything queued has been sent.
    void (*on_drained)(void *owner);
    bool takes_pings;
} link_handler_t;

// Takes over `fd`, which is non-blocking and may still be connecting.
link_t *link_open(reactor_t *reactor, int fd, const link_handler_t *handler, void *owner);
// Takes effect from the next frame.
void link_hand_over(link_t *link, const link_handler_t *handler, void *owner);
// Likewise, both ways. Call it while a message is being taken.
void link_seal(link_t *link, const seal_t *seal);
// Drops what is queued, and calls nothing. Safe while a message is being taken, and with NULL.
void link_close(link_t *link);

// All of these do nothing for a NULL link; a failure arrives later, as on_close.
void link_send(link_t *link, message_t message);
void link_send_frame(link_t *link, const frame_t *frame);
// The message ends with the parcel's body, which is held, not copied, while it waits.
void link_send_holding(link_t *link, message_t message, parcel_t *parcel);
void link_send_parcel(link_t *link, parcel_t *parcel);
// For a local link on which nothing is queued: passes a descriptor with the message.
void link_send_descriptor(link_t *link, message_t message, int descriptor);

size_t link_backlog_bytes(const link_t *link);
// Stops reading, or goes on.
void link_pause(link_t *link, bool is_paused);
// For the questions of socket.h.
int link_fd(const link_t *link);

// Gives the peer a sign of life, and asks for one.
void link_ping(link_t *link);
// Whether any byte has come since the last call, or may be waiting because the link is paused.
bool link_take_news(link_t *link);

#endif
