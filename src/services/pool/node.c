// SPDX-License-Identifier: GPL-2.0-or-later
// A node with nothing tells its peers once and sleeps, and they send packets when they have some.
#include "common/clock.h"
#include "overlay/need.h"
#include "services/pool/mesh.h"
#include "services/pool/messages.h"
#include "services/pool/piles.h"
#include "services/pool/pool.h"

// Near peers have this long to answer before far ones are asked, so that little crosses a slow link.
static const double FAR_AFTER_S = 0.02;

enum {
    MAX_KILLS = 3
};

// A peer, or the root.
typedef struct {
    uint64_t hungry_for; // the number of the work for which it wants packets
    bool is_asked;       // it knows that this node wants some
    bool is_parting;     // it takes no more
    bool owes_farewell;  // it has yet to answer our `pool_parting`
} partner_t;

typedef struct {
    node_t *node;
    team_t *team;
    mesh_t *mesh;
    bool has_begun; // any pool; until then the root may be waiting for the mesh
    piles_t piles;
    partner_t peers[WIRE_MAX_PEERS], root;
    sched_quiet_node_t now, told;
    double hungry_s;        // since when a task has had nothing, or 0
    uint64_t *seen_packets; // of each task's tally
    uint64_t packets;       // not yet told to the root
} pool_t;

static bool is_open(const pool_t *pool)
{
    return team_work(pool->team)->is_open && team_work(pool->team)->call.kind == WIRE_CALL_POOL;
}

static void begin(void *owner)
{
    pool_t *pool = owner;
    const launch_t *launch = node_launch(pool->node);
    if (mesh_is_broken(pool->mesh))
        team_trouble(pool->team, "%s has lost its link to another node's broker", launch->node.name);
    pool->has_begun = true;
    wire_writer_free(&pool->piles.spare);
    pool->now = pool->told = (sched_quiet_node_t){0};
    pool->root = (partner_t){0};
    pool->hungry_s = 0;
    memset(pool->seen_packets, 0, launch->node.tasks * sizeof *pool->seen_packets);
    for (partner_t *peer = pool->peers; peer < pool->peers + WIRE_MAX_PEERS; peer++) {
        peer->is_asked = false;
        // A peer can ask before this node has begun, and tasks with their own packets never ring.
        if (peer->hungry_for == team_work(pool->team)->number)
            team_tend_after(pool->team, 0);
    }
}

// `link` is NULL for the root.
static void send_packets(pool_t *pool, link_t *link, wire_writer_t *list)
{
    pool_packets_t packets = {team_work(pool->team)->number, bytes_of(list)};
    need_room(!list->failed);
    if (link)
        link_send(link, (message_t){&pool_packets_type, &packets});
    else
        node_send(pool->node, (message_t){&pool_packets_type, &packets});
    pool->now.sent++;
    wire_writer_free(list);
}

// Returns whether it is left hungry.
static bool feed(pool_t *pool, partner_t *partner, link_t *link)
{
    wire_writer_t list = {0};
    if (partner->is_parting || partner->hungry_for != team_work(pool->team)->number)
        return false;
    if (!piles_steal(&pool->piles, &list))
        return true;
    send_packets(pool, link, &list);
    partner->hungry_for = 0;
    partner->is_asked = false;
    return false;
}

static bool feed_peers(pool_t *pool, bool far)
{
    for (uint32_t peer = 0; peer < WIRE_MAX_PEERS; peer++) {
        link_t *link = pool->peers[peer].hungry_for ? mesh_link(pool->mesh, peer) : NULL;
        if (link && mesh_is_far(pool->mesh, peer) == far && feed(pool, &pool->peers[peer], link))
            return true;
    }
    return false;
}

static void ask_peers(pool_t *pool)
{
    if (!pool->hungry_s)
        pool->hungry_s = clock_now_s();
    double wait_s = pool->hungry_s + FAR_AFTER_S - clock_now_s();
    for (uint32_t peer = 0; peer < WIRE_MAX_PEERS; peer++) {
        link_t *link = mesh_link(pool->mesh, peer);
        if (!link || pool->peers[peer].is_asked)
            continue;
        if (mesh_is_far(pool->mesh, peer) && wait_s > 0) {
            team_tend_after(pool->team, wait_s + 0.001);
            continue;
        }
        link_send(link, MSG(pool_hungry, team_work(pool->team)->number));
        pool->peers[peer].is_asked = true;
    }
}

