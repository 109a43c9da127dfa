// SPDX-License-Identifier: GPL-2.0-or-later
#include "broker/root/tree.h"

#include <stdio.h>

#include "broker/branches.h"
#include "broker/caps.h"
#include "broker/gate.h"
#include "broker/journal.h"
#include "broker/root/shape.h"

enum {
    DEFAULT_WIDTH = 32, // three levels hold 33,000 nodes
    DEFAULT_SILENCE_S = 8,
    MOST_CALLERS = 192,
    // Time to notice a silent parent, to try another in vain, and to call again.
    ADRIFT_TICKS = SILENCE_TICKS + 2,
};

typedef enum {
    STREAM_UNBORN,
    STREAM_OPEN,
    STREAM_ENDED, // by WIRE_BYE; the node may relay a little longer
    STREAM_LOST,
} stream_state_t;

typedef struct {
    stream_state_t state;
    journal_t journal;
    uint32_t ticket; // counts its places in the tree
    bool attached;   // it has spoken from its latest place
    unsigned adrift_ticks;
    char *endpoint, *place, *why_lost;
} stream_t;

struct tree {
    const tree_handler_t *handler;
    void *owner;
    gate_t *gate;
    branches_t *branches;
    shape_t shape;
    stream_t *streams; // by node id
    struct event *tick;
    double tick_s;
};

static double setting(const char *name, double least, double most, double otherwise, char *error)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return otherwise;
    char *end;
    double value = strtod(text, &end);
    if (!*end && value >= least && value <= most && value == (uint32_t)value)
        return value;
    snprintf(error, WIRE_TEXT_BYTES, "%s is \"%.64s\"; it must be a whole number from %g to %g", name, text,
             least, most);
    return otherwise;
}

tree_settings_t tree_read_settings(char error[WIRE_TEXT_BYTES])
{
    *error = '\0';
    return (tree_settings_t){.width = setting("DWM_TREE_WIDTH", 2, 65533, DEFAULT_WIDTH, error),
                             .silence_s = setting("DWM_SILENCE_TIMEOUT", 1, 86400, DEFAULT_SILENCE_S, error)};
}

static bool is_attached(const tree_t *tree, uint32_t id)
{
    return tree->streams[id].attached && tree->shape.nodes[id].parent != SHAPE_ADRIFT;
}

static wire_writer_t address(uint32_t id)
{
    wire_writer_t head = {0};
    wire_put_u32(&head, id);
    return head;
}

static void send_down(tree_t *tree, uint32_t id, parcel_t *parcel)
{
    wire_writer_t head = address(id);
    wire_put_u8(&head, parcel->type);
    if (id == WIRE_ALL_NODES)
        branches_flood(tree->branches, WIRE_DOWN, &head, parcel);
    else
        link_send_parcel(branches_route(tree->branches, id), WIRE_DOWN, &head, parcel);
    wire_writer_free(&head);
}

void tree_send(tree_t *tree, uint32_t id, wire_type_t type, const void *body, size_t size)
{
    if (tree->streams[id].state != STREAM_OPEN)
        return;
    parcel_t *parcel = parcel_make(type, body, size);
    journal_keep(&tree->streams[id].journal, parcel);
    if (is_attached(tree, id))
        send_down(tree, id, parcel);
    parcel_drop(parcel);
}

void tree_flood(tree_t *tree, wire_type_t type, const void *body, size_t size)
{
    parcel_t *parcel = parcel_make(type, body, size);
    send_down(tree, WIRE_ALL_NODES, parcel);
    for (stream_t *stream = tree->streams; stream < tree->streams + tree->shape.count; stream++)
        if (stream->state == STREAM_OPEN)
            journal_keep(&stream->journal, parcel);
    parcel_drop(parcel);
}

static void acknowledge(tree_t *tree, uint32_t id)
{
    wire_writer_t body = address(id);
    wire_put_u64(&body, tree->streams[id].journal.received);
    link_send(branches_route(tree->branches, id), WIRE_ACK, &body);
}

static void send_verdict(tree_t *tree, uint32_t id, uint32_t ticket, bool accepted)
{
    wire_writer_t body = address(id);
    wire_put_u32(&body, ticket);
    wire_put_u8(&body, accepted);
    link_send(branches_route(tree->branches, id), WIRE_RESUME, &body);
}

static void lose(tree_t *tree, uint32_t id, const char *why)
{
    stream_t *stream = &tree->streams[id];
    stream_state_t was = stream->state;
    if (was == STREAM_LOST)
        return;
    stream->state = STREAM_LOST;
    stream->why_lost = broker_need(strdup(why));
    journal_clear(&stream->journal);
    shape_remove(&tree->shape, id);
    // If it can still hear, this makes it call again and learn its fate.
    send_verdict(tree, id, stream->ticket, false);
    if (was == STREAM_OPEN)
        tree->handler->on_loss(tree->owner, id, why);
}

