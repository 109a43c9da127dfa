// SPDX-License-Identifier: GPL-2.0-or-later
// The verdicts of collective/root/losses.c.
#include <stdlib.h>

#include "../unit/unit.h"
#include "services/collective/root/losses.h"

static losses_t losses;
static char verdict[WIRE_TEXT_BYTES];

static void begin(void)
{
    sched_ranges_free(&losses.ranks);
    free(losses.fatal);
    losses = (losses_t){0};
}

static const char *judge(wire_call_t call, losses_context_t context)
{
    return losses_judge_call(&losses, &call, context);
}

static bool dies_in(int64_t lo, int64_t hi, uint32_t ranks)
{
    losses_note_task(&losses, losses.tasks, "a rank died");
    return losses_find_killer(&losses, (sched_range_t){lo, hi}, ranks, verdict);
}

static void without_a_loss_every_call_goes_on(void **state)
{
    begin();
    for (wire_call_kind_t kind = 0; kind < WIRE_CALL_COUNT; kind++)
        assert_null(judge((wire_call_t){.kind = kind}, (losses_context_t){.source_is_lost = true}));
    assert_null(losses_describe(&losses, verdict, sizeof verdict));
}

static void only_a_repeatable_loop_can_follow_a_loss(void **state)
{
    begin();
    losses_note_task(&losses, 3, "rank 3 died");
    losses_context_t none = {0};
    assert_null(judge((wire_call_t){WIRE_CALL_LOOP, .flags = WIRE_REPEATABLE}, none));
    assert_contains(judge((wire_call_t){.kind = WIRE_CALL_LOOP}, none), "not DWM_REPEATABLE");
    assert_contains(judge((wire_call_t){WIRE_CALL_POOL, .flags = WIRE_REPEATABLE}, none), "seeds");
    assert_contains(judge((wire_call_t){.kind = WIRE_CALL_INIT}, none), "needs every task");
}

static void rank_0_is_needed_only_to_gather(void **state)
{
    wire_call_t plain = {WIRE_CALL_LOOP, .flags = WIRE_REPEATABLE}, gathers = plain;
    gathers.marks = WIRE_GATHERS;
    begin();
    losses_note_node(&losses, false, "lost n1");
    assert_null(losses_judge_work(&losses, &gathers));
    losses_note_node(&losses, true, "lost n0");
    assert_null(losses_judge_work(&losses, &plain));
    assert_contains(losses_judge_work(&losses, &gathers), "rank 0 was to gather");
    begin();
    losses_note_task(&losses, 0, "rank 0 died");
    assert_non_null(losses_judge_work(&losses, &gathers));
}

static void a_broadcast_needs_only_its_source(void **state)
{
    begin();
    losses_note_task(&losses, 3, "rank 3 died");
    assert_null(judge((wire_call_t){WIRE_CALL_BCAST, .second = 2}, (losses_context_t){0}));
    assert_null(judge((wire_call_t){WIRE_CALL_BCAST, .second = INT64_MAX}, (losses_context_t){0}));
    assert_non_null(judge((wire_call_t){WIRE_CALL_BCAST, .second = 3}, (losses_context_t){0}));
    assert_non_null(
        judge((wire_call_t){WIRE_CALL_BCAST, .second = 2}, (losses_context_t){.source_is_lost = true}));
}

static void the_end_needs_repeatable_work_and_its_leader(void **state)
{
    wire_call_t finalize = {.kind = WIRE_CALL_FINALIZE};
    begin();
    losses_note_task(&losses, 3, "rank 3 died");
    assert_null(judge(finalize, (losses_context_t){.last_flags = WIRE_REPEATABLE}));
    assert_contains(judge(finalize, (losses_context_t){0}), "no DWM_REPEATABLE work");
    assert_contains(judge(finalize, (losses_context_t){WIRE_REPEATABLE, .leader_is_lost = true}),
                    "the leader");
}

static void the_third_death_names_the_items_that_all_three_had(void **state)
{
    begin();
    assert_false(dies_in(0, 100, 8));
    assert_false(dies_in(40, 60, 8));
    assert_true(dies_in(50, 70, 8));
    assert_string_equal(verdict, "3 tasks died in the packet with items 50 to 59");
}

static void deaths_in_different_items_name_no_killer(void **state)
{
    begin();
    for (int64_t item = 0; item < 5; item++)
        assert_false(dies_in(item, item + 1, 5));
}

static void two_deaths_are_enough_where_no_task_is_left(void **state)
{
    begin();
    assert_false(dies_in(7, 8, 2));
    assert_true(dies_in(7, 8, 2));
    assert_string_equal(verdict, "2 tasks died in the packet with item 7");
}

static void the_report_names_the_first_loss_and_counts_all(void **state)
{
    begin();
    losses_note_task(&losses, 3, "rank 3 died");
    losses_note_node(&losses, false, "lost n1");
    assert_contains(losses_describe(&losses, verdict, sizeof verdict), "rank 3 died, the first of 2 losses");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_loss_every_call_goes_on),
        cmocka_unit_test(only_a_repeatable_loop_can_follow_a_loss),
        cmocka_unit_test(rank_0_is_needed_only_to_gather),
        cmocka_unit_test(a_broadcast_needs_only_its_source),
        cmocka_unit_test(the_end_needs_repeatable_work_and_its_leader),
        cmocka_unit_test(the_third_death_names_the_items_that_all_three_had),
        cmocka_unit_test(deaths_in_different_items_name_no_killer),
        cmocka_unit_test(two_deaths_are_enough_where_no_task_is_left),
        cmocka_unit_test(the_report_names_the_first_loss_and_counts_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
