// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/clients.h"

#include "overlay/local.h"
#include "overlay/need.h"
#include "overlay/socket.h"

typedef struct {
    clients_t *all;
    uint32_t id;
    link_t *link;                                    // NULL if it calls through a node or a service
    uint32_t node, number;                           // the second is that node's for it
    void (*send)(void *owner, const frame_t *frame); // the service's
    void *owner;
} client_t;

struct clients {
    reactor_t *reactor;
    tree_t *tree;
    const clients_handler_t *handler;
    void *owner;
    local_t *local;
    char name[WIRE_TEXT_BYTES];
    client_t **each; // by id, with NULL for a free one
    uint32_t room, count;
};

clients_t *clients_create(reactor_t *reactor, tree_t *tree, const clients_handler_t *handler, void *owner)
{
    return NEW(clients_t, .reactor = reactor, .tree = tree, .handler = handler, .owner = owner);
}

static client_t *add(clients_t *clients)
{
    uint32_t id = 0;
    while (id < clients->room && clients->each[id])
        id++;
    if (id == clients->room)
        clients->each = need(reallocarray(clients->each, ++clients->room, sizeof *clients->each));
    clients->count++;
    return clients->each[id] = NEW(client_t, .all = clients, .id = id);
}

static void on_close(void *owner, link_t *link, const char *why)
{
    clients_t *clients = ((client_t *)owner)->all;
    uint32_t id = ((client_t *)owner)->id;
    clients->each[id] = NULL;
    clients->count--;
    free(owner);
    clients->handler->on_close(clients->owner, id);
}

static bool on_frame(void *owner, link_t *link, const frame_t *frame)
{
    const client_t *client = owner;
    return client->all->handler->on_frame(client->all->owner, client->id, frame);
}

static bool take_attach(void *clients, sender_t sender, const void *attach)
{
    static const link_handler_t handler = {WIRE_BODY_BYTES, .on_frame = on_frame, .on_close = on_close};
    client_t *client = add(clients);
    client->link = sender.link;
    link_hand_over(sender.link, &handler, client);
    return true;
}

static void send_to_node(clients_t *clients, uint32_t node, message_t message)
{
    parcel_t *parcel = parcel_of_message(message);
    tree_send(clients->tree, node, parcel);
    parcel_drop(parcel);
}

bool clients_listen(clients_t *clients, const char *name)
{
    static const route_t routes[] = {{&client_attach_type, take_attach}, {0}};
    static const local_handler_t handler = {.routes = routes};
    int listener = socket_listen_locally(name);
    if (listener >= 0) {
        clients_stop_listening(clients);
        clients->local = local_listen(clients->reactor, listener, &handler, clients);
        snprintf(clients->name, sizeof clients->name, "%s", name);
        clients_add_node(clients, OVERLAY_ALL_NODES);
    }
    return listener >= 0;
}

void clients_stop_listening(clients_t *clients)
{
    if (clients->local)
        send_to_node(clients, OVERLAY_ALL_NODES, MSG(tunnel_entry, ""));
    local_close(clients->local);
    clients->local = NULL;
}

void clients_add_node(clients_t *clients, uint32_t node)
{
    if (clients->local)
        send_to_node(clients, node, MSG(tunnel_entry, clients->name));
}

void clients_send(clients_t *clients, uint32_t id, message_t message)
{
    const client_t *client = id < clients->room ? clients->each[id] : NULL;
    if (!client || client->link) {
        link_send(client ? client->link : NULL, message);
        return;
    }
    parcel_t *inner = parcel_of_message(message);
    frame_t frame = parcel_frame(inner);
    if (client->send)
        client->send(client->owner, &frame);
    else
        send_to_node(clients, client->node, MSG(tunnel, client->number, inner->type, parcel_bytes(inner)));
    parcel_drop(inner);
}

uint32_t clients_add(clients_t *clients, void (*send)(void *owner, const frame_t *frame), void *owner)
{
    client_t *client = add(clients);
    client->node = OVERLAY_ALL_NODES;
    client->send = send;
    client->owner = owner;
    return client->id;
}

void clients_drop(clients_t *clients, uint32_t id)
{
    client_t *client = clients->each[id];
    if (client->link)
        link_close(client->link);
    else if (!client->send)
        send_to_node(clients, client->node, MSG(tunnel_close, client->number));
    on_close(client, NULL, NULL);
}

uint32_t clients_count(const clients_t *clients)
{
    return clients->count;
}

static client_t *find(const clients_t *clients, uint32_t node, uint32_t number)
{
    for (uint32_t id = 0; id < clients->room; id++) {
        client_t *client = clients->each[id];
        if (client && !client->link && client->node == node && client->number == number)
            return client;
    }
    return NULL;
}

// A client's fault is not its node's.
void clients_take_tunnel(clients_t *clients, uint32_t node, const tunnel_t *tunnel)
{
    client_t *client = find(clients, node, tunnel->client);
    if (!client && tunnel->type == client_attach_type.code) {
        client = add(clients);
        client->node = node;
        client->number = tunnel->client;
    } else if (client && !on_frame(client, NULL, &(frame_t){tunnel->type, bytes_reader(tunnel->body)})) {
        clients_drop(clients, client->id);
    }
}

void clients_take_close(clients_t *clients, uint32_t node, const tunnel_close_t *close)
{
    client_t *client = find(clients, node, close->client);
    if (client)
        on_close(client, NULL, NULL);
}

void clients_lose_node(clients_t *clients, uint32_t node)
{
    for (uint32_t id = 0; id < clients->room; id++)
        if (clients->each[id] && !clients->each[id]->link && clients->each[id]->node == node)
            on_close(clients->each[id], NULL, NULL);
}
