// SPDX-License-Identifier: GPL-2.0-or-later
// Sends the node's status to every controller, since a backup may take over at any time.
#ifndef DWM_AGENT_SENDER_H
#define DWM_AGENT_SENDER_H

#include <netinet/in.h>

#include "wire/auth.h"
#include "wire/heartbeat.h"

enum {
    SENDER_MAX_CONTROLLERS = 8
};

typedef struct {
    int socket; // poll this, then call sender_answer; -1 until the controller's name resolves
    struct sockaddr_storage address;
    socklen_t address_size;
    wire_heartbeat_t message;
    wire_key_pair_t keys;
    wire_rate_t hellos;
} sender_link_t;

typedef struct {
    sender_link_t links[SENDER_MAX_CONTROLLERS];
    size_t count;
    unsigned port;
    const wire_gpus_t *gpus; // sent with each status, if set
} sender_t;

void sender_init(sender_t *sender, const char *node, unsigned port);
void sender_report(sender_t *sender, const wire_status_t *status);
// Answers a controller that does not know our key.
void sender_answer(sender_link_t *link, double now_s);

#endif
