// SPDX-License-Identifier: GPL-2.0-or-later
// The slot: its order, steals and growth, and what is left of it when its task dies.
#include "unit.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "wire/slot.h"

static const wire_reductions_t ONE_SUM = {1, {{1, WIRE_INT64, WIRE_SUM}}};
static slot_t slot;
static wire_writer_t list;

static int set_up(void **state)
{
    return !slot_create(&slot) || !slot_reset(&slot, &ONE_SUM);
}

static int tear_down(void **state)
{
    slot_close(&slot);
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
    slot_list_put(&one, &(slot_packet_t){&id, sizeof id, priority, 0});
    assert_true(slot_add(&slot, one.data, one.size));
    wire_writer_free(&one);
}

static int32_t id_of(const slot_packet_t *packet)
{
    int32_t id;
    assert_int_equal(packet->size, sizeof id);
    memcpy(&id, packet->data, sizeof id);
    return id;
}

// Does the first packet, and returns its id, or -1.
static int32_t pop(void)
{
    slot_packet_t packet;
    if (!slot_take(&slot, &packet))
        return -1;
    int32_t id = id_of(&packet);
    assert_true(slot_commit(&slot, NULL, 0));
    return id;
}

static void assert_listed(const int32_t *ids, size_t count)
{
    wire_reader_t reader = wire_reader(list.data, list.size);
    slot_packet_t packet;
    for (size_t i = 0; i < count; i++) {
        assert_true(slot_list_get(&reader, &packet));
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
    assert_int_equal(slot.shared->bytes, 0);
}

static void a_thief_gets_every_other_one_of_the_best(void **state)
{
    for (int32_t i = 0; i < 8; i++)
        add(i * 3 % 8, i * 3 % 8);
    assert_int_equal(slot_steal(&slot, 3, 1000, &list), 3);
    assert_listed((int32_t[]){7, 5, 3}, 3);
    const int32_t left[] = {6, 4, 2, 1, 0, -1};
    for (size_t i = 0; i < 6; i++)
        assert_int_equal(pop(), left[i]);
}

static void among_equals_a_thief_gets_old_packets(void **state)
{
    for (int32_t id = 0; id < 100; id++)
        add(id, 0);
    assert_int_equal(slot_steal(&slot, 50, 1000, &list), 50);
    int32_t sum = 0;
    wire_reader_t reader = wire_reader(list.data, list.size);
    for (slot_packet_t packet; slot_list_get(&reader, &packet);)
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
        assert_int_equal(slot_steal(&slot, 0, 1000, &list), 0);
        assert_int_equal(slot_steal(&slot, 10, 1, &list), 1);
        assert_int_equal(slot_steal(&slot, 10, 4UL * LISTED_BYTES, &list), 4);
        uint32_t stolen = 5 + slot_steal(&slot, 1000, 1 << 20, &list);
        assert_in_range(stolen, 256, 1005);
        assert_int_equal(list.size, stolen * LISTED_BYTES);
        assert_int_equal(slot.shared->count, COUNT - stolen);

        assert_true(slot_add(&slot, list.data, list.size));
        bool seen[COUNT] = {0};
        for (int32_t i = 0, level = levels; i < COUNT; i++) {
            int32_t id = pop();
            assert_in_range(id, 0, COUNT - 1);
            assert_false(seen[id]);
            assert_in_range(mix(id) % levels, 0, level);
            seen[id] = true;
            level = mix(id) % levels;
        }
        assert_int_equal(slot_steal(&slot, 10, 1000, &list), 0);
    }
}

static void the_other_side_sees_packets_of_all_sizes_after_growth(void **state)
{
    static uint8_t bytes[(1 << 20) + 8];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = mix(i);
    const uint32_t sizes[] = {0, 1, 32, 33, 65536, 1 << 20, 96, 97};
    slot_t other;
    assert_true(slot_attach(&other, dup(slot.fd)));
    for (int32_t i = 0; i < 8; i++)
        slot_list_put(&list, &(slot_packet_t){bytes + i, sizes[i], -i, i});
    assert_true(slot_add(&slot, list.data, list.size));
    assert_true(slot.mapped_bytes > other.mapped_bytes);

    assert_true(slot_try_lock(&other));
    assert_false(slot_try_lock(&slot));
    assert_true(slot_refresh(&other));
    for (int32_t i = 0; i < 8; i++) {
        slot_packet_t packet;
        assert_true(slot_take(&other, &packet));
        assert_true(packet.size == sizes[i] && packet.priority == -i && packet.kills == i);
        assert_memory_equal(packet.data, bytes + i, sizes[i]);
        assert_true(slot_commit(&other, NULL, 0));
    }
    slot_unlock(&other);
    assert_true(slot_try_lock(&slot));
    slot_close(&other);
}

static void finished_packets_leave_room_for_new_ones(void **state)
{
    size_t before = slot.mapped_bytes;
    for (int32_t id = 0; id < 10000; id++) {
        add(id, 0);
        assert_int_equal(pop(), id);
    }
    assert_int_equal(slot.mapped_bytes, before);
}

static void clear_and_reset_leave_nothing_to_do(void **state)
{
    for (int resets = 0; resets < 2; resets++) {
        for (int32_t id = 0; id < 5000; id++)
            add(id, id % 3);
        if (resets)
            assert_true(slot_reset(&slot, &(wire_reductions_t){1, {{1, WIRE_INT64, WIRE_MIN}}}));
        else
            slot_clear(&slot);
        assert_false(slot_salvage(&slot, &list));
        assert_true(list.size == 0 && slot.shared->bytes == 0 && pop() == -1);
    }
    assert_int_equal(*(int64_t *)slot_values(&slot, slot_tally(&slot)), INT64_MAX);
}

