// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/sender.h"

#include <netdb.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>

#include "conf/site.h"

// The reserved ports that no well-known service is given.
enum {
    FIRST_RESERVED_PORT = 665,
    LAST_RESERVED_PORT = 830,
};

void sender_init(sender_t *sender, const char *node, unsigned port)
{
    *sender = (sender_t){.port = port};
    for (; sender->count < slurm_conf.control_cnt && sender->count < SENDER_MAX_CONTROLLERS;
         sender->count++) {
        sender_link_t *link = &sender->links[sender->count];
        *link = (sender_link_t){.socket = -1, .message.node = node, .hellos = {.per_s = 1, .burst = 3}};
        link->keys = wire_key_pair_create();
        randombytes_buf(link->message.key, sizeof link->message.key);
        randombytes_buf(&link->message.token, sizeof link->message.token);
    }
}

// A controller rations handshakes from reserved ports apart, so that users cannot crowd agents out.
static void try_reserved_port(int socket, int family)
{
    for (unsigned port = FIRST_RESERVED_PORT; port <= LAST_RESERVED_PORT; port++) {
        struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = htons(port)};
        struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
        if ((family == AF_INET ? bind(socket, &four, sizeof four) : bind(socket, &six, sizeof six)) == 0)
            return;
    }
}

static void open_link(sender_link_t *link, const char *host, unsigned port)
{
    char service[8];
    struct addrinfo *found;
    snprintf(service, sizeof service, "%u", port);
    if (getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_DGRAM}, &found) != 0 || !found)
        return;
    // Like Slurm, prefer IPv4.
    const struct addrinfo *best = found;
    for (const struct addrinfo *other = found; other; other = other->ai_next)
        best = best->ai_family != AF_INET && other->ai_family == AF_INET ? other : best;
    link->socket = socket(best->ai_family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    link->address_size = best->ai_addrlen;
    memcpy(&link->address, best->ai_addr, best->ai_addrlen);
    try_reserved_port(link->socket, best->ai_family);
    freeaddrinfo(found);
}

// The socket is not connected, since a controller with several addresses may answer from another.
static void send_message(sender_link_t *link, wire_heartbeat_type_t type)
{
    wire_writer_t writer = {0};
    link->message.type = type;
    wire_heartbeat_encode(&link->message, &writer);
    if (!writer.failed)
        sendto(link->socket, writer.data, writer.size, 0, (struct sockaddr *)&link->address,
               link->address_size);
    wire_writer_free(&writer);
}

void sender_report(sender_t *sender, const wire_status_t *status)
{
    for (size_t i = 0; i < sender->count; i++) {
        sender_link_t *link = &sender->links[i];
        if (link->socket < 0)
            open_link(link, slurm_conf.control_addr[i], sender->port);
        link->message.counter++;
        link->message.status = *status;
        if (sender->gpus)
            link->message.gpus = *sender->gpus;
        send_message(link, WIRE_REPORT);
    }
}

void sender_answer(sender_link_t *link, double now_s)
{
    uint8_t data[WIRE_HEARTBEAT_MAX_BYTES];
    ssize_t size = recv(link->socket, data, sizeof data, 0);
    wire_heartbeat_t challenge;
    if (size < 0 || !wire_heartbeat_decode(data, size, &challenge) || challenge.type != WIRE_CHALLENGE ||
        challenge.token != link->message.token || !wire_rate_allows(&link->hellos, now_s))
        return;
    wire_auth_t auth = site_auth();
    const char *error;
    char *credential = wire_heartbeat_sign(&link->message, &challenge, &auth, &link->keys, &error);
    link->message.credential = credential;
    if (credential)
        send_message(link, WIRE_HELLO);
    else
        syslog(LOG_ERR, "cannot sign this node's report: %s: %s", wire_auth_name(&auth), error);
    link->message.credential = NULL;
    free(credential);
}