// All that follows WIRE_RESUME on the node's path is the rest of its stream, in order and with no gap.
static bool attach(tree_t *tree, uint32_t id, wire_reader_t *body)
{
    stream_t *stream = &tree->streams[id];
    uint32_t ticket = wire_get_u32(body);
    uint64_t received = wire_get_u64(body);
    bool accepted = ticket == stream->ticket && tree->shape.nodes[id].parent != SHAPE_ADRIFT;
    send_verdict(tree, id, ticket, accepted);
    if (!accepted)
        return true;
    stream->attached = true;
    if (stream->journal.received > 0)
        acknowledge(tree, id);
    if (stream->state != STREAM_OPEN)
        return true;
    if (received < stream->journal.acknowledged || !journal_acknowledge(&stream->journal, received))
        return false;
    for (uint64_t number = received; number < stream->journal.sent; number++)
        send_down(tree, id, journal_at(&stream->journal, number));
    return true;
}

// After a move, a message may come by both paths.
static void receive(tree_t *tree, uint32_t id, wire_reader_t *body)
{
    stream_t *stream = &tree->streams[id];
    uint64_t number = wire_get_u64(body);
    wire_type_t type = wire_get_u8(body);
    if (body->failed || stream->state != STREAM_OPEN || number != stream->journal.received)
        return;
    tree->shape.nodes[id].suspect = false;
    if (journal_receive(&stream->journal, body->left) || type == WIRE_BYE)
        acknowledge(tree, id);
    if (type == WIRE_BYE) {
        stream->state = STREAM_ENDED;
        tree->shape.nodes[id].relays = false;
        journal_clear(&stream->journal);
    }
    // The relay that brought a bad message is not to blame, so its reader must stay sound.
    wire_reader_t message = *body;
    if (!tree->handler->on_message(tree->owner, id, type, &message) || message.failed)
        lose(tree, id, "it sent an invalid message");
}

static void on_detach(void *owner, int64_t id, uint32_t ticket, const char *why)
{
    tree_t *tree = owner;
    if (ticket == tree->streams[id].ticket)
        lose(tree, id, why);
}

static bool on_frame(void *owner, wire_type_t type, wire_reader_t *body)
{
    tree_t *tree = owner;
    uint32_t id = wire_get_u32(body);
    if (id >= tree->shape.count || tree->streams[id].state == STREAM_UNBORN)
        return false;
    switch (type) {
    case WIRE_UP:
        receive(tree, id, body);
        return true;
    case WIRE_ACK:
        return journal_acknowledge(&tree->streams[id].journal, wire_get_u64(body)) ||
               tree->streams[id].state != STREAM_OPEN;
    case WIRE_ATTACH:
        return attach(tree, id, body);
    case WIRE_DETACH: {
        uint32_t ticket = wire_get_u32(body);
        on_detach(tree, id, ticket, wire_get_string(body));
        return true;
    }
    default:
        return false;
    }
}

static void place(tree_t *tree, uint32_t id, link_t *link, bool stays)
{
    stream_t *stream = &tree->streams[id];
    shape_node_t *node = &tree->shape.nodes[id];
    if (node->parent >= 0)
        tree->shape.nodes[node->parent].suspect = true;
    shape_remove(&tree->shape, id);
    int32_t parent = stays ? SHAPE_ROOT : shape_choose_parent(&tree->shape, id);
    shape_place(&tree->shape, id, parent);
    node->relays = *stream->endpoint && stream->state == STREAM_OPEN;
    node->suspect = stream->attached = false;
    stream->adrift_ticks = 0;

    wire_writer_t body = {0};
    wire_put_u32(&body, ++stream->ticket);
    wire_put_string(&body, parent == SHAPE_ROOT ? "" : tree->streams[parent].endpoint);
    link_send(link, WIRE_PARENT, &body);
    if (parent == SHAPE_ROOT)
        branches_adopt(tree->branches, link, id, stream->ticket);
    else
        link_close(link);
}

// Their children follow, since a relay that moves drops them.
static void scatter(tree_t *tree)
{
    for (uint32_t id = 0; id < tree->shape.count; id++) {
        if (tree->shape.nodes[id].parent != SHAPE_ROOT || tree->streams[id].state != STREAM_OPEN)
            continue;
        shape_remove(&tree->shape, id);
        send_verdict(tree, id, tree->streams[id].ticket, false);
    }
}

const char *tree_place(const tree_t *tree, uint32_t id)
{
    return tree->streams[id].place ? tree->streams[id].place : "";
}

void tree_set_place(tree_t *tree, uint32_t id, const char *place)
{
    snprintf(tree->streams[id].place, WIRE_TEXT_BYTES, "%s", place);
}

