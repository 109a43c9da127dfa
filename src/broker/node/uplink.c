// SPDX-License-Identifier: GPL-2.0-or-later
#include "broker/node/uplink.h"

#include <stdio.h>

#include "broker/branches.h"
#include "broker/caps.h"
#include "broker/dial.h"
#include "broker/gate.h"
#include "broker/journal.h"
#include "common/listen.h"

enum {
    MOST_MISSES = 2, // parents tried in vain, as behind a firewall, before it stays with the root
};

// Nodes tend to end together, and a relay that waits for its children spares each a call to the root.
static const struct timeval LINGER = {.tv_usec = 250000};

struct uplink {
    struct event_base *base;
    const options_t *options;
    const uplink_handler_t *handler;
    void *owner;
    wire_writer_t introduction;
    char host[WIRE_TEXT_BYTES / 2], endpoint[WIRE_TEXT_BYTES];

    link_t *link;   // NULL during a call
    link_t *former; // closing it before the root knows of the move would read as this node's death
    bool to_root;   // `link` is
    bool placed;    // it may send on `link`
    bool resumed;   // what comes on `link` is its stream
    bool ready, joined, said_bye, broken;
    uint32_t ticket, misses, silent_ticks;
    journal_t journal;

    gate_t *gate;
    branches_t *branches;
    struct event *tick;
    double tick_s;
};

static void call_root(uplink_t *uplink);

// Each direction is held back only by its own queues, and the root and the leaves always read.
static void regulate(void *owner)
{
    uplink_t *uplink = owner;
    size_t most_bytes = caps_link_bytes(&uplink->options->step);
    branches_pause(uplink->branches, !uplink->placed || link_backlog_bytes(uplink->link) > most_bytes);
    link_pause(uplink->link, branches_backlog_bytes(uplink->branches) > most_bytes);
}

static void end_if_due(uplink_t *uplink)
{
    if (uplink->said_bye && (uplink->broken || uplink->journal.acknowledged == uplink->journal.sent))
        event_base_loopexit(uplink->base, branches_count(uplink->branches) > 0 ? &LINGER : NULL);
}

static void close_former(uplink_t *uplink)
{
    link_close(uplink->former);
    uplink->former = NULL;
}

static void give_up(uplink_t *uplink, const char *verb, const char *why)
{
    char reason[WIRE_TEXT_BYTES];
    snprintf(reason, sizeof reason, "%s %s the root broker at %s (%s)", uplink->options->name, verb,
             uplink->options->root, why);
    uplink->broken = true;
    uplink->placed = false;
    link_close(uplink->link);
    uplink->link = NULL;
    close_former(uplink);
    gate_close(uplink->gate);
    branches_drop_all(uplink->branches);
    journal_clear(&uplink->journal);
    uplink->handler->on_loss(uplink->owner, reason);
    end_if_due(uplink);
}

static bool ignore(void *owner, link_t *link, wire_type_t type, wire_reader_t *body)
{
    return true;
}

static void on_former_close(void *owner, link_t *link, const char *why)
{
    ((uplink_t *)owner)->former = NULL;
}

static void move(uplink_t *uplink)
{
    static const link_handler_t handler = {BRANCH_BODY_BYTES, ignore, on_former_close, NULL};
    if (uplink->link && uplink->placed) {
        uplink->former = uplink->link;
        link_hand_over(uplink->former, &handler, uplink);
    } else {
        link_close(uplink->link);
    }
    uplink->link = NULL;
    uplink->placed = uplink->resumed = false;
    branches_drop_all(uplink->branches);
    regulate(uplink);
    end_if_due(uplink);
    call_root(uplink);
}

static wire_writer_t from_here(const uplink_t *uplink)
{
    wire_writer_t body = {0};
    wire_put_u32(&body, uplink->options->id);
    return body;
}

static void send_up(uplink_t *uplink, uint64_t number)
{
    parcel_t *parcel = journal_at(&uplink->journal, number);
    wire_writer_t head = from_here(uplink);
    wire_put_u64(&head, number);
    wire_put_u8(&head, parcel->type);
    link_send_parcel(uplink->link, WIRE_UP, &head, parcel);
    wire_writer_free(&head);
}

void uplink_send(uplink_t *uplink, wire_type_t type, const void *body, size_t size)
{
    if (!uplink->said_bye && !uplink->broken) {
        parcel_t *parcel = parcel_make(type, body, size);
        journal_keep(&uplink->journal, parcel);
        parcel_drop(parcel);
        if (uplink->placed)
            send_up(uplink, uplink->journal.sent - 1);
    }
    uplink->said_bye |= type == WIRE_BYE;
    end_if_due(uplink);
}

