// SPDX-License-Identifier: GPL-2.0-or-later
// The deque: its order, steals and growth, and what is left of it when its task dies.
#include "unit.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "wire/deque.h"

static const wire_reductions_t ONE_SUM = {1, {{1, WIRE_INT64, WIRE_SUM}}};
static deque_t deque;
static wire_writer_t list;

static int set_up(void **state)
{
    return !deque_create(&deque) || !deque_reset(&deque, &ONE_SUM);
}

static int tear_down(void **state)
{
    deque_close(&deque);
    wire_writer_free(&list);
    return 0;
}

static uint64_t mix(uint64_t x)
{
    x = (x ^ x >> 31) * 0x9e3779b97f4a7c15ULL + 1;
    x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9ULL;
    return x ^ x >> 32;
}

static void add(int32_t id, int32_t priority)
{
    wire_writer_t one = {0};
    deque_list_put(&one, &(deque_packet_t){&id, sizeof id, priority, 0});
    assert_true(deque_add(&deque, one.data, one.size));
    wire_writer_free(&one);
}

static int32_t id_of(const deque_packet_t *packet)
{
    int32_t id;
    assert_int_equal(packet->size, sizeof id);
    memcpy(&id, packet->data, sizeof id);
    return id;
}

// Does the first packet, and returns its id, or -1.
static int32_t pop(void)
{
    deque_packet_t packet;
    if (!deque_take(&deque, &packet))
        return -1;
    int32_t id = id_of(&packet);
    assert_true(deque_commit(&deque, NULL, 0));
    return id;
}

static void assert_listed(const int32_t *ids, size_t count)
{
    wire_reader_t reader = wire_reader(list.data, list.size);
    deque_packet_t packet;
    for (size_t i = 0; i < count; i++) {
        assert_true(deque_list_get(&reader, &packet));
        assert_int_equal(id_of(&packet), ids[i]);
    }
    assert_int_equal(reader.left, 0);
}

static void the_highest_priority_comes_first_and_of_equals_the_newest(void **state)
{
    const int32_t priorities[] = {INT32_MAX, 1, 0, -1, INT32_MIN};
    for (int32_t id = 0; id < 2000; id++)
        add(id, priorities[mix(id) % 5]);
    for (size_t level = 0; level < 5; level++)
        for (int32_t id = 1999; id >= 0; id--)
            if (mix(id) % 5 == level)
                assert_int_equal(pop(), id);
    assert_int_equal(pop(), -1);
    assert_int_equal(deque.shared->bytes, 0);
}

static void a_thief_gets_every_other_one_of_the_best(void **state)
{
    for (int32_t i = 0; i < 8; i++)
        add(i * 3 % 8, i * 3 % 8);
    assert_int_equal(deque_steal(&deque, 3, 1000, &list), 3);
    assert_listed((int32_t[]){7, 5, 3}, 3);
    const int32_t left[] = {6, 4, 2, 1, 0, -1};
    for (size_t i = 0; i < 6; i++)
        assert_int_equal(pop(), left[i]);
}

static void among_equals_a_thief_gets_old_packets(void **state)
{
    for (int32_t id = 0; id < 100; id++)
        add(id, 0);
    assert_int_equal(deque_steal(&deque, 50, 1000, &list), 50);
    int32_t sum = 0;
    wire_reader_t reader = wire_reader(list.data, list.size);
    for (deque_packet_t packet; deque_list_get(&reader, &packet);)
        sum += id_of(&packet);
    // The oldest half sums to 1225, and a random one to about 2475.
    assert_in_range(sum, 1225, 2000);
    assert_int_equal(pop(), 99);
}

static void a_steal_keeps_to_its_limits_and_loses_nothing(void **state)
{
    enum {
        COUNT = 1500,
        LISTED_BYTES = 13
    };
    for (int levels = 1; levels <= 7; levels += 6) {
        for (int32_t id = 0; id < COUNT; id++)
            add(id, mix(id) % levels);
        list.size = 0;
        assert_int_equal(deque_steal(&deque, 0, 1000, &list), 0);
        assert_int_equal(deque_steal(&deque, 10, 1, &list), 1);
        assert_int_equal(deque_steal(&deque, 10, 4UL * LISTED_BYTES, &list), 4);
        uint32_t stolen = 5 + deque_steal(&deque, 1000, 1 << 20, &list);
        assert_in_range(stolen, 256, 1005);
        assert_int_equal(list.size, stolen * LISTED_BYTES);
        assert_int_equal(deque.shared->count, COUNT - stolen);

        assert_true(deque_add(&deque, list.data, list.size));
        bool seen[COUNT] = {0};
        for (int32_t i = 0, level = levels; i < COUNT; i++) {
            int32_t id = pop();
            assert_in_range(id, 0, COUNT - 1);
            assert_false(seen[id]);
            assert_in_range(mix(id) % levels, 0, level);
            seen[id] = true;
            level = mix(id) % levels;
        }
        assert_int_equal(deque_steal(&deque, 10, 1000, &list), 0);
    }
}

