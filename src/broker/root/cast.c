// SPDX-License-Identifier: GPL-2.0-or-later
// Leads a broadcast. Packets go from node to node along a schedule, which is made anew after a loss. Small
// broadcasts go down the brokers' tree instead, as do those of nodes that cannot call each other.
#include <stdlib.h>
#include <sys/param.h>

#include "broker/gauge.h"
#include "broker/root/root.h"
#include "net/schedule.h"

enum {
    SMALL_BYTES = 256 << 10, // less is through the tree before new links would stand
    MOST_CHILDREN = 8,
    MOST_BREAKS = 2,  // of schedules with no loss to explain them
    PIECES_AHEAD = 2, // of the slowest node, through the tree
};

static const double GUESSED_BYTES_PER_S = 1e9;
// A broken link mostly means a lost node, and the news of that is close behind.
static const double REPLAN_S = 0.1;

static void tell_source(root_t *root, wire_type_t type, const void *body, size_t size)
{
    if (root->cast.source)
        member_send_raw(root->cast.source, type, body, size);
    else
        root_dispatcher_send(root, type, body, size);
}

static void pull(void *root, uint64_t offset, uint32_t size)
{
    wire_writer_t body = {0};
    wire_put_u64(&body, offset);
    wire_put_u32(&body, size);
    tell_source(root, WIRE_PULL, broker_need(body.failed ? NULL : body.data), body.size);
    wire_writer_free(&body);
}

static void finish(root_t *root)
{
    root_cast_t *cast = &root->cast;
    cast->size = 0;
    relay_end(cast->relay);
    evtimer_del(cast->replan);
    root_flood(root, WIRE_CAST_END, &(wire_writer_t){0});
    if (!cast->source)
        root_dispatcher_send(root, WIRE_CAST_END, NULL, 0);
    else if (root->survey.has_news)
        tree_regroup(root->tree);
    root->survey.has_news = false;
}

// Counts the nodes that lack so much, and returns what all of them have.
static uint64_t await_bytes(root_t *root, uint64_t bytes)
{
    uint64_t least = root->cast.size;
    root->cast.wanted_bytes = bytes;
    root->cast.lacking = 0;
    for (const member_t *member = root->members; member < root->members + root_nodes(root); member++) {
        root->cast.lacking += !member->gone && member->have_bytes < bytes;
        least = member->gone ? least : MIN(least, member->have_bytes);
    }
    return least;
}

static void advance(root_t *root)
{
    root_cast_t *cast = &root->cast;
    uint64_t piece = relay_piece_bytes(&root->options->step);
    if (cast->is_by_tree ? cast->sent_bytes == cast->size : cast->lacking == 0) {
        finish(root);
    } else if (cast->is_by_tree && cast->lacking == 0 && cast->sent_bytes == cast->pulled_bytes) {
        cast->pulled_bytes = MIN(cast->sent_bytes + piece, cast->size);
        pull(root, cast->sent_bytes, cast->pulled_bytes - cast->sent_bytes);
        await_bytes(root, cast->pulled_bytes - MIN(cast->pulled_bytes, PIECES_AHEAD * piece));
    }
}

static wire_writer_t route_body(relay_route_t route)
{
    wire_writer_t body = {0};
    wire_put_u32(&body, route.epoch);
    wire_put_u8(&body, route.feed);
    wire_put_u64(&body, route.offset);
    wire_put_u32(&body, route.children);
    wire_put_string(&body, route.parent);
    return body;
}

static void turn_to_tree(root_t *root)
{
    root_cast_t *cast = &root->cast;
    relay_route_t route = {.epoch = ++cast->epoch, .feed = WIRE_FED_BY_TREE};
    wire_writer_t body = route_body(route);
    root_flood(root, WIRE_ROUTE, &body);
    relay_route(cast->relay, route);
    cast->is_by_tree = true;
    cast->sent_bytes = cast->pulled_bytes = await_bytes(root, 0);
    advance(root);
}

// The root is the last host.
static net_host_t *schedule(const root_t *root, uint64_t offset)
{
    const survey_t *survey = &root->survey;
    bool is_capped = root->options->step.connections;
    uint32_t count = root_nodes(root);
    net_host_t *hosts = broker_need(calloc(count + 1, sizeof *hosts));
    for (uint32_t i = 0; i < count; i++) {
        const member_t *member = &root->members[i];
        bool is_slow =
            wire_owner_needs_node(member->owner) || (survey->verdicts && survey->verdicts[i].is_slow);
        hosts[i] = (net_host_t){tree_place(root->tree, i), member->gone, is_slow && !is_capped, 0, 0};
    }
    hosts[count] = (net_host_t){.place = *survey->own_place ? survey->own_place : root->options->place,
                                .is_absent = root->cast.source};
    net_cast_t cast = {root->cast.size - offset, WIRE_PACKET_BYTES,
                       survey->usual ? survey->usual : GUESSED_BYTES_PER_S, is_capped ? 1 : MOST_CHILDREN};
    return broker_need(
        net_schedule(hosts, count + 1, root->cast.source ? member_id(root->cast.source) : count, cast)
            ? hosts
            : NULL);
}

