// SPDX-License-Identifier: GPL-2.0-or-later
// A pool's packets stay with the task that put them until another has none. The broker then takes half of the
// largest pile. A node with nothing tells its peers once and sleeps, and they send packets when they have
// some.
#include <stdio.h>

#include "broker/node/node.h"
#include "common/clock.h"

// Near peers have this long to answer before far ones are asked, so that little crosses a slow link.
static const double FAR_AFTER_S = 0.02;

enum {
    STEAL_BYTES = 256 << 10,
    MAX_KILLS = 3,
};

void pool_begin(node_t *node)
{
    wire_writer_free(&node->pool.spare);
    node->pool = (pool_t){0};
    for (peer_t *peer = node->mesh.peers; peer < node->mesh.peers + WIRE_MAX_PEERS; peer++) {
        peer->asked = false;
        // A peer can ask before this node has begun, and tasks with their own packets never ring.
        if (peer->hungry_for == node->work.number)
            work_tend_after(node, 0);
    }
}

// A task that is about to be woken keeps one.
static uint32_t surplus_of(const task_t *task)
{
    uint32_t count = task->slot.shared->count;
    return count - (count > 0 && task->part.state == TASK_NEEDS_PACKET && !task->node->rest.is_on);
}

static bool steal(node_t *node, wire_writer_t *list)
{
    task_t *richest = NULL;
    EACH_TASK (task, node)
        richest = !richest || surplus_of(task) > surplus_of(richest) ? task : richest;
    if (!richest || surplus_of(richest) == 0 || !work_lock(richest))
        return false;
    uint32_t surplus = surplus_of(richest);
    uint32_t stolen =
        slot_steal(&richest->slot, node->rest.is_on ? surplus : (surplus + 1) / 2, STEAL_BYTES, list);
    work_unlock(richest);
    broker_need(list->failed ? NULL : list);
    return stolen > 0;
}

static void give_spare(task_t *task)
{
    wire_writer_t *spare = &task->node->pool.spare;
    if (spare->size == 0 || !work_lock(task))
        return;
    if (spare->failed || !slot_add(&task->slot, spare->data, spare->size))
        broker_need(NULL);
    work_unlock(task);
    wire_writer_free(spare);
}

// Returns whether a task is left with nothing.
static bool feed_tasks(node_t *node)
{
    task_t *poorest = NULL;
    EACH_TASK (task, node)
        if (!poorest || task_is_idle(task) || task->slot.shared->count < poorest->slot.shared->count)
            poorest = task;
    if (poorest)
        give_spare(poorest);
    if (node->rest.is_on)
        return false;
    EACH_TASK (task, node) {
        if (task_is_idle(task) && steal(node, &node->pool.spare))
            give_spare(task);
        if (task_is_idle(task))
            return true;
    }
    return false;
}

static wire_writer_t numbered(const node_t *node)
{
    wire_writer_t body = {0};
    wire_put_u64(&body, node->work.number);
    return body;
}

static bool is_far(const node_t *node, const peer_t *peer)
{
    return node->mesh.far >> (peer - node->mesh.peers) & 1;
}

// Returns whether a peer is left hungry.
static bool feed_peers(node_t *node, bool far)
{
    for (peer_t *peer = node->mesh.peers; peer < node->mesh.peers + WIRE_MAX_PEERS; peer++) {
        if (!peer->link || peer->parting || peer->hungry_for != node->work.number ||
            is_far(node, peer) != far)
            continue;
        wire_writer_t body = numbered(node);
        if (!steal(node, &body)) {
            wire_writer_free(&body);
            return true;
        }
        link_send(peer->link, WIRE_PACKETS, &body);
        node->pool.now.sent++;
        peer->hungry_for = 0;
        peer->asked = false;
    }
    return false;
}

