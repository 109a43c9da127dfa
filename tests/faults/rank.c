// SPDX-License-Identifier: GPL-2.0-or-later
#include "rank.h"

#include <math.h>

#include "common/clock.h"
#include "dice.h"
#include "network.h"
#include "overlay/local.h"
#include "overlay/need.h"
#include "program.h"
#include "verdict.h"
#include "wraps.h"

// How much longer a packet takes while the node's owner is there.
static const double CRAWL = 20;

typedef enum {
    RANK_ATTACHING,
    RANK_CALLING,
    RANK_WAITING,
    RANK_SEEDING,
    RANK_COMPUTING,
    RANK_SENDING, // libdwm commits a packet only once its results are in the socket
} rank_state_t;

typedef struct {
    cluster_task_t task;
    process_t *process;
    link_t *link;
    watch_t *timer;
    deque_t deque;
    rank_state_t state;
    wire_call_kind_t call;
    uint32_t calls, work;

    bool has_packet;
    int64_t lo, hi;
    double began_s, bound, earlier_bound;
    uint64_t frames;
    int32_t counts[PROGRAM_MOST_ITEMS];
} rank_t;

static rank_t ranks[CLUSTER_MOST_RANKS];

static const work_plan_t *plan_of(const rank_t *rank)
{
    return program_plan(rank->work);
}

static bool is_repeatable(const rank_t *rank)
{
    return plan_of(rank)->call.flags & WIRE_REPEATABLE;
}

static bool is_loop(const rank_t *rank)
{
    return plan_of(rank)->call.kind == WIRE_CALL_LOOP;
}

static void enter(rank_t *rank, wire_call_t call)
{
    call.leader = rank->task.rank;
    rank->state = RANK_CALLING;
    rank->call = call.kind;
    link_send(rank->link, (message_t){&program_enter_type, &call});
    program_note_call(rank->calls++);
}

static void wait_for(rank_t *rank, wait_reason_t reason)
{
    rank->state = RANK_WAITING;
    link_send(rank->link, MSG(work_wait, reason));
}

static void put_item(wire_writer_t *list, int64_t item)
{
    int64_t range[2] = {item, item + 1};
    deque_list_put(list, &(deque_packet_t){.data = range, .size = sizeof range, .priority = item % 3});
}

static void commit(rank_t *rank, bool folds)
{
    const work_plan_t *plan = plan_of(rank);
    const deque_tally_t *last = deque_tally(&rank->deque);
    deque_tally_t *next = &rank->deque.shared->tallies[(rank->deque.shared->commits + 1) % 2];
    next->frames = rank->frames;
    next->packets = last->packets + rank->has_packet;
    next->busy_s = last->busy_s + (is_loop(rank) && rank->has_packet ? clock_now_s() - rank->began_s : 0);
    if (folds) {
        wire_reduction_apply(plan->call.reductions.each, deque_values(&rank->deque, next),
                             deque_values(&rank->deque, last), rank->counts);
        memset(rank->counts, 0, sizeof rank->counts);
    }
    wire_writer_t children = {0};
    int64_t first = plan->seeds + rank->lo * plan->fan;
    for (int64_t child = first;
         rank->has_packet && !is_loop(rank) && child < first + plan->fan && child < plan->items; child++)
        put_item(&children, child);
    need_room(deque_commit(&rank->deque, children.data, children.size));
    wire_writer_free(&children);
    rank->has_packet = false;
}

static bool others_want_packets(rank_t *rank)
{
    deque_shared_t *shared = rank->deque.shared;
    if (!shared->hungry || shared->count == 0)
        return false;
    shared->hungry = false;
    return true;
}

