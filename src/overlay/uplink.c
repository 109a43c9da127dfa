// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/uplink.h"

#include "overlay/branches.h"
#include "overlay/caps.h"
#include "overlay/dial.h"
#include "overlay/gate.h"
#include "overlay/journal.h"
#include "overlay/need.h"
#include "overlay/socket.h"

enum {
    MOST_MISSES = 2, // parents tried in vain, as behind a firewall, before it stays with the root
};

// Nodes tend to end together, and a relay that waits for its children spares each a call to the root.
static const double LINGER_S = 0.25;

struct uplink {
    reactor_t *reactor;
    const launch_t *launch;
    const uplink_handler_t *handler;
    void *owner;
    tree_join_t join;
    char host[WIRE_TEXT_BYTES / 2], endpoint[WIRE_TEXT_BYTES];

    link_t *link;    // NULL during a call
    link_t *former;  // closing it before the root knows of the move would read as this node's death
    bool to_root;    // `link` is
    bool is_placed;  // it may send on `link`
    bool is_resumed; // what comes on `link` is its stream
    bool is_ready, has_left, is_broken, is_done;
    uint32_t epoch, misses, silent_ticks;
    journal_t journal;

    gate_t *gate;
    branches_t *branches;
    watch_t *tick, *linger;
    double tick_s;
};

static void call_root(uplink_t *uplink);

// Each direction is held back only by its own queues, and the root and the leaves always read.
static void regulate(void *owner)
{
    uplink_t *uplink = owner;
    size_t most_bytes = caps_link_bytes(&uplink->launch->step);
    branches_pause(uplink->branches, !uplink->is_placed || link_backlog_bytes(uplink->link) > most_bytes);
    link_pause(uplink->link, branches_backlog_bytes(uplink->branches) > most_bytes);
}

static void end(void *uplink)
{
    ((uplink_t *)uplink)->is_done = true;
}

static void end_if_due(uplink_t *uplink)
{
    if (!uplink->has_left || (!uplink->is_broken && uplink->journal.acknowledged < uplink->journal.sent))
        return;
    if (branches_count(uplink->branches) > 0)
        watch_keep_ticking(uplink->linger, LINGER_S, true);
    else
        end(uplink);
}

static void close_former(uplink_t *uplink)
{
    link_close(uplink->former);
    uplink->former = NULL;
}

static void become_ready(uplink_t *uplink)
{
    if (uplink->is_ready)
        return;
    uplink->is_ready = true;
    uplink->handler->on_ready(uplink->owner);
}

static void give_up(uplink_t *uplink, const char *verb, const char *why)
{
    char reason[WIRE_TEXT_BYTES];
    snprintf(reason, sizeof reason, "%s %s the root broker at %s (%s)", uplink->launch->node.name, verb,
             uplink->launch->root, why);
    uplink->is_broken = true;
    uplink->is_placed = false;
    link_close(uplink->link);
    uplink->link = NULL;
    close_former(uplink);
    gate_close(uplink->gate);
    branches_drop_all(uplink->branches);
    journal_clear(&uplink->journal);
    uplink->handler->on_loss(uplink->owner, reason);
    become_ready(uplink);
    end_if_due(uplink);
}

static bool ignore(void *owner, link_t *link, const frame_t *frame)
{
    return true;
}

static void on_former_close(void *owner, link_t *link, const char *why)
{
    ((uplink_t *)owner)->former = NULL;
}

// The former parent still gets answers to its pings, since a root that is stopped holds up the move.
static void move(uplink_t *uplink)
{
    static const link_handler_t handler = {BRANCH_BODY_BYTES, .on_frame = ignore, .on_close = on_former_close,
                                           .takes_pings = true};
    if (uplink->link && uplink->is_placed) {
        uplink->former = uplink->link;
        link_hand_over(uplink->former, &handler, uplink);
    } else {
        link_close(uplink->link);
    }
    uplink->link = NULL;
    uplink->is_placed = uplink->is_resumed = false;
    branches_drop_all(uplink->branches);
    regulate(uplink);
    end_if_due(uplink);
    call_root(uplink);
}

static void send_up(uplink_t *uplink, uint64_t number)
{
    parcel_t *parcel = journal_at(&uplink->journal, number);
    link_send_holding(uplink->link, MSG(tree_up, uplink->join.id, number, parcel->type, parcel_bytes(parcel)),
                      parcel);
}