static void the_other_side_sees_packets_of_all_sizes_after_growth(void **state)
{
    static uint8_t bytes[(1 << 20) + 8];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = mix(i);
    const uint32_t sizes[] = {0, 1, 32, 33, 65536, 1 << 20, 96, 97};
    deque_t other;
    assert_true(deque_attach(&other, dup(deque.fd)));
    for (int32_t i = 0; i < 8; i++)
        deque_list_put(&list, &(deque_packet_t){bytes + i, sizes[i], -i, i});
    assert_true(deque_add(&deque, list.data, list.size));
    assert_true(deque.mapped_bytes > other.mapped_bytes);

    assert_true(deque_try_lock(&other));
    assert_false(deque_try_lock(&deque));
    assert_true(deque_refresh(&other));
    for (int32_t i = 0; i < 8; i++) {
        deque_packet_t packet;
        assert_true(deque_take(&other, &packet));
        assert_true(packet.size == sizes[i] && packet.priority == -i && packet.kills == i);
        assert_memory_equal(packet.data, bytes + i, sizes[i]);
        assert_true(deque_commit(&other, NULL, 0));
    }
    deque_unlock(&other);
    assert_true(deque_try_lock(&deque));
    deque_close(&other);
}

static void finished_packets_leave_room_for_new_ones(void **state)
{
    size_t before = deque.mapped_bytes;
    for (int32_t id = 0; id < 10000; id++) {
        add(id, 0);
        assert_int_equal(pop(), id);
    }
    assert_int_equal(deque.mapped_bytes, before);
}

static void clear_and_reset_leave_nothing_to_do(void **state)
{
    for (int resets = 0; resets < 2; resets++) {
        for (int32_t id = 0; id < 5000; id++)
            add(id, id % 3);
        if (resets)
            assert_true(deque_reset(&deque, &(wire_reductions_t){1, {{1, WIRE_INT64, WIRE_MIN}}}));
        else
            deque_clear(&deque);
        assert_false(deque_salvage(&deque, &list));
        assert_true(list.size == 0 && deque.shared->bytes == 0 && pop() == -1);
    }
    assert_int_equal(*(int64_t *)deque_values(&deque, deque_tally(&deque)), INT64_MAX);
}

static void a_list_that_is_cut_short_yields_only_its_whole_packets(void **state)
{
    deque_list_put(&list, &(deque_packet_t){"abcd", 4, 0, 0});
    size_t first_bytes = list.size;
    deque_list_put(&list, &(deque_packet_t){"efgh", 4, 0, 0});
    for (size_t size = 1; size < list.size; size++) {
        // On the heap, where the sanitizers see a read past the end.
        void *cut = memcpy(malloc(size), list.data, size);
        deque_add(&deque, cut, size);
        assert_int_equal(deque.shared->count, size >= first_bytes);
        deque_clear(&deque);
        free(cut);
    }
    memset(list.data, 0xff, sizeof(uint32_t));
    wire_reader_t reader = wire_reader(list.data, list.size);
    assert_false(deque_list_get(&reader, &(deque_packet_t){0}));
}

static void salvage_lists_the_held_packet_first_with_one_more_kill(void **state)
{
    add(1, 0);
    add(2, 5);
    add(3, 9);
    assert_int_equal(pop(), 3);
    for (int kills = 1; kills <= 3; kills++) {
        deque_packet_t packet;
        assert_true(deque_take(&deque, &packet));
        list.size = 0;
        assert_true(deque_salvage(&deque, &list));
        assert_listed((int32_t[]){2, 1}, 2);
        wire_reader_t reader = wire_reader(list.data, list.size);
        assert_true(deque_list_get(&reader, &packet) && packet.kills == kills);
        assert_true(deque_list_get(&reader, &packet) && packet.kills == 0);
        assert_true(deque_reset(&deque, &ONE_SUM) && deque_add(&deque, list.data, list.size));
    }
}

// For the deaths, a packet stands for the items lo <= i < hi. It does the first, and its children share the
// rest. Item i weighs mix(i + 1) - mix(i), so that any range's weight is known without a visit.
typedef struct {
    uint64_t lo, hi;
    uint8_t filler[300];
} range_t;

static const uint64_t ITEMS = 1ULL << 50;

static uint32_t make_range(range_t *range, uint64_t lo, uint64_t hi)
{
    size_t filler = mix(lo) % 4 ? 0 : mix(hi) % sizeof range->filler;
    range->lo = lo;
    range->hi = hi;
    memset(range->filler, (uint8_t)lo, filler);
    return offsetof(range_t, filler) + filler;
}

// With one level of priority the deque stays small and reuses its blocks. With many it grows.
static void put_range(uint64_t lo, uint64_t hi, unsigned levels)
{
    range_t range;
    if (lo < hi)
        deque_list_put(&list, &(deque_packet_t){&range, make_range(&range, lo, hi), mix(lo) % levels, 0});
}