static void begin_packet(rank_t *rank, const deque_packet_t *packet, bool has_news)
{
    deque_shared_t *shared = rank->deque.shared;
    memcpy(&rank->lo, packet->data, sizeof rank->lo);
    memcpy(&rank->hi, (const int64_t *)packet->data + 1, sizeof rank->hi);
    verdict_trace("rank %u begins items %d to %d", rank->task.rank, (int)rank->lo, (int)rank->hi - 1);
    if (has_news || (is_loop(rank) && shared->count == 0) || others_want_packets(rank))
        link_send(rank->link, MSG(work_ring));
    rank->has_packet = true;
    shared->began_s = rank->began_s = clock_now_s();
    shared->polls = plan_of(rank)->polls;
    rank->earlier_bound = rank->bound = fmin(rank->bound, shared->bound);
    for (int64_t item = rank->lo; item < rank->hi; item++)
        program_note_item(rank->work, item);
    double packet_s = (rank->hi - rank->lo) * plan_of(rank)->item_s * (0.5 + dice_up_to(1));
    rank->state = RANK_COMPUTING;
    watch_after(rank->timer,
                packet_s / program_speed(rank->task.node) * (wraps_has_owner(rank->task.node) ? CRAWL : 1));
}

static void drop_packet(rank_t *rank)
{
    verdict_trace("rank %u drops its packet", rank->task.rank);
    rank->frames = deque_tally(&rank->deque)->frames;
    memset(rank->counts, 0, sizeof rank->counts);
    rank->bound = rank->earlier_bound;
    rank->has_packet = false;
    wait_for(rank, WAIT_AFTER_DROP);
}

static void take_next(rank_t *rank)
{
    deque_shared_t *shared = rank->deque.shared;
    if (shared->is_revoked) {
        drop_packet(rank);
        return;
    }
    bool has_news = is_repeatable(rank) && rank->frames != deque_tally(&rank->deque)->frames;
    if (rank->has_packet || !shared->seeded)
        commit(rank, is_repeatable(rank));
    shared->seeded = true;
    deque_packet_t packet;
    if (!shared->stop && !shared->rest && deque_take(&rank->deque, &packet))
        begin_packet(rank, &packet, has_news);
    else
        wait_for(rank, WAIT_FOR_PACKET);
}

static void send_result(rank_t *rank, uint32_t item)
{
    static uint8_t data[PROGRAM_MOST_RESULT_BYTES];
    data[0] = rank->work;
    data[1] = item;
    bytes_t result = {data, plan_of(rank)->result_bytes};
    if (rank->task.rank == 0 && !is_repeatable(rank)) {
        program_note_result(rank->work, result);
        return;
    }
    rank->frames++;
    link_send(rank->link, MSG(work_result, rank->task.rank, .data = result));
}

static void on_drained(void *owner)
{
    rank_t *rank = owner;
    if (rank->state == RANK_SENDING)
        watch_after(rank->timer, 0);
}

static void finish_packet(rank_t *rank)
{
    double bound = rank->bound;
    for (int64_t item = rank->lo; item < rank->hi; item++) {
        rank->counts[item]++;
        bound = fmin(bound, program_item_bound(item));
        if (plan_of(rank)->result_bytes)
            send_result(rank, item);
    }
    if (plan_of(rank)->call.flags & WIRE_HAS_BOUND && bound < rank->bound) {
        rank->frames++;
        link_send(rank->link, MSG(work_bound, rank->bound = bound));
    }
    rank->state = RANK_SENDING;
    if (link_backlog_bytes(rank->link) == 0)
        on_drained(rank);
}

static void on_timer(void *owner)
{
    rank_t *rank = owner;
    if (rank->state == RANK_COMPUTING)
        finish_packet(rank);
    else
        take_next(rank);
}

static void begin_work(rank_t *rank)
{
    rank->frames = 0;
    rank->bound = INFINITY;
    wire_writer_t seeds = {0};
    for (uint32_t item = rank->task.rank; !is_loop(rank) && item < plan_of(rank)->seeds;
         item += rank->task.ranks)
        put_item(&seeds, item);
    need_room(deque_add(&rank->deque, seeds.data, seeds.size));
    wire_writer_free(&seeds);
    if (others_want_packets(rank))
        link_send(rank->link, MSG(work_ring));
    rank->state = RANK_SEEDING;
    watch_after(rank->timer, 0);
}