// Returns whether the root is left hungry. It asks on behalf of nodes that their peers cannot reach.
static bool feed_root(node_t *node)
{
    if (!node->pool.root_is_hungry)
        return false;
    wire_writer_t body = numbered(node);
    node->pool.root_is_hungry = !steal(node, &body);
    if (!node->pool.root_is_hungry) {
        node_send(node, WIRE_PACKETS, &body);
        node->pool.now.sent++;
    }
    wire_writer_free(&body);
    return node->pool.root_is_hungry;
}

static void ask_peers(node_t *node)
{
    node->pool.hungry_s = node->pool.hungry_s ? node->pool.hungry_s : clock_now_s();
    double wait_s = node->pool.hungry_s + FAR_AFTER_S - clock_now_s();
    for (peer_t *peer = node->mesh.peers; peer < node->mesh.peers + WIRE_MAX_PEERS; peer++) {
        if (!peer->link || peer->asked)
            continue;
        if (is_far(node, peer) && wait_s > 0) {
            work_tend_after(node, wait_s + 0.001);
            continue;
        }
        wire_writer_t body = numbered(node);
        link_send(peer->link, WIRE_HUNGRY, &body);
        peer->asked = true;
    }
}

// A task that put a packet just before the sign went up has not rung, so look once more.
static void show_hunger(node_t *node, bool hungry)
{
    EACH_TASK (task, node) {
        if (task->slot.shared->hungry != hungry)
            task->slot.shared->hungry = hungry;
        if (hungry && surplus_of(task) > 0)
            work_tend_after(node, 0.001);
    }
    if (hungry)
        work_tend_after(node, 0.1);
}

static sched_state_t wake_tasks(node_t *node)
{
    bool busy = node->pool.spare.size > 0, stalled = false;
    EACH_TASK (task, node) {
        const slot_shared_t *shared = task->slot.shared;
        if (task->part.state == TASK_NEEDS_PACKET
                ? shared->count > 0 && !node->rest.is_on
                : task->part.state == TASK_NEEDS_ROOM && shared->bytes <= shared->room_bytes / 2)
            work_wake(task);
        busy |= task->part.state == TASK_BUSY ? !task->part.is_revoked || shared->count > 0
                                              : task->part.state == TASK_NEEDS_PACKET && shared->count > 0;
        stalled |= task->part.state == TASK_NEEDS_ROOM;
    }
    return busy ? SCHED_BUSY : stalled ? SCHED_STALLED : SCHED_IDLE;
}

// The root need not hear that an idle node is busy again: the counts of lists tell it.
static void tell_state(node_t *node)
{
    sched_quiet_node_t *now = &node->pool.now, *told = &node->pool.told;
    bool same = now->state == told->state && now->sent == told->sent && now->received == told->received &&
                now->probe == told->probe;
    if (same || (now->state == SCHED_BUSY && told->state != SCHED_STALLED))
        return;
    *told = *now;
    wire_writer_t body = {0};
    wire_put_u8(&body, now->state);
    wire_put_u64(&body, now->sent);
    wire_put_u64(&body, now->received);
    wire_put_u64(&body, now->probe);
    node_send(node, WIRE_STATE, &body);
}

void pool_tend(node_t *node, task_t *task)
{
    if (task && evbuffer_get_length(task->held) > 0 && work_lock(task)) {
        uint64_t committed = slot_tally(&task->slot)->frames;
        work_unlock(task);
        results_release(task, committed);
    }
    if (node->work.over)
        return;
    bool task_is_hungry = feed_tasks(node);
    bool peer_is_hungry =
        !task_is_hungry && (feed_peers(node, false) || feed_peers(node, true) || feed_root(node));
    if (task_is_hungry)
        ask_peers(node);
    else
        node->pool.hungry_s = 0;
    node->pool.now.state = wake_tasks(node);
    show_hunger(node, node->pool.now.state != SCHED_IDLE && (task_is_hungry || peer_is_hungry));
    tell_state(node);
}

void pool_account(task_t *task)
{
    uint64_t packets = slot_tally(&task->slot)->packets;
    task->node->work.packets += packets - task->part.seen.packets;
    task->part.seen.packets = packets;
}