// As libdwm does it.
static void do_packet(unsigned levels)
{
    deque_packet_t packet;
    if (!deque_take(&deque, &packet))
        _exit(1);
    const range_t *range = packet.data;
    uint64_t lo = range->lo, hi = range->hi, middle = lo + 1 + (hi - lo - 1) / 2;
    list.size = 0;
    put_range(lo + 1, middle, levels);
    put_range(middle, hi, levels);
    deque_tally_t *last = deque_tally(&deque),
                  *next = &deque.shared->tallies[(deque.shared->commits + 1) % 2];
    next->packets = last->packets + 1;
    wire_reduction_apply(ONE_SUM.each, deque_values(&deque, next), deque_values(&deque, last),
                         &(uint64_t){mix(lo + 1) - mix(lo)});
    if (!deque_commit(&deque, list.data, list.size))
        _exit(1);
}

static pid_t start_task(void)
{
    list.size = 0;
    put_range(0, ITEMS, 1);
    assert_true(deque_reset(&deque, &ONE_SUM) && deque_add(&deque, list.data, list.size));
    pid_t task = fork();
    assert_true(task >= 0);
    return task;
}

// Returns whether the task held a packet.
static bool assert_each_item_once(const char *moment, int number)
{
    list.size = 0;
    assert_true(deque_refresh(&deque));
    bool held = deque_salvage(&deque, &list);
    uint64_t items = deque_tally(&deque)->packets,
             weight = *(uint64_t *)deque_values(&deque, deque_tally(&deque));
    wire_reader_t reader = wire_reader(list.data, list.size);
    deque_packet_t packet;
    for (bool first = true; deque_list_get(&reader, &packet); first = false) {
        range_t range;
        memcpy(&range, packet.data, offsetof(range_t, filler));
        if (packet.size != make_range(&range, range.lo, range.hi) ||
            memcmp(packet.data, &range, packet.size) != 0 || packet.kills != (first && held))
            fail_msg("%s %d: a packet is damaged", moment, number);
        items += range.hi - range.lo;
        weight += mix(range.hi) - mix(range.lo);
    }
    if (items != ITEMS || weight != mix(ITEMS) - mix(0))
        fail_msg("%s %d: items are lost or doubled", moment, number);
    return held;
}

static void a_task_killed_at_a_random_moment_leaves_each_item_once(void **state)
{
    int held = 0, under_way = 0, kills = 300;
    for (int seed = 0; seed < kills; seed++) {
        pid_t task = start_task();
        if (task == 0) {
            // Its own timer finds it at work, however busy the machine is.
            struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
            struct itimerspec delay = {.it_value.tv_nsec = 1 + mix(seed) % 2000000};
            timer_t timer;
            if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 ||
                timer_settime(timer, 0, &delay, NULL) != 0)
                _exit(1);
            for (;;)
                do_packet(seed % 4 ? 1 : 1000);
        }
        int status;
        assert_int_equal(waitpid(task, &status, 0), task);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
        held += assert_each_item_once("seed", seed);
        under_way += deque_tally(&deque)->packets > 0;
    }
    assert_in_range(held, 1, kills - 1);
    assert_true(under_way > 0);
}

// A window of one instruction is too narrow for random kills to find.
static void the_deque_is_whole_after_each_instruction_of_its_task(void **state)
{
    enum {
        PACKETS = 6
    };
    pid_t task = start_task();
    if (task == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0 || raise(SIGSTOP) != 0)
            _exit(1);
        for (;;)
            do_packet(1);
    }
    int status;
    for (int step = 0; waitpid(task, &status, 0) == task && WIFSTOPPED(status); step++) {
        assert_int_equal(WSTOPSIG(status), step ? SIGTRAP : SIGSTOP);
        assert_int_equal(step ? 0 : ptrace(PTRACE_SETOPTIONS, task, NULL, PTRACE_O_EXITKILL), 0);
        assert_each_item_once("instruction", step);
        assert_int_equal(deque_tally(&deque)->packets < PACKETS ? ptrace(PTRACE_SINGLESTEP, task, NULL, NULL)
                                                                : kill(task, SIGKILL),
                         0);
    }
    assert_int_equal(deque_tally(&deque)->packets, PACKETS);
}

#define deque_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        deque_test(the_highest_priority_comes_first_and_of_equals_the_newest),
        deque_test(a_thief_gets_every_other_one_of_the_best),
        deque_test(among_equals_a_thief_gets_old_packets),
        deque_test(a_steal_keeps_to_its_limits_and_loses_nothing),
        deque_test(the_other_side_sees_packets_of_all_sizes_after_growth),
        deque_test(finished_packets_leave_room_for_new_ones),
        deque_test(clear_and_reset_leave_nothing_to_do),
        deque_test(a_list_that_is_cut_short_yields_only_its_whole_packets),
        deque_test(salvage_lists_the_held_packet_first_with_one_more_kill),
        deque_test(a_task_killed_at_a_random_moment_leaves_each_item_once),
        deque_test(the_deque_is_whole_after_each_instruction_of_its_task),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
