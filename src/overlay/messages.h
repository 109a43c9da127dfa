// SPDX-License-Identifier: GPL-2.0-or-later
// What the brokers say to each other to keep up the tree. A node calls the root, is given a parent, and
// attaches there. An epoch names one such place of a node.
#ifndef DWM_OVERLAY_MESSAGES_H
#define DWM_OVERLAY_MESSAGES_H

#include "wire/launch.h"

#define OVERLAY_ALL_NODES 0xffffffffu

typedef struct {
    const char *text; // a munge credential, or a keyed hash in hex
} proof_t;
MESSAGE(proof, 5, text);

MESSAGE_WITHOUT_FIELDS(ping, 6);
MESSAGE_WITHOUT_FIELDS(pong, 7);

// The root's first word to any caller.
typedef struct {
    uint32_t width;
    double tick_s;
    bool has_sites; // so that it should relay even in a small step
} tree_greeting_t;
MESSAGE(tree_greeting, 8, width, tick_s, has_sites);

typedef struct {
    uint32_t id;
    bool is_again, stays_with_root;
    const char *endpoint; // for children, or ""
    const char *switches;
    node_facts_t facts;
    uint32_t cpus; // that its quota pays for, rounded up; 0 if unknown
} tree_join_t;
MESSAGE(tree_join, 9, id, is_again, stays_with_root, endpoint, switches, NODE_FACTS_FIELDS(facts), cpus);

typedef struct {
    uint32_t epoch;
    const char *endpoint; // "" for this link
} tree_parent_t;
MESSAGE(tree_parent, 10, epoch, endpoint);

// These travel through relays, which go by the node's id, their first field.

typedef struct {
    uint32_t id, epoch;
    uint64_t received; // messages
    bool is_shared;
} tree_attach_t;
MESSAGE(tree_attach, 11, id, epoch, received, is_shared);

typedef struct {
    uint32_t id, epoch;
    bool goes_on; // the node's stream does, by this path; if not, it calls the root again
} tree_resume_t;
MESSAGE(tree_resume, 12, id, epoch, goes_on);

// From the node's parent.
typedef struct {
    uint32_t id, epoch;
    bool is_silent; // or else its link has closed
    const char *why;
} tree_detach_t;
MESSAGE(tree_detach, 13, id, epoch, is_silent, why);

typedef struct {
    uint32_t id;
    uint64_t number;
    uint8_t type;
    bytes_t body;
} tree_up_t;
MESSAGE(tree_up, 14, id, number, type, body);

typedef struct {
    uint32_t id; // or OVERLAY_ALL_NODES
    uint8_t type;
    bytes_t body;
} tree_down_t;
MESSAGE(tree_down, 15, id, type, body);

typedef struct {
    uint32_t id;
    uint64_t received;
} tree_ack_t;
MESSAGE(tree_ack, 16, id, received);

// These, like the services' messages, travel inside `tree_up` and `tree_down`.

// A node's last word.
MESSAGE_WITHOUT_FIELDS(member_leave, 17);

// Where other brokers can call it.
typedef struct {
    const char *endpoint;
} member_endpoint_t;
MESSAGE(member_endpoint, 18, endpoint);

typedef struct {
    double speed, load, usable;
} member_figures_t;
MESSAGE(member_figures, 19, speed, load, usable);

// Whether to look for silent parents and children.
typedef struct {
    bool is_on;
} member_watch_t;
MESSAGE(member_watch, 20, is_on);

// Either way: a message of a client that has called a node's broker, which numbers such clients.
typedef struct {
    uint32_t client;
    uint8_t type;
    bytes_t body;
} tunnel_t;
MESSAGE(tunnel, 21, client, type, body);

typedef struct {
    uint32_t client;
} tunnel_close_t;
MESSAGE(tunnel_close, 22, client);

// The name on which the root takes clients; "" once it takes no more.
typedef struct {
    const char *name;
} tunnel_entry_t;
MESSAGE(tunnel_entry, 23, name);

#endif
