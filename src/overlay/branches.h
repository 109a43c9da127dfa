// SPDX-License-Identifier: GPL-2.0-or-later
// The links from the root or a relay to its children in the tree: which leads to which node, and whether
// each still answers.
#ifndef DWM_OVERLAY_BRANCHES_H
#define DWM_OVERLAY_BRANCHES_H

#include "overlay/link.h"
#include "overlay/messages.h"
#include "overlay/silence.h"

enum {
    BRANCH_BODY_BYTES = WIRE_BODY_BYTES + 64, // a message and its addresses
    BRANCH_NAMELESS = -1,
};

typedef struct branches branches_t;

typedef struct {
    // A frame on its way to the root. Returns false if it is invalid.
    bool (*on_frame)(void *owner, const frame_t *frame);
    // A link has ended. `detach` is NULL if the child never said who it was.
    void (*on_detach)(void *owner, const tree_detach_t *detach);
    // Optional: a child has taken all that was queued for it.
    void (*on_drained)(void *owner);
} branches_handler_t;

branches_t *branches_create(uint32_t nodes, const branches_handler_t *handler, void *owner);
// Takes over an authenticated link. A nameless child is named by its `tree_attach`.
void branches_adopt(branches_t *branches, link_t *link, int64_t id, uint32_t epoch);
// Closes all links, and calls nothing.
void branches_drop_all(branches_t *branches);
size_t branches_count(const branches_t *branches);

// The link that leads to a node, or NULL.
link_t *branches_route(const branches_t *branches, uint32_t id);
// As link_send_holding, to every child.
void branches_flood(branches_t *branches, message_t message, parcel_t *parcel);
// The longest of the children's queues.
size_t branches_backlog_bytes(const branches_t *branches);
void branches_pause(branches_t *branches, bool paused);

// Pings the children, and detaches those that have been silent too long. With `may_be_suspended`, silence
// counts only while another child is heard or the child's host is silent too; returns whether that held it.
bool branches_tick(branches_t *branches, double tick_s, bool may_be_suspended);

#endif