void tree_regroup(tree_t *tree)
{
    bool is_split = false;
    tree->shape.first_place = NULL;
    tree->shape.is_split = false;
    for (uint32_t id = 0; id < tree->shape.count; id++)
        is_split |= shape_locate(&tree->shape, id, tree_place(tree, id));
    if (is_split)
        scatter(tree);
}

static bool refuse(link_t *link, const char *why)
{
    link_send_fail(link, false, why);
    return false;
}

static bool on_join(void *owner, link_t *link, wire_type_t type, wire_reader_t *body)
{
    tree_t *tree = owner;
    if (type != WIRE_JOIN) {
        bool is_taken = tree->handler->on_guest(tree->owner, link, type, body);
        gate_release(is_taken ? tree->gate : NULL);
        return is_taken;
    }
    uint32_t id = wire_get_u32(body);
    bool again = wire_get_u8(body), stays = wire_get_u8(body);
    const char *endpoint = wire_get_string(body), *switches = wire_get_string(body);
    if (body->failed || id >= tree->shape.count)
        return refuse(link, "it is no node of this step");
    stream_t *stream = &tree->streams[id];
    if (stream->state == STREAM_LOST)
        return refuse(link, stream->why_lost);
    if (stream->state != STREAM_UNBORN && !again)
        return refuse(link, "another broker has its node id");
    if (stream->state == STREAM_UNBORN) {
        stream->state = STREAM_OPEN;
        if (!tree->handler->on_join(tree->owner, id, body)) {
            stream->state = STREAM_UNBORN;
            return refuse(link, "it sent an invalid message");
        }
        stream->place = broker_need(malloc(WIRE_TEXT_BYTES));
        tree_set_place(tree, id, switches);
        if (shape_locate(&tree->shape, id, stream->place))
            scatter(tree);
    }
    free(stream->endpoint);
    stream->endpoint = broker_need(strdup(endpoint));
    place(tree, id, link, stays);
    gate_release(tree->gate);
    return true;
}

// A deadline speaks for a broker that is lost before it has said who it is.
static void on_nameless_close(void *owner, link_t *link, const char *why)
{
    gate_release(((tree_t *)owner)->gate);
}

static void admit(void *owner, link_t *link)
{
    static const link_handler_t handler = {WIRE_BODY_BYTES, on_join, on_nameless_close, NULL};
    tree_t *tree = owner;
    gate_hold(tree->gate);
    link_hand_over(link, &handler, tree);
    wire_writer_t body = {0};
    wire_put_u32(&body, tree->shape.width);
    wire_put_double(&body, tree->tick_s);
    wire_put_u8(&body, tree->shape.is_split);
    link_send(link, WIRE_TREE, &body);
}

// Each parent watches its own children, which leaves the root those that have no parent.
static void on_tick(int fd, short what, void *owner)
{
    tree_t *tree = owner;
    broker_after(tree->tick, tree->tick_s);
    if (branches_tick(tree->branches, tree->tick_s, true))
        return;
    for (uint32_t id = 0; id < tree->shape.count; id++) {
        stream_t *stream = &tree->streams[id];
        if (stream->state != STREAM_OPEN || is_attached(tree, id))
            stream->adrift_ticks = 0;
        else if (++stream->adrift_ticks >= ADRIFT_TICKS)
            lose(tree, id, "it fell silent with the node that relayed for it");
    }
}

double tree_silence_s(const tree_t *tree)
{
    return SILENCE_TICKS * tree->tick_s;
}

void tree_watch(tree_t *tree, bool watching)
{
    broker_keep_ticking(tree->tick, tree->tick_s, watching);
}

tree_t *tree_open(struct event_base *base, int listener, const step_t *step, tree_settings_t settings,
                  const tree_handler_t *handler, void *owner)
{
    static const branches_handler_t branches_handler = {on_frame, on_detach, NULL};
    tree_t *tree = broker_need(malloc(sizeof *tree));
    *tree = (tree_t){.handler = handler, .owner = owner, .tick_s = settings.silence_s / SILENCE_TICKS};
    tree->shape = shape_begin(broker_need(calloc(step->nodes, sizeof(shape_node_t))), step->nodes,
                              caps_width(step, settings.width));
    tree->streams = broker_need(calloc(step->nodes, sizeof *tree->streams));
    tree->branches = branches_create(step->nodes, &branches_handler, tree);
    tree->tick = broker_need(evtimer_new(base, on_tick, tree));
    tree->gate =
        gate_open(base, listener, step, step->nodes < MOST_CALLERS ? step->nodes : MOST_CALLERS, admit, tree);
    return tree;
}

void tree_stop_listening(tree_t *tree)
{
    gate_close(tree->gate);
    tree->gate = NULL;
}

bool tree_has_links(const tree_t *tree)
{
    return branches_count(tree->branches) > 0;
}
