// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/tunnels.h"

#include <sys/queue.h>

#include "overlay/local.h"
#include "overlay/need.h"
#include "overlay/socket.h"

typedef struct client {
    tunnels_t *all;
    link_t *link;
    uint32_t number;
    LIST_ENTRY(client) entry;
} client_t;

struct tunnels {
    reactor_t *reactor;
    uplink_t *uplink;
    local_t *entry;
    LIST_HEAD(, client) clients;
    uint32_t count, last_number;
};

tunnels_t *tunnels_create(reactor_t *reactor, uplink_t *uplink)
{
    return NEW(tunnels_t, .reactor = reactor, .uplink = uplink);
}

static void forget(client_t *client)
{
    LIST_REMOVE(client, entry);
    client->all->count--;
    free(client);
}

static bool on_frame(void *owner, link_t *link, const frame_t *frame)
{
    const client_t *client = owner;
    uplink_send(client->all->uplink,
                MSG(tunnel, client->number, frame->type, {frame->body.data, frame->body.left}));
    return true;
}

static void on_close(void *owner, link_t *link, const char *why)
{
    client_t *client = owner;
    uplink_send(client->all->uplink, MSG(tunnel_close, client->number));
    forget(client);
}

void tunnels_adopt(tunnels_t *tunnels, link_t *link)
{
    static const link_handler_t handler = {WIRE_BODY_BYTES, .on_frame = on_frame, .on_close = on_close};
    client_t *client = NEW(client_t, .all = tunnels, .link = link, .number = ++tunnels->last_number);
    LIST_INSERT_HEAD(&tunnels->clients, client, entry);
    tunnels->count++;
    link_hand_over(link, &handler, client);
    uplink_send(tunnels->uplink, MSG(tunnel, .client = client->number, .type = client_attach_type.code));
}

static bool take_attach(void *tunnels, sender_t sender, const void *attach)
{
    tunnels_adopt(tunnels, sender.link);
    return true;
}

void tunnels_listen(tunnels_t *tunnels, const char *root_name)
{
    static const route_t routes[] = {{&client_attach_type, take_attach}, {0}};
    static const local_handler_t handler = {.routes = routes};
    char name[WIRE_TEXT_BYTES];
    snprintf(name, sizeof name, "%s" LOCAL_NODE_SUFFIX, root_name);
    local_close(tunnels->entry);
    int listener = *root_name ? socket_listen_locally(name) : -1;
    tunnels->entry = listener < 0 ? NULL : local_listen(tunnels->reactor, listener, &handler, tunnels);
}

uint32_t tunnels_count(const tunnels_t *tunnels)
{
    return tunnels->count;
}

static client_t *find(const tunnels_t *tunnels, uint32_t number)
{
    client_t *client = LIST_FIRST(&tunnels->clients);
    while (client && client->number != number)
        client = LIST_NEXT(client, entry);
    return client;
}

void tunnels_deliver(tunnels_t *tunnels, const tunnel_t *tunnel)
{
    const client_t *client = find(tunnels, tunnel->client);
    if (client)
        link_send_frame(client->link, &(frame_t){tunnel->type, bytes_reader(tunnel->body)});
}

void tunnels_close(tunnels_t *tunnels, uint32_t number)
{
    client_t *client = find(tunnels, number);
    if (!client)
        return;
    link_close(client->link);
    forget(client);
}

void tunnels_break(tunnels_t *tunnels, const char *reason)
{
    tunnels_listen(tunnels, "");
    for (client_t *client = LIST_FIRST(&tunnels->clients), *next; client; client = next) {
        next = LIST_NEXT(client, entry);
        link_send(client->link, MSG(refusal, .reason = reason));
        local_see_off(client->link);
        forget(client);
    }
}
