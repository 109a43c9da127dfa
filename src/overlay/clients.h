// SPDX-License-Identifier: GPL-2.0-or-later
// The root's clients: processes of the user's that are no task of the step. One calls the root itself, or the
// broker of its own node, which passes its messages on. Each has a small number for as long as it is there.
#ifndef DWM_OVERLAY_CLIENTS_H
#define DWM_OVERLAY_CLIENTS_H

#include "overlay/tree.h"

typedef struct clients clients_t;

typedef struct {
    // Returns false for a message that is out of place, which loses the client.
    bool (*on_frame)(void *owner, uint32_t client, const frame_t *frame);
    void (*on_close)(void *owner, uint32_t client);
} clients_handler_t;

clients_t *clients_create(reactor_t *reactor, tree_t *tree, const clients_handler_t *handler, void *owner);
// On an abstract socket, and through every node's broker. Returns false and errno on failure.
bool clients_listen(clients_t *clients, const char *name);
void clients_stop_listening(clients_t *clients);

void clients_add_node(clients_t *clients, uint32_t node);

// As root_add_client and root_drop_client.
uint32_t clients_add(clients_t *clients, void (*send)(void *owner, const frame_t *frame), void *owner);
void clients_drop(clients_t *clients, uint32_t client);

void clients_send(clients_t *clients, uint32_t client, message_t message);
uint32_t clients_count(const clients_t *clients);

// What a node says of its clients.
void clients_take_tunnel(clients_t *clients, uint32_t node, const tunnel_t *tunnel);
void clients_take_close(clients_t *clients, uint32_t node, const tunnel_close_t *close);
// The node has left, or is lost.
void clients_lose_node(clients_t *clients, uint32_t node);

#endif
