// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/dealer.h"

#include "../unit/unit.h"

// As in DEALER(1, 0.5): slots of these speeds, which are all open and have asked.
#define DEALER(...) open_dealer((double[]){__VA_ARGS__}, sizeof(double[]){__VA_ARGS__} / sizeof(double), 99)

static dealer_t *dealer;

static void open_dealer(const double *speeds, size_t slots, uint32_t most_busy)
{
    dealer_destroy(dealer);
    assert_non_null(dealer = dealer_create(speeds, slots, most_busy));
    for (size_t slot = 0; slot < slots; slot++) {
        dealer_set_open(dealer, slot, true);
        dealer_ask(dealer, slot);
    }
}

// Makes the next move, which must be for this slot.
static dealer_move_t expect(size_t slot, uint64_t waiting, double now_s)
{
    dealer_move_t move;
    assert_true(dealer_next(dealer, waiting, now_s, &move));
    assert_int_equal(move.slot, slot);
    assert_true(move.count <= waiting && (move.count > 0) == (waiting > 0));
    for (uint64_t i = 0; i == 0 || i < move.count; i++)
        dealer_note_given(dealer, slot, now_s);
    return move;
}

static void expect_none(uint64_t waiting, double now_s)
{
    assert_false(dealer_next(dealer, waiting, now_s, &(dealer_move_t){0}));
}

// The slot is idle, and asks, after so many commands of this length.
static void measure(size_t slot, int commands, double run_s)
{
    for (int i = 0; i < commands; i++) {
        dealer_note_given(dealer, slot, 0);
        dealer_note_ended(dealer, slot, run_s, 0);
    }
    dealer_ask(dealer, slot);
}

static void the_fastest_slot_is_served_first_and_each_gets_one_at_first(void **state)
{
    DEALER(0.5, 1, 0.7);
    assert_int_equal(expect(1, 1000, 0).count, 1);
    assert_int_equal(expect(2, 999, 0).count, 1);
    assert_int_equal(expect(0, 998, 0).count, 1);
    expect_none(997, 0);
    assert_true(isinf(dealer_wake_s(dealer)));
}

static void a_closed_slot_gets_nothing(void **state)
{
    DEALER(1, 1);
    dealer_set_open(dealer, 0, false);
    dealer_ask(dealer, 0);
    expect(1, 10, 0);
    expect_none(9, 0);
}

static void no_more_slots_are_busy_than_allowed(void **state)
{
    open_dealer((double[]){1, 1}, 2, 1);
    expect(0, 10, 0);
    expect_none(9, 0);
    dealer_note_returned(dealer, 0);
    expect(1, 10, 0);
}

static void the_last_command_waits_for_a_fast_slot_when_that_is_sooner(void **state)
{
    DEALER(1, 0.2);
    measure(0, 50, 1);
    measure(1, 10, 5);
    expect(0, 2, 0);
    expect_none(1, 0);
    assert_true(dealer_wake_s(dealer) > 0 && dealer_wake_s(dealer) < 5);
}

static void the_last_command_goes_to_a_slower_slot_when_that_is_sooner(void **state)
{
    DEALER(1, 0.7);
    measure(0, 50, 1);
    measure(1, 50, 1 / 0.7);
    expect(0, 2, 0);
    expect(1, 1, 0);
}

static void a_slow_slot_stops_waiting_for_a_fast_one_that_is_overdue(void **state)
{
    DEALER(1, 0.2);
    measure(0, 50, 1);
    expect(0, 2, 0);
    expect_none(1, 0.5);
    expect(1, 1, 10);
}

static void measurements_outweigh_the_expected_speeds(void **state)
{
    DEALER(1, 0.5);
    for (int i = 0; i < 100; i++) {
        measure(0, 1, 4);
        measure(1, 4, 1);
    }
    expect(1, 1000, 0);
}

static void a_new_speed_reorders_those_that_have_asked(void **state)
{
    DEALER(1, 0.5);
    dealer_set_speed(dealer, 0, 0.1);
    expect(1, 1000, 0);
}

static void short_commands_go_in_batches_and_long_ones_singly(void **state)
{
    DEALER(1);
    measure(0, 100, 0.001);
    assert_in_range(expect(0, 100000, 0).count, 100, 250);
    DEALER(1);
    measure(0, 100, 10);
    assert_int_equal(expect(0, 100000, 0).count, 1);
    dealer_ask(dealer, 0);
    expect_none(100000, 0);
}

static void only_an_overdue_command_that_may_be_copied_is(void **state)
{
    DEALER(1, 1);
    measure(0, 50, 1);
    measure(1, 50, 1);
    expect(0, 1, 0);
    dealer_allow_copy(dealer, 0, true);
    expect_none(0, 0.5);
    assert_true(dealer_wake_s(dealer) > 0.5 && dealer_wake_s(dealer) < 1);
    dealer_allow_copy(dealer, 0, false);
    expect_none(0, 10);
    dealer_allow_copy(dealer, 0, true);
    assert_int_equal(expect(1, 0, 10).original, 0);
}

static void a_straggler_is_found_among_more_than_a_sample(void **state)
{
    enum {
        SLOTS = 1000,
        STRAGGLER = 777
    };
    double speeds[SLOTS];
    for (size_t slot = 0; slot < SLOTS; slot++)
        speeds[slot] = 1;
    open_dealer(speeds, SLOTS, SLOTS);
    measure(0, 50, 10);
    for (size_t slot = 1; slot < SLOTS; slot++) {
        dealer_note_given(dealer, slot, slot == STRAGGLER ? 0 : 100);
        dealer_allow_copy(dealer, slot, true);
    }
    dealer_move_t move;
    double now_s = 100;
    while (!dealer_next(dealer, 0, now_s, &move))
        assert_true((now_s = dealer_wake_s(dealer)) < 101);
    assert_int_equal(move.original, STRAGGLER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fastest_slot_is_served_first_and_each_gets_one_at_first),
        cmocka_unit_test(a_closed_slot_gets_nothing),
        cmocka_unit_test(no_more_slots_are_busy_than_allowed),
        cmocka_unit_test(the_last_command_waits_for_a_fast_slot_when_that_is_sooner),
        cmocka_unit_test(the_last_command_goes_to_a_slower_slot_when_that_is_sooner),
        cmocka_unit_test(a_slow_slot_stops_waiting_for_a_fast_one_that_is_overdue),
        cmocka_unit_test(measurements_outweigh_the_expected_speeds),
        cmocka_unit_test(a_new_speed_reorders_those_that_have_asked),
        cmocka_unit_test(short_commands_go_in_batches_and_long_ones_singly),
        cmocka_unit_test(only_an_overdue_command_that_may_be_copied_is),
        cmocka_unit_test(a_straggler_is_found_among_more_than_a_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