static void a_list_that_is_cut_short_yields_only_its_whole_packets(void **state)
{
    slot_list_put(&list, &(slot_packet_t){"abcd", 4, 0, 0});
    size_t first_bytes = list.size;
    slot_list_put(&list, &(slot_packet_t){"efgh", 4, 0, 0});
    for (size_t size = 1; size < list.size; size++) {
        // On the heap, where the sanitizers see a read past the end.
        void *cut = memcpy(malloc(size), list.data, size);
        slot_add(&slot, cut, size);
        assert_int_equal(slot.shared->count, size >= first_bytes);
        slot_clear(&slot);
        free(cut);
    }
    memset(list.data, 0xff, sizeof(uint32_t));
    wire_reader_t reader = wire_reader(list.data, list.size);
    assert_false(slot_list_get(&reader, &(slot_packet_t){0}));
}

static void salvage_lists_the_held_packet_first_with_one_more_kill(void **state)
{
    add(1, 0);
    add(2, 5);
    add(3, 9);
    assert_int_equal(pop(), 3);
    for (int kills = 1; kills <= 3; kills++) {
        slot_packet_t packet;
        assert_true(slot_take(&slot, &packet));
        list.size = 0;
        assert_true(slot_salvage(&slot, &list));
        assert_listed((int32_t[]){2, 1}, 2);
        wire_reader_t reader = wire_reader(list.data, list.size);
        assert_true(slot_list_get(&reader, &packet) && packet.kills == kills);
        assert_true(slot_list_get(&reader, &packet) && packet.kills == 0);
        assert_true(slot_reset(&slot, &ONE_SUM) && slot_add(&slot, list.data, list.size));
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

// With one level of priority the slot stays small and reuses its blocks. With many it grows.
static void put_range(uint64_t lo, uint64_t hi, unsigned levels)
{
    range_t range;
    if (lo < hi)
        slot_list_put(&list, &(slot_packet_t){&range, make_range(&range, lo, hi), mix(lo) % levels, 0});
}

// As libdwm does it.
static void do_packet(unsigned levels)
{
    slot_packet_t packet;
    if (!slot_take(&slot, &packet))
        _exit(1);
    const range_t *range = packet.data;
    uint64_t lo = range->lo, hi = range->hi, middle = lo + 1 + (hi - lo - 1) / 2;
    list.size = 0;
    put_range(lo + 1, middle, levels);
    put_range(middle, hi, levels);
    slot_tally_t *last = slot_tally(&slot), *next = &slot.shared->tallies[(slot.shared->commits + 1) % 2];
    next->packets = last->packets + 1;
    wire_reduction_apply(ONE_SUM.each, slot_values(&slot, next), slot_values(&slot, last),
                         &(uint64_t){mix(lo + 1) - mix(lo)});
    if (!slot_commit(&slot, list.data, list.size))
        _exit(1);
}

static pid_t start_task(void)
{
    list.size = 0;
    put_range(0, ITEMS, 1);
    assert_true(slot_reset(&slot, &ONE_SUM) && slot_add(&slot, list.data, list.size));
    pid_t task = fork();
    assert_true(task >= 0);
    return task;
}

// Returns whether the task held a packet.
static bool assert_each_item_once(const char *moment, int number)
{
    list.size = 0;
    assert_true(slot_refresh(&slot));
    bool held = slot_salvage(&slot, &list);
    uint64_t items = slot_tally(&slot)->packets, weight = *(uint64_t *)slot_values(&slot, slot_tally(&slot));
    wire_reader_t reader = wire_reader(list.data, list.size);
    slot_packet_t packet;
    for (bool first = true; slot_list_get(&reader, &packet); first = false) {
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
        under_way += slot_tally(&slot)->packets > 0;
    }
    assert_in_range(held, 1, kills - 1);
    assert_true(under_way > 0);
}

// A window of one instruction is too narrow for random kills to find.
static void the_slot_is_whole_after_each_instruction_of_its_task(void **state)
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
        assert_int_equal(slot_tally(&slot)->packets < PACKETS ? ptrace(PTRACE_SINGLESTEP, task, NULL, NULL)
                                                              : kill(task, SIGKILL),
                         0);
    }
    assert_int_equal(slot_tally(&slot)->packets, PACKETS);
}

#define slot_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        slot_test(the_highest_priority_comes_first_and_of_equals_the_newest),
        slot_test(a_thief_gets_every_other_one_of_the_best),
        slot_test(among_equals_a_thief_gets_old_packets),
        slot_test(a_steal_keeps_to_its_limits_and_loses_nothing),
        slot_test(the_other_side_sees_packets_of_all_sizes_after_growth),
        slot_test(finished_packets_leave_room_for_new_ones),
        slot_test(clear_and_reset_leave_nothing_to_do),
        slot_test(a_list_that_is_cut_short_yields_only_its_whole_packets),
        slot_test(salvage_lists_the_held_packet_first_with_one_more_kill),
        slot_test(a_task_killed_at_a_random_moment_leaves_each_item_once),
        slot_test(the_slot_is_whole_after_each_instruction_of_its_task),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