static bool receive(uplink_t *uplink, wire_reader_t *body)
{
    wire_type_t type = wire_get_u8(body);
    if (!uplink->resumed || uplink->said_bye)
        return true;
    if (journal_receive(&uplink->journal, body->left)) {
        wire_writer_t ack = from_here(uplink);
        wire_put_u64(&ack, uplink->journal.received);
        link_send(uplink->link, WIRE_ACK, &ack);
    }
    return uplink->handler->on_message(uplink->owner, type, body);
}

static void take_verdict(uplink_t *uplink, wire_reader_t *body)
{
    if (wire_get_u32(body) != uplink->ticket)
        return;
    uplink->resumed = wire_get_u8(body);
    if (uplink->resumed)
        uplink->misses = 0;
    else
        move(uplink);
}

static void relay_down(uplink_t *uplink, uint32_t id, wire_type_t type, const wire_reader_t *frame)
{
    if (branches_count(uplink->branches) == 0)
        return;
    if (id == WIRE_ALL_NODES) {
        parcel_t *parcel = parcel_make(type, frame->data, frame->left);
        branches_flood(uplink->branches, type, &(wire_writer_t){0}, parcel);
        parcel_drop(parcel);
    } else {
        link_send_raw(branches_route(uplink->branches, id), type, frame->data, frame->left);
    }
    regulate(uplink);
}

static bool take_frame(uplink_t *uplink, wire_type_t type, wire_reader_t *body)
{
    wire_reader_t frame = *body;
    uint32_t id = wire_get_u32(body);
    if (id != uplink->options->id)
        relay_down(uplink, id, type, &frame);
    if (id != uplink->options->id && id != WIRE_ALL_NODES)
        return true;
    switch (type) {
    case WIRE_DOWN:
        return receive(uplink, body);
    case WIRE_RESUME:
        take_verdict(uplink, body);
        return true;
    case WIRE_ACK: {
        bool valid = journal_acknowledge(&uplink->journal, wire_get_u64(body));
        end_if_due(uplink);
        return valid;
    }
    default:
        return false;
    }
}

static bool on_parent_frame(void *owner, link_t *link, wire_type_t type, wire_reader_t *body)
{
    if (!link_take_ping(link, type) && (!take_frame(owner, type, body) || body->failed))
        give_up(owner, "lost", "it sent an invalid message");
    return true;
}

static void on_close(void *owner, link_t *link, const char *why)
{
    uplink_t *uplink = owner;
    uplink->link = NULL;
    move(uplink);
}

static void attach(uplink_t *uplink, link_t *link)
{
    static const link_handler_t handler = {BRANCH_BODY_BYTES, on_parent_frame, on_close, regulate};
    link_hand_over(link, &handler, uplink);
    uplink->link = link;
    uplink->placed = true;
    uplink->silent_ticks = 0;
    wire_writer_t body = from_here(uplink);
    wire_put_u32(&body, uplink->ticket);
    wire_put_u64(&body, uplink->journal.received);
    wire_put_u8(&body, uplink->options->is_shared);
    link_send(link, WIRE_ATTACH, &body);
    for (uint64_t number = uplink->journal.acknowledged; number < uplink->journal.sent; number++)
        send_up(uplink, number);
    regulate(uplink);
}

static void on_parent_dialled(void *uplink, link_t *link, const char *error)
{
    if (link)
        attach(uplink, link);
    else
        move(uplink);
}

static void go_to_parent(uplink_t *uplink, wire_reader_t *body)
{
    uplink->ticket = wire_get_u32(body);
    const char *parent = wire_get_string(body);
    close_former(uplink);
    if (!*parent) {
        attach(uplink, uplink->link);
        return;
    }
    uplink->misses++;
    uplink->to_root = false;
    dial_within(uplink->base, parent, &uplink->options->step,
                (dial_limit_t){.seconds = FLEE_TICKS * uplink->tick_s}, on_parent_dialled, uplink);
    link_close(uplink->link);
    uplink->link = NULL;
}

static void admit(void *owner, link_t *link)
{
    branches_adopt(((uplink_t *)owner)->branches, link, BRANCH_NAMELESS, 0);
}

// A node that cannot listen is a leaf.
static void offer_to_relay(uplink_t *uplink, uint32_t width, bool has_sites)
{
    const step_t *step = &uplink->options->step;
    unsigned port;
    bool is_wanted = step->nodes > width || has_sites || (step->nodes > 2 && *uplink->options->place);
    int listener = is_wanted && !uplink->gate && !uplink->said_bye ? wire_listen(0, 0, &port) : -1;
    if (listener < 0)
        return;
    snprintf(uplink->endpoint, sizeof uplink->endpoint, "%s:%u", uplink->host, port);
    uplink->gate = gate_open(uplink->base, listener, step, width, admit, uplink);
}

