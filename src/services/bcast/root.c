// SPDX-License-Identifier: GPL-2.0-or-later
// Leads a broadcast.
#include <sys/param.h>

#include "net/schedule.h"
#include "overlay/caps.h"
#include "overlay/need.h"
#include "services/bcast/bcast.h"
#include "services/bcast/gauge.h"
#include "services/bcast/relay.h"
#include "services/bcast/survey.h"

enum {
    SMALL_BYTES = 256 << 10, // less is through the tree before new links would stand
    MOST_CHILDREN = 8,
    MOST_BREAKS = 2,  // of schedules with no loss to explain them
    PIECES_AHEAD = 2, // of the slowest node, through the tree
};

static const double GUESSED_BYTES_PER_S = 1e9;
// A broken link mostly means a lost node, and the news of that is close behind.
static const double REPLAN_S = 0.1;

typedef struct {
    bool is_in;
    uint64_t have_bytes;
} taker_t;

typedef struct {
    root_t *root;
    program_t *program;
    const owners_t *owners;
    relay_t *relay;
    survey_t *survey;
    watch_t *replan;
    taker_t *takers; // by node
    uint32_t count;

    uint64_t size; // 0 between broadcasts
    bool is_from_client;
    uint32_t source; // a client, or a node
    uint32_t epoch, breaks;
    uint32_t lacking; // nodes that are not known to have `wanted_bytes`
    uint64_t wanted_bytes;
    bool is_by_tree, has_new_places;
    uint64_t sent_bytes, pulled_bytes; // through the tree
} cast_t;

static void pull(void *owner, cast_pull_t piece)
{
    cast_t *cast = owner;
    (cast->is_from_client ? root_send_client : root_send)(cast->root, cast->source,
                                                          (message_t){&cast_pull_type, &piece});
}

static void stop(cast_t *cast)
{
    cast->size = 0;
    relay_end(cast->relay);
    survey_abandon(cast->survey);
    watch_stop(cast->replan);
    root_flood(cast->root, MSG(cast_end));
}

static void finish(cast_t *cast)
{
    stop(cast);
    if (cast->is_from_client)
        root_send_client(cast->root, cast->source, MSG(cast_end));
    else if (cast->has_new_places)
        root_regroup(cast->root);
    cast->has_new_places = false;
}

// Counts the nodes that lack so much, and returns what all of them have.
static uint64_t await_bytes(cast_t *cast, uint64_t bytes)
{
    uint64_t least = cast->size;
    cast->wanted_bytes = bytes;
    cast->lacking = 0;
    for (const taker_t *taker = cast->takers; taker < cast->takers + cast->count; taker++) {
        if (!taker->is_in)
            continue;
        cast->lacking += taker->have_bytes < bytes;
        least = MIN(least, taker->have_bytes);
    }
    return least;
}

static void advance(cast_t *cast)
{
    uint64_t piece = relay_piece_bytes(root_step(cast->root));
    if (cast->is_by_tree ? cast->sent_bytes == cast->size : cast->lacking == 0) {
        finish(cast);
    } else if (cast->is_by_tree && cast->lacking == 0 && cast->sent_bytes == cast->pulled_bytes) {
        cast->pulled_bytes = cast->sent_bytes + MIN(piece, cast->size - cast->sent_bytes);
        pull(cast, (cast_pull_t){cast->sent_bytes, cast->pulled_bytes - cast->sent_bytes});
        await_bytes(cast, cast->pulled_bytes - MIN(cast->pulled_bytes, PIECES_AHEAD * piece));
    }
}

static void turn_to_tree(cast_t *cast)
{
    cast_route_t route = {.epoch = ++cast->epoch, .feed = CAST_FED_BY_TREE};
    root_flood(cast->root, (message_t){&cast_route_type, &route});
    relay_route(cast->relay, route);
    cast->is_by_tree = true;
    cast->sent_bytes = cast->pulled_bytes = await_bytes(cast, 0);
    advance(cast);
}

