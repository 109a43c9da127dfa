// SPDX-License-Identifier: GPL-2.0-or-later
// Tasks and their broker at work on slots at once. The stage "races" of contrib/check runs this under
// ThreadSanitizer, which follows only threads and one mapping, so here threads stand for the processes.
#include "unit.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "wire/slot.h"

enum {
    TASKS = 3,
    PACKETS = 3000, // numbered from 1; the children of n are 2n and 2n + 1
    PACKETS_PER_YIELD = 16,
    ROOM_BYTES = 4 << 20,
};

static const wire_reductions_t ONE_SUM = {1, {{1, WIRE_INT64, WIRE_SUM}}};
static slot_t slots[TASKS];

// cmocka's assertions are for one thread.
static void need(bool condition)
{
    if (!condition)
        abort();
}

static void lock(slot_t *slot)
{
    while (!slot_try_lock(slot))
        sched_yield();
    need(slot_refresh(slot));
}

static void put_packet(wire_writer_t *list, int64_t number)
{
    if (number <= PACKETS)
        slot_list_put(list, &(slot_packet_t){&number, sizeof number, number % 3, 0});
}

// As libdwm does it: the packet is read, and its children are made, outside the lock.
static void do_packet(slot_t *slot, const slot_packet_t *packet)
{
    int64_t number = *(const int64_t *)packet->data;
    wire_writer_t children = {0};
    put_packet(&children, 2 * number);
    put_packet(&children, 2 * number + 1);
    lock(slot);
    slot_tally_t *last = slot_tally(slot), *next = &slot->shared->tallies[(slot->shared->commits + 1) % 2];
    next->packets = last->packets + 1;
    wire_reduction_apply(ONE_SUM.each, slot_values(slot, next), slot_values(slot, last), &number);
    need(slot_commit(slot, children.data, children.size));
    slot_unlock(slot);
    wire_writer_free(&children);
}

static void *work(void *own)
{
    slot_t *slot = own;
    for (unsigned turn = 0; !slot->shared->stop; turn++) {
        slot_packet_t packet;
        lock(slot);
        bool has_packet = slot_take(slot, &packet);
        slot_unlock(slot);
        if (has_packet)
            do_packet(slot, &packet);
        if (!has_packet || turn % PACKETS_PER_YIELD == 0)
            sched_yield();
    }
    return NULL;
}

// The broker's round: each slot gets what the one before gave up. Returns how many packets are done.
static uint64_t pass_packets_on(wire_writer_t *list, uint64_t *stolen)
{
    uint64_t done = 0;
    for (slot_t *slot = slots; slot < slots + TASKS; slot++) {
        uint32_t spare = slot->shared->count / 2;
        lock(slot);
        need(slot_add(slot, list->data, list->size));
        list->size = 0;
        *stolen += slot_steal(slot, spare, 1024, list);
        done += slot_tally(slot)->packets;
        slot_unlock(slot);
    }
    return done;
}

// Growth would move the one mapping under the other threads.
static void make_roomy_slot(slot_t *slot)
{
    assert_true(slot_create(slot));
    assert_true(slot_reset(slot, &(wire_reductions_t){1, {{ROOM_BYTES / 8, WIRE_INT64, WIRE_SUM}}}));
    assert_true(slot_reset(slot, &ONE_SUM));
}

static void each_packet_is_done_once_while_the_broker_moves_them(void **state)
{
    pthread_t tasks[TASKS];
    for (int i = 0; i < TASKS; i++) {
        make_roomy_slot(&slots[i]);
        assert_int_equal(pthread_create(&tasks[i], NULL, work, &slots[i]), 0);
    }
    wire_writer_t list = {0};
    uint64_t stolen = 0, done = 0, sum = 0;
    put_packet(&list, 1);
    while (pass_packets_on(&list, &stolen) < PACKETS)
        sched_yield();
    for (int i = 0; i < TASKS; i++) {
        slots[i].shared->stop = true;
        assert_int_equal(pthread_join(tasks[i], NULL), 0);
        done += slot_tally(&slots[i])->packets + slots[i].shared->count;
        sum += *(int64_t *)slot_values(&slots[i], slot_tally(&slots[i]));
        slot_close(&slots[i]);
    }
    assert_int_equal(done, PACKETS);
    assert_int_equal(sum, PACKETS * (PACKETS + 1) / 2);
    assert_true(stolen > 0 && list.size == 0);
    wire_writer_free(&list);
}

int main(void)
{
    // A lost packet would keep the broker going round.
    alarm(120);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_packet_is_done_once_while_the_broker_moves_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
