// SPDX-License-Identifier: GPL-2.0-or-later
// Tasks and their broker at work on deques at once. The stage "races" of contrib/check runs this under
// ThreadSanitizer, which follows only threads and one mapping, so here threads stand for the processes.
#include "unit.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "wire/deque.h"

enum {
    TASKS = 3,
    PACKETS = 3000, // numbered from 1; the children of n are 2n and 2n + 1
    PACKETS_PER_YIELD = 16,
    ROOM_BYTES = 4 << 20,
};

static const wire_reductions_t ONE_SUM = {1, {{1, WIRE_INT64, WIRE_SUM}}};
static deque_t deques[TASKS];

// cmocka's assertions are for one thread.
static void need(bool condition)
{
    if (!condition)
        abort();
}

static void lock(deque_t *deque)
{
    while (!deque_try_lock(deque))
        sched_yield();
    need(deque_refresh(deque));
}

static void put_packet(wire_writer_t *list, int64_t number)
{
    if (number <= PACKETS)
        deque_list_put(list, &(deque_packet_t){&number, sizeof number, number % 3, 0});
}

// As libdwm does it: the packet is read, and its children are made, outside the lock.
static void do_packet(deque_t *deque, const deque_packet_t *packet)
{
    int64_t number = *(const int64_t *)packet->data;
    wire_writer_t children = {0};
    put_packet(&children, 2 * number);
    put_packet(&children, 2 * number + 1);
    lock(deque);
    deque_tally_t *last = deque_tally(deque),
                  *next = &deque->shared->tallies[(deque->shared->commits + 1) % 2];
    next->packets = last->packets + 1;
    wire_reduction_apply(ONE_SUM.each, deque_values(deque, next), deque_values(deque, last), &number);
    need(deque_commit(deque, children.data, children.size));
    deque_unlock(deque);
    wire_writer_free(&children);
}

static void *work(void *own)
{
    deque_t *deque = own;
    for (unsigned turn = 0; !deque->shared->stop; turn++) {
        deque_packet_t packet;
        lock(deque);
        bool has_packet = deque_take(deque, &packet);
        deque_unlock(deque);
        if (has_packet)
            do_packet(deque, &packet);
        if (!has_packet || turn % PACKETS_PER_YIELD == 0)
            sched_yield();
    }
    return NULL;
}

// The broker's round: each deque gets what the one before gave up. Returns how many packets are done.
static uint64_t pass_packets_on(wire_writer_t *list, uint64_t *stolen)
{
    uint64_t done = 0;
    for (deque_t *deque = deques; deque < deques + TASKS; deque++) {
        uint32_t spare = deque->shared->count / 2;
        lock(deque);
        need(deque_add(deque, list->data, list->size));
        list->size = 0;
        *stolen += deque_steal(deque, spare, 1024, list);
        done += deque_tally(deque)->packets;
        deque_unlock(deque);
    }
    return done;
}

// Growth would move the one mapping under the other threads.
static void make_roomy_deque(deque_t *deque)
{
    assert_true(deque_create(deque));
    assert_true(deque_reset(deque, &(wire_reductions_t){1, {{ROOM_BYTES / 8, WIRE_INT64, WIRE_SUM}}}));
    assert_true(deque_reset(deque, &ONE_SUM));
}

static void each_packet_is_done_once_while_the_broker_moves_them(void **state)
{
    pthread_t tasks[TASKS];
    for (int i = 0; i < TASKS; i++) {
        make_roomy_deque(&deques[i]);
        assert_int_equal(pthread_create(&tasks[i], NULL, work, &deques[i]), 0);
    }
    wire_writer_t list = {0};
    uint64_t stolen = 0, done = 0, sum = 0;
    put_packet(&list, 1);
    while (pass_packets_on(&list, &stolen) < PACKETS)
        sched_yield();
    for (int i = 0; i < TASKS; i++) {
        deques[i].shared->stop = true;
        assert_int_equal(pthread_join(tasks[i], NULL), 0);
        done += deque_tally(&deques[i])->packets + deques[i].shared->count;
        sum += *(int64_t *)deque_values(&deques[i], deque_tally(&deques[i]));
        deque_close(&deques[i]);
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