static bool take_release(void *owner, sender_t sender, const void *release)
{
    rank_t *rank = owner;
    if (rank->state != RANK_CALLING)
        return false;
    if (wire_call_begins_work(rank->call)) {
        begin_work(rank);
    } else if (rank->call == WIRE_CALL_FINALIZE) {
        program_note_success(rank->task.rank);
        link_close(rank->link);
        rank->link = NULL;
    } else {
        if (rank->call == WIRE_CALL_END)
            program_note_totals(rank->work++, rank->task.rank, release);
        enter(rank, plan_of(rank) ? plan_of(rank)->call : (wire_call_t){.kind = WIRE_CALL_FINALIZE});
    }
    return true;
}

static bool take_wake(void *owner, sender_t sender, const void *wake)
{
    rank_t *rank = owner;
    if (rank->state != RANK_WAITING)
        return false;
    if (((const work_wake_t *)wake)->is_over) {
        commit(rank, true);
        enter(rank, (wire_call_t){.kind = WIRE_CALL_END});
    } else {
        take_next(rank);
    }
    return true;
}

static bool take_welcome(void *owner, sender_t sender, const void *welcome)
{
    rank_t *rank = owner;
    int descriptor = network_passed_descriptor(link_fd(rank->link));
    if (rank->state != RANK_ATTACHING || descriptor < 0)
        return false;
    rank->deque = wraps_attach_deque(descriptor);
    enter(rank, (wire_call_t){.kind = WIRE_CALL_INIT, .marks = WIRE_LACKS_PMIX});
    return true;
}

static bool take_result(void *owner, sender_t sender, const void *result)
{
    const rank_t *rank = owner;
    if (rank->task.rank != 0 || !plan_of(rank))
        return false;
    program_note_result(rank->work, ((const work_result_t *)result)->data);
    return true;
}

static void fail(rank_t *rank, const char *reason)
{
    program_note_error(rank->task.rank, reason);
    watch_stop(rank->timer);
    rank->link = NULL;
}

static bool take_refusal(void *rank, sender_t sender, const void *refusal)
{
    fail(rank, ((const refusal_t *)refusal)->reason);
    link_close(sender.link);
    return true;
}

static void on_close(void *owner, link_t *link, const char *why)
{
    rank_t *rank = owner;
    if (strstr(why, "invalid"))
        verdict_fail("rank %u gets a message that is out of place", rank->task.rank);
    fail(rank, "lost the broker");
}

static void rank_main(void *owner)
{
    static const route_t routes[] = {
        {&work_wake_type, take_wake},          {&work_result_type, take_result},
        {&work_ring_type, route_ignore},       {&program_release_type, take_release},
        {&program_welcome_type, take_welcome}, {&hello_type, route_ignore},
        {&refusal_type, take_refusal},         {0}};
    static const link_handler_t handler = {WIRE_BODY_BYTES, routes, .on_close = on_close,
                                           .on_drained = on_drained};
    rank_t *rank = owner;
    rank->timer = watch_timer(rank->process, on_timer, rank);
    rank->link = local_dial(rank->process, CLUSTER_BROKER_SOCKET, &handler, rank);
    if (!rank->link)
        fail(rank, "cannot reach the broker");
    link_send(rank->link, MSG(task_attach, rank->task.local_id, rank->task.rank));
    link_send(rank->link, MSG(program_open));
}

static bool has_broker(void *rank)
{
    return ((const rank_t *)rank)->link;
}

// A task that is killed between two packets may hold the lock.
static void on_end(void *owner)
{
    rank_t *rank = owner;
    if (rank->link && rank->state == RANK_SENDING && dice_one_in(2))
        rank->deque.shared->lock = true;
    cluster_note_exit(rank->task.rank);
}

process_t *rank_start(cluster_task_t task)
{
    static const process_handler_t handler = {has_broker, on_end};
    rank_t *rank = &ranks[task.rank];
    *rank = (rank_t){.task = task};
    return rank->process = process_start(task.node, task.delay_s, rank_main, &handler, rank);
}