// The root is the last host.
static net_host_t *schedule(const cast_t *cast, uint64_t offset)
{
    bool is_capped = root_step(cast->root)->connections;
    net_host_t *hosts = need(calloc(cast->count + 1, sizeof *hosts));
    for (uint32_t id = 0; id < cast->count; id++) {
        bool is_slow =
            wire_owner_needs_node(owners_state(cast->owners, id)) || survey_finds_slow(cast->survey, id);
        hosts[id] =
            (net_host_t){root_place(cast->root, id), !cast->takers[id].is_in, is_slow && !is_capped, 0, 0};
    }
    hosts[cast->count] =
        (net_host_t){.place = root_place(cast->root, cast->count), .is_absent = !cast->is_from_client};
    double rate = survey_usual_rate(cast->survey);
    net_cast_t plan = {cast->size - offset, CAST_PACKET_BYTES, rate ? rate : GUESSED_BYTES_PER_S,
                       is_capped ? 1 : MOST_CHILDREN};
    need_room(net_schedule(hosts, cast->count + 1, cast->is_from_client ? cast->count : cast->source, plan));
    return hosts;
}

// Makes a schedule for the nodes that are left, from where the last one got to.
static void plan(void *owner)
{
    cast_t *cast = owner;
    // The program fails, if its source is lost.
    if (!cast->is_from_client && !cast->takers[cast->source].is_in)
        return;
    if (cast->breaks >= MOST_BREAKS) {
        turn_to_tree(cast);
        return;
    }
    uint64_t offset = await_bytes(cast, cast->size);
    net_host_t *hosts = schedule(cast, offset);
    cast->epoch++;
    for (uint32_t id = 0; id <= cast->count; id++) {
        int32_t parent = hosts[id].parent;
        if (hosts[id].is_absent)
            continue;
        cast_route_t route = {
            cast->epoch, hosts[id].children,
            parent == NET_NO_PARENT ? CAST_FED_BY_SOURCE : CAST_FED_BY_PARENT, offset,
            parent >= 0 && (uint32_t)parent < cast->count ? root_member(cast->root, parent)->endpoint : ""};
        if (id == cast->count)
            relay_route(cast->relay, route);
        else
            root_send(cast->root, id, (message_t){&cast_route_type, &route});
    }
    free(hosts);
    advance(cast);
}

static void on_surveyed(void *cast)
{
    ((cast_t *)cast)->has_new_places = true;
    plan(cast);
}

static void on_leave(void *owner, uint32_t id)
{
    cast_t *cast = owner;
    cast->takers[id].is_in = false;
    if (cast->size == 0 || survey_is_running(cast->survey))
        return;
    cast->breaks = 0;
    if (cast->is_by_tree) {
        await_bytes(cast, cast->wanted_bytes);
        advance(cast);
    } else if (cast->takers[id].have_bytes < cast->size) {
        watch_keep_ticking(cast->replan, REPLAN_S, true);
    }
}

static void on_loss(void *cast, uint32_t id, const char *why, bool is_silent)
{
    on_leave(cast, id);
}

// A node that does not listen has had no task that wants a broadcast.
static void begin(cast_t *cast, uint64_t size, int64_t source_rank)
{
    if (size == 0)
        return;
    cast->size = size;
    cast->is_by_tree =
        size <= SMALL_BYTES || !caps_allow_mesh(root_step(cast->root)) || cast->breaks >= MOST_BREAKS;
    cast->sent_bytes = cast->pulled_bytes = cast->wanted_bytes = cast->lacking = 0;
    for (uint32_t id = 0; id < cast->count; id++) {
        const member_t *member = root_member(cast->root, id);
        cast->takers[id] =
            (taker_t){.is_in = member->state == MEMBER_PRESENT && (member->endpoint || cast->count == 1)};
    }
    relay_begin(cast->relay, size);
    root_flood(cast->root, MSG(cast_begin, size, source_rank, !cast->is_by_tree));
    if (cast->is_by_tree)
        advance(cast);
    else if (!survey_begin(cast->survey, size, cast->is_from_client))
        plan(cast);
}

static void begin_for_program(void *owner, const wire_call_t *call)
{
    cast_t *cast = owner;
    cast->is_from_client = false;
    cast->source = program_source(cast->program);
    begin(cast, call->first, call->second);
}

static void on_failure(void *owner, char detail[WIRE_TEXT_BYTES])
{
    cast_t *cast = owner;
    if (cast->size > 0 && !cast->is_from_client)
        stop(cast);
}