static void join(uplink_t *uplink, wire_reader_t *settings)
{
    uint32_t width = wire_get_u32(settings);
    uplink->tick_s = wire_get_double(settings);
    offer_to_relay(uplink, width, wire_get_u8(settings));
    wire_writer_t body = from_here(uplink);
    wire_put_u8(&body, uplink->joined);
    wire_put_u8(&body, uplink->said_bye || uplink->misses >= MOST_MISSES);
    wire_put_string(&body, uplink->said_bye ? "" : uplink->endpoint);
    wire_put_string(&body, uplink->options->place);
    wire_put_raw(&body, uplink->introduction.data, uplink->introduction.size);
    link_send(uplink->link, WIRE_JOIN, &body);
    uplink->joined = true;
}

static bool on_root_answer(void *owner, link_t *link, wire_type_t type, wire_reader_t *body)
{
    if (type == WIRE_TREE) {
        join(owner, body);
    } else if (type == WIRE_PARENT) {
        go_to_parent(owner, body);
    } else {
        wire_get_u8(body);
        give_up(owner, "was dropped by", wire_get_string(body));
    }
    return true;
}

static void on_root_dialled(void *owner, link_t *link, const char *error)
{
    static const link_handler_t handler = {2 * WIRE_TEXT_BYTES, on_root_answer, on_close, NULL};
    uplink_t *uplink = owner;
    if (link) {
        link_hand_over(link, &handler, uplink);
        link_name_host(link, uplink->host, sizeof uplink->host);
        uplink->link = link;
        uplink->to_root = true;
        uplink->silent_ticks = 0;
    } else {
        give_up(uplink, uplink->ready ? "lost" : "cannot reach", error);
    }
    if (!uplink->ready)
        uplink->handler->on_ready(uplink->owner);
    uplink->ready = true;
}

static void call_root(uplink_t *uplink)
{
    const options_t *options = uplink->options;
    dial_limit_t again = {.seconds = (SILENCE_TICKS - 1) * uplink->tick_s, .is_patient = true};
    if (uplink->ready)
        dial_within(uplink->base, options->root, &options->step, again, on_root_dialled, uplink);
    else
        dial(uplink->base, options->root, &options->step, on_root_dialled, uplink);
}

// The root may be stopped for as long as its user likes, so only its host has to answer.
static void on_tick(int fd, short what, void *owner)
{
    uplink_t *uplink = owner;
    broker_after(uplink->tick, uplink->tick_s);
    uplink->handler->on_tick(uplink->owner);
    branches_tick(uplink->branches, uplink->tick_s, false);
    if (!uplink->link)
        return;
    bool heard = link_take_news(uplink->link) || (uplink->to_root && !link_is_cut(uplink->link));
    uplink->silent_ticks = heard ? 0 : uplink->silent_ticks + 1;
    if (uplink->silent_ticks >= FLEE_TICKS)
        move(uplink);
    else if (uplink->placed)
        link_ping(uplink->link);
}

void uplink_watch(uplink_t *uplink, bool watching)
{
    broker_keep_ticking(uplink->tick, uplink->tick_s, watching);
}

double uplink_tick_s(const uplink_t *uplink)
{
    return uplink->tick_s;
}

const char *uplink_host(const uplink_t *uplink)
{
    return uplink->host;
}

static bool relay_up(void *owner, wire_type_t type, wire_reader_t *body)
{
    uplink_t *uplink = owner;
    link_send_raw(uplink->link, type, body->data, body->left);
    regulate(uplink);
    return true;
}

static void on_detach(void *owner, int64_t id, uint32_t ticket, const char *why)
{
    uplink_t *uplink = owner;
    if (id != BRANCH_NAMELESS) {
        wire_writer_t body = {0};
        wire_put_u32(&body, id);
        wire_put_u32(&body, ticket);
        wire_put_string(&body, why);
        link_send(uplink->link, WIRE_DETACH, &body);
    }
    regulate(uplink);
    end_if_due(uplink);
}

uplink_t *uplink_open(struct event_base *base, const options_t *options, wire_writer_t introduction,
                      const uplink_handler_t *handler, void *owner)
{
    static const branches_handler_t branches_handler = {relay_up, on_detach, regulate};
    uplink_t *uplink = broker_need(introduction.failed ? NULL : malloc(sizeof *uplink));
    *uplink = (uplink_t){.base = base, .options = options, .handler = handler, .owner = owner, .tick_s = 1};
    uplink->introduction = introduction;
    uplink->branches = branches_create(options->step.nodes, &branches_handler, uplink);
    uplink->tick = broker_need(evtimer_new(base, on_tick, uplink));
    regulate(uplink);
    call_root(uplink);
    return uplink;
}
