// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/tree.h"

#include "overlay/branches.h"
#include "overlay/caps.h"
#include "overlay/gate.h"
#include "overlay/journal.h"
#include "overlay/need.h"
#include "overlay/shape.h"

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
    STREAM_ENDED, // by `member_leave`; the node may relay a little longer
    STREAM_LOST,
} stream_state_t;

typedef struct {
    stream_state_t state;
    journal_t journal;
    uint32_t epoch; // counts its places in the tree
    bool attached;  // it has spoken from its latest place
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
    watch_t *tick;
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

static void send_down(tree_t *tree, uint32_t id, parcel_t *parcel)
{
    tree_down_t down = {id, parcel->type, parcel_bytes(parcel)};
    if (id == OVERLAY_ALL_NODES)
        branches_flood(tree->branches, (message_t){&tree_down_type, &down}, parcel);
    else
        link_send_holding(branches_route(tree->branches, id), (message_t){&tree_down_type, &down}, parcel);
}

void tree_send(tree_t *tree, uint32_t id, parcel_t *parcel)
{
    bool is_to_all = id == OVERLAY_ALL_NODES;
    for (uint32_t i = is_to_all ? 0 : id; i < (is_to_all ? tree->shape.count : id + 1); i++)
        if (tree->streams[i].state == STREAM_OPEN)
            journal_keep(&tree->streams[i].journal, parcel);
    if (is_to_all || (tree->streams[id].state == STREAM_OPEN && is_attached(tree, id)))
        send_down(tree, id, parcel);
}

static void acknowledge(tree_t *tree, uint32_t id)
{
    link_send(branches_route(tree->branches, id), MSG(tree_ack, id, tree->streams[id].journal.received));
}

static void send_verdict(tree_t *tree, uint32_t id, uint32_t epoch, bool accepted)
{
    link_send(branches_route(tree->branches, id), MSG(tree_resume, id, epoch, accepted));
}

static void lose(tree_t *tree, uint32_t id, const char *why, bool is_silent)
{
    stream_t *stream = &tree->streams[id];
    stream_state_t was = stream->state;
    if (was == STREAM_LOST)
        return;
    stream->state = STREAM_LOST;
    stream->why_lost = need(strdup(why));
    journal_clear(&stream->journal);
    shape_remove(&tree->shape, id);
    // If it can still hear, this makes it call again and learn its fate.
    send_verdict(tree, id, stream->epoch, false);
    if (was == STREAM_OPEN)
        tree->handler->on_loss(tree->owner, id, why, is_silent);
}

// All that follows the verdict on the node's path is the rest of its stream, in order and with no gap.
static bool take_attach(void *owner, sender_t sender, const void *fields)
{
    tree_t *tree = owner;
    const tree_attach_t *attach = fields;
    uint32_t id = attach->id;
    stream_t *stream = &tree->streams[id];
    bool accepted = attach->epoch == stream->epoch && tree->shape.nodes[id].parent != SHAPE_ADRIFT;
    send_verdict(tree, id, attach->epoch, accepted);
    if (!accepted)
        return true;
    stream->attached = true;
    if (stream->journal.received > 0)
        acknowledge(tree, id);
    if (stream->state != STREAM_OPEN)
        return true;
    if (attach->received < stream->journal.acknowledged ||
        !journal_acknowledge(&stream->journal, attach->received))
        return false;
    for (uint64_t number = attach->received; number < stream->journal.sent; number++)
        send_down(tree, id, journal_at(&stream->journal, number));
    return true;
}

// After a move, a message may come by both paths. The relay that brings a bad one is not to blame.
static bool take_up(void *owner, sender_t sender, const void *fields)
{
    tree_t *tree = owner;
    const tree_up_t *up = fields;
    stream_t *stream = &tree->streams[up->id];
    if (stream->state != STREAM_OPEN || up->number != stream->journal.received)
        return true;
    tree->shape.nodes[up->id].suspect = false;
    bool is_last = up->type == member_leave_type.code && up->body.size == 0;
    if (journal_receive(&stream->journal, up->body.size) || is_last)
        acknowledge(tree, up->id);
    if (is_last) {
        stream->state = STREAM_ENDED;
        tree->shape.nodes[up->id].relays = false;
        journal_clear(&stream->journal);
    }
    if (!tree->handler->on_frame(tree->owner, up->id, &(frame_t){up->type, bytes_reader(up->body)}))
        lose(tree, up->id, "it sent an invalid message", false);
    return true;
}

static bool take_ack(void *tree, sender_t sender, const void *fields)
{
    const tree_ack_t *ack = fields;
    stream_t *stream = &((tree_t *)tree)->streams[ack->id];
    return journal_acknowledge(&stream->journal, ack->received) || stream->state != STREAM_OPEN;
}

static void on_detach(void *owner, const tree_detach_t *detach)
{
    tree_t *tree = owner;
    if (detach->epoch == tree->streams[detach->id].epoch)
        lose(tree, detach->id, detach->why, detach->is_silent);
}

static bool take_detach(void *tree, sender_t sender, const void *detach)
{
    on_detach(tree, detach);
    return true;
}

static bool on_frame(void *owner, const frame_t *frame)
{
    static const route_t routes[] = {{&tree_up_type, take_up},
                                     {&tree_ack_type, take_ack},
                                     {&tree_attach_type, take_attach},
                                     {&tree_detach_type, take_detach},
                                     {0}};
    tree_t *tree = owner;
    wire_reader_t address = frame->body;
    uint32_t id = wire_get_u32(&address);
    return id < tree->shape.count && tree->streams[id].state != STREAM_UNBORN &&
           route_deliver(route_find(routes, frame), tree, (sender_t){0}, frame);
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

    link_send(link,
              MSG(tree_parent, ++stream->epoch, parent == SHAPE_ROOT ? "" : tree->streams[parent].endpoint));
    if (parent == SHAPE_ROOT)
        branches_adopt(tree->branches, link, id, stream->epoch);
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
        send_verdict(tree, id, tree->streams[id].epoch, false);
    }
}