static bool take_begin(void *owner, sender_t sender, const void *fields)
{
    cast_t *cast = owner;
    if (cast->size > 0)
        return false;
    cast->is_from_client = true;
    cast->source = sender.id;
    begin(cast, ((const cast_begin_t *)fields)->size, CAST_NO_RANK);
    return true;
}

static void on_client_close(void *owner, uint32_t client)
{
    cast_t *cast = owner;
    if (cast->size > 0 && cast->is_from_client && cast->source == client)
        stop(cast);
}

static bool is_flowing(const cast_t *cast)
{
    return cast->size > 0 && !survey_is_running(cast->survey);
}

static bool take_data(cast_t *cast, bool is_from_client, uint32_t sender, const cast_data_t *data)
{
    if (!is_flowing(cast) || is_from_client != cast->is_from_client || sender != cast->source)
        return true;
    if (!cast->is_by_tree) {
        relay_take(cast->relay, data);
    } else if (data->offset == cast->sent_bytes &&
               data->packet.size <= cast->pulled_bytes - cast->sent_bytes) {
        cast->sent_bytes += data->packet.size;
        root_flood(cast->root, (message_t){&cast_data_type, data});
        advance(cast);
    }
    return true;
}

static bool take_nodes_data(void *cast, sender_t sender, const void *data)
{
    return take_data(cast, false, sender.id, data);
}

static bool take_clients_data(void *cast, sender_t sender, const void *data)
{
    return take_data(cast, true, sender.id, data);
}

static bool take_have(void *owner, sender_t sender, const void *fields)
{
    cast_t *cast = owner;
    taker_t *taker = &cast->takers[sender.id];
    uint64_t bytes = ((const cast_have_t *)fields)->bytes;
    if (!is_flowing(cast) || !taker->is_in)
        return true;
    cast->lacking -= taker->have_bytes < cast->wanted_bytes && bytes >= cast->wanted_bytes;
    taker->have_bytes = MIN(bytes, cast->size);
    advance(cast);
    return true;
}

// A broadcast that begins in the tree still has the epoch of the one before.
static bool take_broken(void *owner, sender_t sender, const void *broken)
{
    cast_t *cast = owner;
    if (is_flowing(cast) && !cast->is_by_tree && ((const cast_broken_t *)broken)->epoch == cast->epoch &&
        !watch_is_active(cast->replan)) {
        cast->breaks++;
        watch_after(cast->replan, REPLAN_S);
    }
    return true;
}

static bool take_rate(void *cast, sender_t sender, const void *result)
{
    survey_note(((cast_t *)cast)->survey, sender.id, result);
    return true;
}

static bool take_child(void *cast, sender_t sender, const void *feed)
{
    relay_adopt(((cast_t *)cast)->relay, sender.link, ((const cast_feed_t *)feed)->epoch);
    return true;
}

void bcast_serve_root(root_t *root, program_t *program, const owners_t *owners)
{
    static const route_t from_nodes[] = {{&cast_data_type, take_nodes_data},
                                         {&cast_have_type, take_have},
                                         {&cast_broken_type, take_broken},
                                         {&gauge_result_type, take_rate},
                                         {0}};
    static const route_t from_clients[] = {
        {&cast_data_type, take_clients_data}, {&cast_begin_type, take_begin}, {0}};
    static const route_t from_guests[] = {
        {&cast_feed_type, take_child}, {&gauge_flow_type, gauge_serve}, {0}};
    static const root_service_t service = {from_nodes,         from_clients,
                                           from_guests,        .on_leave = on_leave,
                                           .on_loss = on_loss, .on_client_close = on_client_close};
    static const program_kind_t kind = {.begin = begin_for_program, .on_failure = on_failure};
    static const relay_handler_t handler = {.pull = pull};
    cast_t *cast =
        NEW(cast_t, .root = root, .program = program, .owners = owners, .count = root_step(root)->nodes);
    cast->takers = need(calloc(cast->count, sizeof *cast->takers));
    cast->relay = relay_create(root_reactor(root), root_step(root), &handler, cast);
    cast->survey = survey_create(root, on_surveyed, cast);
    cast->replan = watch_timer(root_reactor(root), plan, cast);
    program_add_kind(program, WIRE_CALL_BCAST, &kind, cast);
    root_add_service(root, &service, cast);
}
