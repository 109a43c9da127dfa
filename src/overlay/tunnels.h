// SPDX-License-Identifier: GPL-2.0-or-later
// Carries the messages of the clients that have called a node's broker, to the root and back.
#ifndef DWM_OVERLAY_TUNNELS_H
#define DWM_OVERLAY_TUNNELS_H

#include "overlay/uplink.h"

typedef struct tunnels tunnels_t;

tunnels_t *tunnels_create(reactor_t *reactor, uplink_t *uplink);
// Lets clients call on the root's name and LOCAL_NODE_SUFFIX; with "", no longer. If another process has that
// name, they must go through another node.
void tunnels_listen(tunnels_t *tunnels, const char *root_name);
// Takes over a client's link.
void tunnels_adopt(tunnels_t *tunnels, link_t *link);
uint32_t tunnels_count(const tunnels_t *tunnels);

// For the root's messages.
void tunnels_deliver(tunnels_t *tunnels, const tunnel_t *tunnel);
void tunnels_close(tunnels_t *tunnels, uint32_t client);
// The root is lost. Tells every client, and lets it go.
void tunnels_break(tunnels_t *tunnels, const char *reason);

#endif
