// SPDX-License-Identifier: GPL-2.0-or-later
#include "fake_ranks.h"

#include <unistd.h>

#include "common/clock.h"

enum {
    MOST_TURNS = 20000
};

static const double TURN_S = 0.01;

rank_t ranks[FAKE_MOST_NODES * FAKE_MOST_TASKS];
static wire_call_t work;

static uint32_t count_ranks(void)
{
    return fake_step()->nodes * fake_step()->tasks;
}

static bool lives(uint32_t rank)
{
    return ranks[rank].link && !fake_is_cut(ranks[rank].link);
}

void rank_open(uint32_t rank)
{
    rank_t *own = &ranks[rank];
    if (own->deque.shared)
        deque_close(&own->deque);
    *own =
        (rank_t){.link = fake_task(rank / fake_step()->tasks, rank % fake_step()->tasks), .packet_s = 0.001};
    SAY(own->link, program_open);
    if (!TAKE(own->link, program_welcome))
        return;
    assert_true(deque_attach(&own->deque, dup(fake_descriptor(own->link))));
    rank_enter(rank, CALL(WIRE_CALL_INIT));
}

void rank_enter(uint32_t rank, wire_call_t call)
{
    rank_t *own = &ranks[rank];
    if (wire_call_begins_work(call.kind)) {
        work = call;
        *own = (rank_t){.link = own->link, .deque = own->deque, .packet_s = own->packet_s};
    }
    if (call.kind == WIRE_CALL_BCAST && call.second == rank)
        call.marks |= WIRE_IS_SOURCE;
    fake_say(own->link, (message_t){&program_enter_type, &call});
}

void rank_kill(uint32_t rank)
{
    fake_hang_up(ranks[rank].link);
    ranks[rank].link = NULL;
}

static void put(wire_writer_t *list, int64_t depth)
{
    deque_list_put(list,
                   &(deque_packet_t){.data = &(sched_range_t){depth, 0}, .size = sizeof(sched_range_t)});
}

void rank_seed(uint32_t rank, int64_t depth)
{
    wire_writer_t list = {0};
    put(&list, depth);
    assert_true(deque_refresh(&ranks[rank].deque) && deque_add(&ranks[rank].deque, list.data, list.size));
    wire_writer_free(&list);
}

// Returns what the packet adds to the sum.
static int64_t do_packet(uint32_t rank, wire_writer_t *children)
{
    rank_t *own = &ranks[rank];
    own->packets++;
    if (work.marks & WIRE_GATHERS) {
        own->frames++;
        link_send(own->link, MSG(work_result, rank, .data = {&own->packet, sizeof own->packet}));
    }
    if (work.kind == WIRE_CALL_LOOP)
        return sum_of_loop(own->packet.hi) - sum_of_loop(own->packet.lo);
    for (int i = 0; i < 2 && own->packet.lo > 0; i++)
        put(children, own->packet.lo - 1);
    return 1;
}

static void commit(uint32_t rank)
{
    rank_t *own = &ranks[rank];
    wire_writer_t children = {0};
    int64_t gain = own->has_packet ? do_packet(rank, &children) : 0;
    const deque_tally_t *last = deque_tally(&own->deque);
    deque_tally_t *next = &own->deque.shared->tallies[(own->deque.shared->commits + 1) % 2];
    next->frames = own->frames;
    next->packets = last->packets + own->has_packet;
    next->busy_s = last->busy_s;
    if (own->has_packet && work.kind == WIRE_CALL_LOOP)
        next->busy_s += own->packet_s * (own->packet.hi - own->packet.lo);
    *(int64_t *)deque_values(&own->deque, next) = *(int64_t *)deque_values(&own->deque, last) + gain;
    assert_true(deque_commit(&own->deque, children.data, children.size));
    wire_writer_free(&children);
    own->has_packet = false;
    own->deque.shared->seeded = true;
}

static void await(rank_t *own, wait_reason_t reason)
{
    own->waits = true;
    SAY(own->link, work_wait, reason);
}

static bool is_awake(rank_t *own)
{
    const work_wake_t *wake = own->waits ? TAKE(own->link, work_wake) : NULL;
    if (wake) {
        own->waits = false;
        own->is_over = wake->is_over;
    }
    return !own->waits;
}

bool rank_next(uint32_t rank)
{
    rank_t *own = &ranks[rank];
    while (is_awake(own) && !own->is_over) {
        assert_true(deque_refresh(&own->deque));
        if (own->deque.shared->is_revoked) {
            own->has_packet = false;
            own->frames = deque_tally(&own->deque)->frames;
            await(own, WAIT_AFTER_DROP);
            continue;
        }
        if (own->has_packet || !own->deque.shared->seeded)
            commit(rank);
        deque_packet_t packet;
        if (own->deque.shared->stop || own->deque.shared->rest || !deque_take(&own->deque, &packet)) {
            await(own, WAIT_FOR_PACKET);
            continue;
        }
        memcpy(&own->packet, packet.data, sizeof own->packet);
        own->deque.shared->began_s = clock_now_s();
        own->has_packet = true;
        SAY(own->link, work_ring);
        return true;
    }
    return false;
}

void rank_end(uint32_t rank)
{
    rank_t *own = &ranks[rank];
    assert_true(deque_refresh(&own->deque));
    commit(rank);
    own->has_ended = true;
    rank_enter(rank, CALL(WIRE_CALL_END, .marks = own->is_over ? 0 : WIRE_CANCELS));
}

void ranks_open(void)
{
    for (uint32_t rank = 0; rank < count_ranks(); rank++)
        rank_open(rank);
    for (uint32_t rank = 0; rank < count_ranks(); rank++)
        HEAR(ranks[rank].link, program_release);
}

const program_release_t *ranks_call(wire_call_t call)
{
    bool has_entered[FAKE_MOST_NODES * FAKE_MOST_TASKS] = {0};
    const program_release_t *release = NULL;
    for (uint32_t rank = 0; rank < count_ranks(); rank++)
        if ((has_entered[rank] = lives(rank)))
            rank_enter(rank, call);
    for (uint32_t rank = 0; rank < count_ranks(); rank++)
        if (has_entered[rank])
            release = HEAR(ranks[rank].link, program_release);
    return release;
}

// Returns whether any has yet to end.
static bool take_turn(void)
{
    bool goes_on = false;
    for (uint32_t rank = 0; rank < count_ranks(); rank++) {
        if (!lives(rank) || ranks[rank].is_stuck || ranks[rank].has_ended)
            continue;
        if (!rank_next(rank) && ranks[rank].is_over)
            rank_end(rank);
        goes_on |= !ranks[rank].has_ended;
    }
    fake_pass(TURN_S);
    return goes_on;
}

void ranks_work(unsigned turns)
{
    while (turns-- > 0)
        take_turn();
}

int64_t ranks_finish(void)
{
    for (int turns = 0; take_turn(); turns++)
        assert_true(turns < MOST_TURNS);
    int64_t sum = -1;
    for (uint32_t rank = 0; rank < count_ranks(); rank++) {
        if (!lives(rank) || ranks[rank].is_stuck)
            continue;
        int64_t own = sum_of(HEAR(ranks[rank].link, program_release));
        assert_true(sum < 0 || own == sum);
        sum = own;
    }
    return sum;
}

void ranks_expect_failure(const char *words)
{
    unsigned refused = 0;
    for (uint32_t rank = 0; rank < count_ranks(); rank++) {
        if (!lives(rank))
            continue;
        assert_contains(HEAR(ranks[rank].link, refusal)->reason, words);
        refused++;
    }
    assert_true(refused > 0);
}