// The root need not hear that an idle node is busy again: the counts of lists tell it.
static void tell_state(pool_t *pool)
{
    sched_quiet_node_t *now = &pool->now, *told = &pool->told;
    bool is_same = now->state == told->state && now->sent == told->sent && now->received == told->received &&
                   now->probe == told->probe;
    if (is_same || (now->state == SCHED_BUSY && told->state != SCHED_STALLED))
        return;
    *told = *now;
    node_send(pool->node, MSG(pool_state, now->state, now->sent, now->received, now->probe));
}

static void tend(void *owner, const task_t *task)
{
    pool_t *pool = owner;
    if (task && team_holds_results(pool->team, task) && team_lock(pool->team, task)) {
        uint64_t committed = deque_tally(task->deque)->frames;
        deque_unlock(task->deque);
        team_release_results(pool->team, task, committed);
    }
    if (team_work(pool->team)->is_over)
        return;
    bool task_is_hungry = piles_feed_tasks(&pool->piles);
    // The root asks on behalf of nodes that their peers cannot reach.
    bool other_is_hungry = !task_is_hungry && (feed_peers(pool, false) || feed_peers(pool, true) ||
                                               feed(pool, &pool->root, NULL));
    if (task_is_hungry)
        ask_peers(pool);
    else
        pool->hungry_s = 0;
    pool->now.state = piles_wake_tasks(&pool->piles);
    piles_show_hunger(&pool->piles, pool->now.state != SCHED_IDLE && (task_is_hungry || other_is_hungry));
    tell_state(pool);
}

static bool tend_after_news(pool_t *pool)
{
    if (is_open(pool) && team_work(pool->team)->alive > 0)
        tend(pool, NULL);
    return true;
}

static void count_packets(pool_t *pool, const task_t *task)
{
    uint64_t packets = deque_tally(task->deque)->packets;
    pool->packets += packets - pool->seen_packets[task->id];
    pool->seen_packets[task->id] = packets;
}

static uint64_t account(void *owner)
{
    pool_t *pool = owner;
    EACH_TASK (task, pool->team)
        count_packets(pool, task);
    uint64_t packets = pool->packets;
    pool->packets = 0;
    return packets;
}

static bool revoke_packet(void *pool, const task_t *task)
{
    return deque_revoke(task->deque, &((pool_t *)pool)->piles.spare);
}

static void name_killer(pool_t *pool, const deque_packet_t *packet)
{
    char hex[3 * 16 + 1] = "";
    for (size_t i = 0; i < packet->size && i < 16; i++)
        sprintf(hex + 3 * i, " %02x", ((const uint8_t *)packet->data)[i]);
    team_trouble(pool->team, "%u tasks died in the same packet, of %u bytes:%s%s", packet->kills,
                 packet->size, hex, packet->size > 16 ? " ..." : "");
}

static sched_range_t inherit(void *owner, const task_t *task)
{
    pool_t *pool = owner;
    count_packets(pool, task);
    team_release_results(pool->team, task, deque_tally(task->deque)->frames);
    // The root will fail the program, but another task could start the packet again before that is heard.
    if (!(team_work(pool->team)->call.flags & WIRE_REPEATABLE))
        return (sched_range_t){0};
    deque_packet_t packet;
    if (piles_inherit(&pool->piles, task, &packet) &&
        (packet.kills >= MAX_KILLS || (packet.kills > 1 && packet.kills == node_step(pool->node)->ranks)))
        name_killer(pool, &packet);
    return (sched_range_t){0};
}

// Once nobody will send any more, what is here goes through the root to a node that has tasks.
static void note_farewell(pool_t *pool, partner_t *partner)
{
    bool is_owed = !partner->owes_farewell;
    partner->owes_farewell = false;
    for (int i = 0; i < WIRE_MAX_PEERS; i++)
        is_owed |= pool->peers[i].owes_farewell;
    if (is_owed || pool->root.owes_farewell || !team_is_active(pool->team))
        return;
    wire_reader_t rest = wire_reader(pool->piles.spare.data, pool->piles.spare.size);
    while (rest.left > 0 && !rest.failed) {
        wire_writer_t list = {0};
        for (deque_packet_t packet; list.size < PILES_STEAL_BYTES && deque_list_get(&rest, &packet);)
            deque_list_put(&list, &packet);
        send_packets(pool, NULL, &list);
    }
    pool->now.state = SCHED_RETIRED;
    tell_state(pool);
    team_retire(pool->team);
}