const char *tree_place(const tree_t *tree, uint32_t id)
{
    return tree->streams[id].place ? tree->streams[id].place : "";
}

void tree_set_place(tree_t *tree, uint32_t id, const char *place)
{
    if (tree->streams[id].place)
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
    link_send(link, MSG(refusal, .reason = why));
    return false;
}

static bool on_guest(void *owner, link_t *link, const frame_t *frame)
{
    tree_t *tree = owner;
    bool is_taken = tree->handler->on_guest(tree->owner, link, frame);
    if (is_taken)
        gate_release(tree->gate);
    return is_taken;
}

static bool take_join(void *owner, sender_t sender, const void *fields)
{
    tree_t *tree = owner;
    const tree_join_t *join = fields;
    if (join->id >= tree->shape.count)
        return refuse(sender.link, "it is not a node of this step");
    stream_t *stream = &tree->streams[join->id];
    if (stream->state == STREAM_LOST)
        return refuse(sender.link, stream->why_lost);
    if (stream->state != STREAM_UNBORN && !join->is_again)
        return refuse(sender.link, "another broker has its node id");
    if (stream->state == STREAM_UNBORN) {
        stream->state = STREAM_OPEN;
        if (!tree->handler->on_join(tree->owner, join)) {
            stream->state = STREAM_UNBORN;
            return refuse(sender.link, "it sent an invalid message");
        }
        stream->place = need(malloc(WIRE_TEXT_BYTES));
        tree_set_place(tree, join->id, join->switches);
        if (shape_locate(&tree->shape, join->id, stream->place))
            scatter(tree);
    }
    free(stream->endpoint);
    stream->endpoint = need(strdup(join->endpoint));
    place(tree, join->id, sender.link, join->stays_with_root);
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
    static const route_t routes[] = {{&tree_join_type, take_join}, {0}};
    static const link_handler_t handler = {WIRE_BODY_BYTES, routes, on_guest, .on_close = on_nameless_close};
    tree_t *tree = owner;
    gate_hold(tree->gate);
    link_hand_over(link, &handler, tree);
    link_send(link, MSG(tree_greeting, tree->shape.width, tree->tick_s, tree->shape.is_split));
}

// Each parent watches its own children, which leaves the root those that have no parent.
static void on_tick(void *owner)
{
    tree_t *tree = owner;
    watch_after(tree->tick, tree->tick_s);
    if (branches_tick(tree->branches, tree->tick_s, true))
        return;
    for (uint32_t id = 0; id < tree->shape.count; id++) {
        stream_t *stream = &tree->streams[id];
        if (stream->state != STREAM_OPEN || is_attached(tree, id))
            stream->adrift_ticks = 0;
        else if (++stream->adrift_ticks >= ADRIFT_TICKS)
            lose(tree, id, "the node that passed on its messages fell silent", true);
    }
}

double tree_silence_s(const tree_t *tree)
{
    return SILENCE_TICKS * tree->tick_s;
}

void tree_watch(tree_t *tree, bool watching)
{
    watch_keep_ticking(tree->tick, tree->tick_s, watching);
}

tree_t *tree_open(reactor_t *reactor, int listener, const step_t *step, tree_settings_t settings,
                  const tree_handler_t *handler, void *owner)
{
    static const branches_handler_t branches_handler = {on_frame, on_detach, NULL};
    tree_t *tree = need(malloc(sizeof *tree));
    *tree = (tree_t){.handler = handler, .owner = owner, .tick_s = settings.silence_s / SILENCE_TICKS};
    tree->shape = shape_begin(need(calloc(step->nodes, sizeof(shape_node_t))), step->nodes,
                              caps_width(step, settings.width));
    tree->streams = need(calloc(step->nodes, sizeof *tree->streams));
    tree->branches = branches_create(step->nodes, &branches_handler, tree);
    tree->tick = watch_timer(reactor, on_tick, tree);
    tree->gate = gate_open(reactor, listener, step, step->nodes < MOST_CALLERS ? step->nodes : MOST_CALLERS,
                           admit, tree);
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

bool tree_has_nodes(const tree_t *tree)
{
    for (uint32_t id = 0; id < tree->shape.count; id++)
        if (tree->streams[id].state == STREAM_OPEN)
            return true;
    return false;
}