void uplink_send(uplink_t *uplink, message_t message)
{
    if (!uplink->has_left && !uplink->is_broken) {
        parcel_t *parcel = parcel_of_message(message);
        journal_keep(&uplink->journal, parcel);
        parcel_drop(parcel);
        if (uplink->is_placed)
            send_up(uplink, uplink->journal.sent - 1);
    }
    uplink->has_left |= message.type->code == member_leave_type.code;
    end_if_due(uplink);
}

bool uplink_is_done(const uplink_t *uplink)
{
    return uplink->is_done;
}

static void flood_down(uplink_t *uplink, const tree_down_t *down)
{
    parcel_t *parcel = parcel_of_frame(&(frame_t){down->type, bytes_reader(down->body)});
    branches_flood(uplink->branches, MSG(tree_down, down->id, down->type, parcel_bytes(parcel)), parcel);
    parcel_drop(parcel);
    regulate(uplink);
}

static bool take_down(void *owner, sender_t sender, const void *fields)
{
    uplink_t *uplink = owner;
    const tree_down_t *down = fields;
    if (down->id == OVERLAY_ALL_NODES && branches_count(uplink->branches) > 0)
        flood_down(uplink, down);
    if (!uplink->is_resumed || uplink->has_left)
        return true;
    if (journal_receive(&uplink->journal, down->body.size))
        link_send(uplink->link, MSG(tree_ack, uplink->join.id, uplink->journal.received));
    return uplink->handler->on_frame(uplink->owner, &(frame_t){down->type, bytes_reader(down->body)});
}

static bool take_resume(void *owner, sender_t sender, const void *fields)
{
    uplink_t *uplink = owner;
    const tree_resume_t *resume = fields;
    if (resume->epoch != uplink->epoch)
        return true;
    uplink->is_resumed = resume->goes_on;
    if (uplink->is_resumed)
        uplink->misses = 0;
    else
        move(uplink);
    return true;
}

static bool take_ack(void *owner, sender_t sender, const void *ack)
{
    uplink_t *uplink = owner;
    bool valid = journal_acknowledge(&uplink->journal, ((const tree_ack_t *)ack)->received);
    end_if_due(uplink);
    return valid;
}