static void part(void *owner)
{
    pool_t *pool = owner;
    pool->root.owes_farewell = true;
    node_send(pool->node, MSG(pool_parting));
    for (uint32_t peer = 0; peer < WIRE_MAX_PEERS; peer++) {
        pool->peers[peer].owes_farewell = mesh_link(pool->mesh, peer);
        link_send(mesh_link(pool->mesh, peer), MSG(pool_parting));
    }
}

static partner_t *partner_of(pool_t *pool, sender_t sender)
{
    return sender.link ? &pool->peers[sender.id] : &pool->root;
}

static bool take_packets(void *owner, sender_t sender, const void *fields)
{
    pool_t *pool = owner;
    const pool_packets_t *packets = fields;
    if (packets->work != team_work(pool->team)->number || !is_open(pool))
        return true;
    wire_reader_t list = bytes_reader(packets->list);
    for (deque_packet_t packet; deque_list_get(&list, &packet);)
        continue;
    if (list.failed || list.left > 0)
        return false;
    wire_put_raw(&pool->piles.spare, packets->list.data, packets->list.size);
    need_room(!pool->piles.spare.failed);
    pool->now.received++;
    if (sender.link) {
        pool->peers[sender.id].hungry_for = 0;
        pool->peers[sender.id].is_asked = false;
    }
    return tend_after_news(pool);
}

static bool take_hungry(void *owner, sender_t sender, const void *hungry)
{
    pool_t *pool = owner;
    partner_of(pool, sender)->hungry_for =
        sender.link ? ((const pool_hungry_t *)hungry)->work : team_work(pool->team)->number;
    return tend_after_news(pool);
}

static bool take_parting(void *pool, sender_t sender, const void *parting)
{
    partner_of(pool, sender)->is_parting = true;
    link_send(sender.link, MSG(pool_parted));
    return tend_after_news(pool);
}

static bool take_parted(void *pool, sender_t sender, const void *parted)
{
    note_farewell(pool, partner_of(pool, sender));
    return true;
}

static bool take_probe(void *pool, sender_t sender, const void *probe)
{
    ((pool_t *)pool)->now.probe = ((const pool_probe_t *)probe)->number;
    return tend_after_news(pool);
}

static bool take_grow(void *owner, sender_t sender, const void *grow)
{
    pool_t *pool = owner;
    pool->told.state = SCHED_BUSY;
    EACH_TASK (task, pool->team)
        if (task->state == TASK_NEEDS_ROOM)
            task->deque->shared->room_bytes = 2 * task->deque->shared->bytes;
    return tend_after_news(pool);
}

// A loop needs no peers, so a broken link is trouble only for what uses it. Before the first pool, the peer
// may not even have learned of the link, and would wait for it for ever.
static void on_peer_close(void *owner, uint32_t peer, const char *why)
{
    pool_t *pool = owner;
    if (!pool->has_begun ||
        (is_open(pool) && !team_work(pool->team)->is_over && !pool->peers[peer].is_parting))
        team_trouble(pool->team, "%s lost its link to another node's broker (%s)",
                     node_launch(pool->node)->node.name, why);
    else
        note_farewell(pool, &pool->peers[peer]);
}

void pool_serve_node(node_t *node, team_t *team)
{
    static const route_t from_root[] = {{&pool_packets_type, take_packets}, {&pool_hungry_type, take_hungry},
                                        {&pool_parted_type, take_parted},   {&pool_probe_type, take_probe},
                                        {&pool_grow_type, take_grow},       {0}};
    static const route_t from_peers[] = {{&pool_packets_type, take_packets},
                                         {&pool_hungry_type, take_hungry},
                                         {&pool_parting_type, take_parting},
                                         {&pool_parted_type, take_parted},
                                         {0}};
    static const node_service_t service = {.from_root = from_root};
    static const mesh_handler_t handler = {from_peers, on_peer_close};
    static const team_kind_t kind = {
        begin, tend, .revoke = revoke_packet, .inherit = inherit, .part = part, .account = account};
    pool_t *pool = NEW(pool_t, .node = node, .team = team, .piles.team = team,
                       .seen_packets = need(calloc(node_launch(node)->node.tasks, sizeof(uint64_t))));
    pool->mesh = mesh_create(node, team, &handler, pool);
    team_add_kind(team, WIRE_CALL_POOL, &kind, pool);
    node_add_service(node, &service, pool);
}