static void name_killer(node_t *node, const slot_packet_t *packet)
{
    char hex[3 * 16 + 1] = "";
    for (size_t i = 0; i < packet->size && i < 16; i++)
        sprintf(hex + 3 * i, " %02x", ((const uint8_t *)packet->data)[i]);
    node_trouble(node, "%u tasks died in the same packet, of %u bytes:%s%s", packet->kills, packet->size, hex,
                 packet->size > 16 ? " ..." : "");
}

void pool_inherit(task_t *task)
{
    node_t *node = task->node;
    wire_writer_t *spare = &node->pool.spare;
    pool_account(task);
    results_release(task, slot_tally(&task->slot)->frames);
    size_t start = spare->size;
    bool had_one = slot_salvage(&task->slot, spare);
    broker_need(spare->failed ? NULL : spare);
    slot_packet_t packet;
    if (had_one &&
        slot_list_get(&(wire_reader_t){spare->data + start, spare->size - start, false}, &packet) &&
        (packet.kills >= MAX_KILLS || (packet.kills > 1 && packet.kills == node->options->step.ranks)))
        name_killer(node, &packet);
}

// Once nobody will send any more, what is here goes through the root to a node that has tasks.
static void retire_if_parted(node_t *node)
{
    bool owed = node->pool.root_owes_farewell;
    for (int i = 0; i < WIRE_MAX_PEERS; i++)
        owed |= node->mesh.peers[i].owes_farewell;
    if (owed || node->retired)
        return;
    wire_reader_t rest = wire_reader(node->pool.spare.data, node->pool.spare.size);
    while (rest.left > 0) {
        wire_writer_t body = numbered(node);
        for (slot_packet_t packet; body.size < STEAL_BYTES && slot_list_get(&rest, &packet);)
            slot_list_put(&body, &packet);
        node_send(node, WIRE_PACKETS, &body);
        node->pool.now.sent++;
    }
    node_retire(node);
}

void pool_part(node_t *node)
{
    node->pool.root_owes_farewell = true;
    node_send_raw(node, WIRE_PARTING, NULL, 0);
    for (peer_t *peer = node->mesh.peers; peer < node->mesh.peers + WIRE_MAX_PEERS; peer++) {
        peer->owes_farewell = peer->link;
        link_send_raw(peer->link, WIRE_PARTING, NULL, 0);
    }
}

static void take_packets(node_t *node, peer_t *peer, wire_reader_t *body)
{
    if (wire_get_u64(body) != node->work.number || !node->work.open)
        return;
    wire_put_raw(&node->pool.spare, body->data, body->left);
    broker_need(node->pool.spare.failed ? NULL : node);
    node->pool.now.received++;
    if (peer)
        *peer = (peer_t){node, peer->link, peer->endpoint, .parting = peer->parting,
                         .owes_farewell = peer->owes_farewell};
}

bool pool_message(node_t *node, peer_t *peer, wire_type_t type, wire_reader_t *body)
{
    if (type == WIRE_PACKETS) {
        take_packets(node, peer, body);
    } else if (type == WIRE_HUNGRY && peer) {
        peer->hungry_for = wire_get_u64(body);
    } else if (type == WIRE_HUNGRY) {
        node->pool.root_is_hungry = true;
    } else if (type == WIRE_PARTING && peer) {
        peer->parting = true;
        link_send_raw(peer->link, WIRE_PARTED, NULL, 0);
    } else if (type == WIRE_PARTED) {
        *(peer ? &peer->owes_farewell : &node->pool.root_owes_farewell) = false;
        retire_if_parted(node);
    } else if (type == WIRE_PROBE && !peer) {
        node->pool.now.probe = wire_get_u64(body);
    } else if (type == WIRE_GROW && !peer) {
        node->pool.told.state = SCHED_BUSY;
        EACH_TASK (task, node)
            if (task->part.state == TASK_NEEDS_ROOM)
                task->slot.shared->room_bytes = 2 * task->slot.shared->bytes;
    } else {
        return false;
    }
    if (node->work.call.kind == WIRE_CALL_POOL)
        work_tend(node, NULL);
    return true;
}