void root_cast_plan(root_t *root)
{
    root_cast_t *cast = &root->cast;
    if (cast->breaks >= MOST_BREAKS) {
        turn_to_tree(root);
        return;
    }
    uint32_t count = root_nodes(root);
    uint64_t offset = await_bytes(root, cast->size);
    net_host_t *hosts = schedule(root, offset);
    cast->epoch++;
    for (uint32_t i = 0; i <= count; i++) {
        int32_t parent = hosts[i].parent;
        relay_route_t route = {cast->epoch, hosts[i].children,
                               parent == NET_NO_PARENT ? WIRE_FED_BY_TASK : WIRE_FED_BY_PARENT, offset,
                               parent >= 0 && (uint32_t)parent < count ? root->members[parent].endpoint : ""};
        if (hosts[i].is_absent)
            continue;
        if (i == count) {
            relay_route(cast->relay, route);
        } else {
            wire_writer_t body = route_body(route);
            member_send(&root->members[i], WIRE_ROUTE, &body);
        }
    }
    free(hosts);
    advance(root);
}

static void on_replan(int fd, short what, void *owner)
{
    root_t *root = owner;
    if (!root->failed)
        root_cast_plan(root);
}

void root_cast_note_loss(root_t *root)
{
    root_cast_t *cast = &root->cast;
    if (cast->size == 0 || root->survey.is_running || root->failed)
        return;
    cast->breaks = 0;
    if (cast->is_by_tree) {
        await_bytes(root, cast->wanted_bytes);
        advance(root);
    } else {
        broker_keep_ticking(cast->replan, REPLAN_S, true);
    }
}

void root_cast_begin(root_t *root, member_t *source, uint64_t size)
{
    static const relay_handler_t handler = {.pull = pull};
    root_cast_t *cast = &root->cast;
    cast->source = source;
    if (size == 0)
        return;
    if (!cast->relay) {
        cast->relay = relay_create(root->base, &root->options->step, &handler, root);
        cast->replan = broker_need(evtimer_new(root->base, on_replan, root));
    }
    cast->size = size;
    cast->is_by_tree =
        size <= SMALL_BYTES || !caps_allow_mesh(&root->options->step) || cast->breaks >= MOST_BREAKS;
    cast->sent_bytes = cast->pulled_bytes = cast->wanted_bytes = cast->lacking = 0;
    for (uint32_t i = 0; i < root_nodes(root); i++)
        root->members[i].have_bytes = 0;
    relay_begin(cast->relay, size);
    wire_writer_t body = {0};
    wire_put_u64(&body, size);
    wire_put_u8(&body, !cast->is_by_tree);
    root_flood(root, WIRE_CAST, &body);
    if (cast->is_by_tree)
        advance(root);
    else if (!root_survey_begin(root))
        root_cast_plan(root);
}

static void take_packet(root_t *root, const wire_reader_t *packet)
{
    root_cast_t *cast = &root->cast;
    wire_reader_t data = *packet;
    if (!cast->is_by_tree) {
        relay_take(cast->relay, packet);
    } else if (wire_get_u64(&data) == cast->sent_bytes &&
               data.left <= cast->pulled_bytes - cast->sent_bytes) {
        cast->sent_bytes += data.left;
        tree_flood(root->tree, WIRE_DATA, packet->data, packet->left);
        advance(root);
    }
}

static void take_progress(member_t *member, uint64_t bytes)
{
    root_cast_t *cast = &member->root->cast;
    cast->lacking -= member->have_bytes < cast->wanted_bytes && bytes >= cast->wanted_bytes;
    member->have_bytes = bytes;
    advance(member->root);
}

bool root_cast_message(root_t *root, member_t *member, wire_type_t type, wire_reader_t *body)
{
    root_cast_t *cast = &root->cast;
    if (type == WIRE_GAUGE) {
        root_survey_note(member, body);
    } else if (cast->size == 0 || root->survey.is_running) {
        return true;
    } else if (type == WIRE_DATA) {
        take_packet(root, body);
    } else if (type == WIRE_HAVE) {
        take_progress(member, wire_get_u64(body));
    } else if (wire_get_u32(body) == cast->epoch && !evtimer_pending(cast->replan, NULL)) {
        cast->breaks++;
        broker_after(cast->replan, REPLAN_S);
    }
    return true;
}

bool root_cast_guest(void *owner, link_t *link, wire_type_t type, wire_reader_t *body)
{
    root_t *root = owner;
    uint32_t epoch = type == WIRE_FEED ? wire_get_u32(body) : 0;
    if (body->failed || !root->cast.relay || (type != WIRE_FEED && type != WIRE_GAUGE))
        return false;
    if (type == WIRE_FEED)
        relay_adopt(root->cast.relay, link, epoch);
    else
        gauge_serve(link);
    return true;
}