static bool on_parent_frame(void *owner, link_t *link, const frame_t *frame)
{
    static const route_t routes[] = {
        {&tree_down_type, take_down}, {&tree_resume_type, take_resume}, {&tree_ack_type, take_ack}, {0}};
    uplink_t *uplink = owner;
    wire_reader_t address = frame->body;
    uint32_t id = wire_get_u32(&address);
    if (id != uplink->join.id && id != OVERLAY_ALL_NODES) {
        link_send_frame(branches_route(uplink->branches, id), frame);
        regulate(uplink);
    } else if (!route_deliver(route_find(routes, frame), uplink, (sender_t){0}, frame)) {
        give_up(uplink, "lost", "it sent an invalid message");
    }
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
    static const link_handler_t handler = {BRANCH_BODY_BYTES, .on_frame = on_parent_frame,
                                           .on_close = on_close, .on_drained = regulate, .takes_pings = true};
    link_hand_over(link, &handler, uplink);
    uplink->link = link;
    uplink->is_placed = true;
    uplink->silent_ticks = 0;
    link_send(link, MSG(tree_attach, uplink->join.id, uplink->epoch, uplink->journal.received,
                        uplink->launch->is_shared));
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

static bool take_parent(void *owner, sender_t sender, const void *fields)
{
    uplink_t *uplink = owner;
    const tree_parent_t *parent = fields;
    uplink->epoch = parent->epoch;
    close_former(uplink);
    if (!*parent->endpoint) {
        attach(uplink, uplink->link);
        return true;
    }
    uplink->misses++;
    uplink->to_root = false;
    dial(uplink->reactor, parent->endpoint, &uplink->launch->step,
         (dial_limit_t){.seconds = FLEE_TICKS * uplink->tick_s}, on_parent_dialled, uplink);
    link_close(uplink->link);
    uplink->link = NULL;
    return true;
}

static void admit(void *owner, link_t *link)
{
    branches_adopt(((uplink_t *)owner)->branches, link, BRANCH_NAMELESS, 0);
}

// A node that cannot listen is a leaf.
static void offer_to_relay(uplink_t *uplink, const tree_greeting_t *greeting)
{
    const step_t *step = &uplink->launch->step;
    unsigned port;
    bool is_wanted =
        step->nodes > greeting->width || greeting->has_sites || (step->nodes > 2 && *uplink->join.switches);
    int listener = is_wanted && !uplink->gate && !uplink->has_left ? socket_listen(&port) : -1;
    if (listener < 0)
        return;
    snprintf(uplink->endpoint, sizeof uplink->endpoint, "%s:%u", uplink->host, port);
    uplink->gate = gate_open(uplink->reactor, listener, step, greeting->width, admit, uplink);
}

static bool take_greeting(void *owner, sender_t sender, const void *fields)
{
    uplink_t *uplink = owner;
    const tree_greeting_t *greeting = fields;
    uplink->tick_s = greeting->tick_s;
    offer_to_relay(uplink, greeting);
    uplink->join.stays_with_root = uplink->has_left || uplink->misses >= MOST_MISSES;
    uplink->join.endpoint = uplink->has_left ? "" : uplink->endpoint;
    link_send(uplink->link, (message_t){&tree_join_type, &uplink->join});
    uplink->join.is_again = true;
    become_ready(uplink);
    return true;
}

static bool take_refusal(void *uplink, sender_t sender, const void *refusal)
{
    give_up(uplink, "was dropped by", ((const refusal_t *)refusal)->reason);
    return true;
}

static void on_root_dialled(void *owner, link_t *link, const char *error)
{
    static const route_t routes[] = {{&tree_greeting_type, take_greeting},
                                     {&tree_parent_type, take_parent},
                                     {&refusal_type, take_refusal},
                                     {0}};
    static const link_handler_t handler = {2 * WIRE_TEXT_BYTES, routes, .on_close = on_close};
    uplink_t *uplink = owner;
    if (!link) {
        give_up(uplink, uplink->is_ready ? "lost" : "cannot reach", error);
        return;
    }
    link_hand_over(link, &handler, uplink);
    socket_name_host(link_fd(link), uplink->host, sizeof uplink->host);
    uplink->link = link;
    uplink->to_root = true;
    uplink->silent_ticks = 0;
}

static void call_root(uplink_t *uplink)
{
    dial_limit_t again = {.seconds = (SILENCE_TICKS - 1) * uplink->tick_s, .is_patient = true};
    dial(uplink->reactor, uplink->launch->root, &uplink->launch->step,
         uplink->is_ready ? again : (dial_limit_t){0}, on_root_dialled, uplink);
}

// The root may be stopped for as long as its user likes, so only its host has to answer.
static void on_tick(void *owner)
{
    uplink_t *uplink = owner;
    watch_after(uplink->tick, uplink->tick_s);
    uplink->handler->on_tick(uplink->owner);
    branches_tick(uplink->branches, uplink->tick_s, false);
    if (!uplink->link)
        return;
    bool heard = link_take_news(uplink->link) || (uplink->to_root && !socket_is_cut(link_fd(uplink->link)));
    uplink->silent_ticks = heard ? 0 : uplink->silent_ticks + 1;
    if (uplink->silent_ticks >= FLEE_TICKS)
        move(uplink);
    else if (uplink->is_placed)
        link_ping(uplink->link);
}

void uplink_watch(uplink_t *uplink, bool watching)
{
    watch_keep_ticking(uplink->tick, uplink->tick_s, watching);
}

double uplink_tick_s(const uplink_t *uplink)
{
    return uplink->tick_s;
}

const char *uplink_host(const uplink_t *uplink)
{
    return uplink->host;
}

static bool relay_up(void *owner, const frame_t *frame)
{
    uplink_t *uplink = owner;
    link_send_frame(uplink->link, frame);
    regulate(uplink);
    return true;
}

static void on_detach(void *owner, const tree_detach_t *detach)
{
    uplink_t *uplink = owner;
    if (detach)
        link_send(uplink->link, (message_t){&tree_detach_type, detach});
    regulate(uplink);
    end_if_due(uplink);
}

uplink_t *uplink_open(reactor_t *reactor, const launch_t *launch, tree_join_t join,
                      const uplink_handler_t *handler, void *owner)
{
    static const branches_handler_t branches_handler = {relay_up, on_detach, regulate};
    uplink_t *uplink = NEW(uplink_t, .reactor = reactor, .launch = launch, .handler = handler, .owner = owner,
                           .join = join, .tick_s = 1);
    uplink->branches = branches_create(launch->step.nodes, &branches_handler, uplink);
    uplink->tick = watch_timer(reactor, on_tick, uplink);
    uplink->linger = watch_timer(reactor, end, uplink);
    regulate(uplink);
    call_root(uplink);
    return uplink;
}
