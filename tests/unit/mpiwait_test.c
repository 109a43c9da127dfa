// SPDX-License-Identifier: GPL-2.0-or-later
// Threads whose time in MPI is known exactly, sampled as dwm-profiler would. mpi_wait.bats has real ones.
#include <stdlib.h>

#include "mpiwait/module.h"
#include "mpiwait/timesheet.h"
#include "unit.h"

enum {
    KEPT = 30, // of each kind of sample, in one answer
};

static const double PERIOD_S = 0.00413, CALL_S = 0.1;

// The thread runs in a place, and then stays off its CPU there.
typedef struct {
    place_t place;
    double run_s, idle_s;
    int times;
} stretch_t;

static struct thread {
    timesheet_t timesheet;
    double time_s, cpu_s, next_tick_s, next_call_s;
    point_t kept[2][KEPT];
    uint64_t counts[2], switches;
} thread;

static int begin(void **state)
{
    thread = (struct thread){.time_s = 1, .next_tick_s = PERIOD_S, .next_call_s = 1 + CALL_S};
    return 0;
}

static void note(place_t place, bool is_switch)
{
    thread.kept[is_switch][thread.counts[is_switch]++ % KEPT] =
        (point_t){thread.time_s, thread.cpu_s, is_switch ? ++thread.switches : 0, place};
}

static void answer(void)
{
    point_t points[2 * KEPT];
    size_t count = 0;
    for (int kind = 0; kind < 2; kind++) {
        for (size_t i = 0; i < KEPT && i < thread.counts[kind]; i++)
            points[count++] = thread.kept[kind][i];
        thread.counts[kind] = 0;
    }
    timesheet_add(&thread.timesheet, points, count, thread.time_s, thread.cpu_s);
    thread.next_call_s += CALL_S;
}

static void pass(double seconds, bool runs, place_t place)
{
    while (seconds > 0) {
        double to_call_s = thread.next_call_s - thread.time_s;
        double to_tick_s = runs ? thread.next_tick_s - thread.cpu_s : INFINITY;
        double step_s = fmin(seconds, fmin(to_call_s, to_tick_s));
        seconds -= step_s;
        thread.time_s += step_s;
        thread.cpu_s += runs * step_s;
        if (step_s == to_tick_s) {
            note(place, false);
            thread.next_tick_s += PERIOD_S;
        }
        if (step_s == to_call_s)
            answer();
    }
}

static void play(stretch_t stretch)
{
    for (int i = 0; i < stretch.times; i++) {
        pass(stretch.run_s, true, stretch.place);
        if (stretch.idle_s > 0)
            note(stretch.place, true);
        pass(stretch.idle_s, false, stretch.place);
    }
}

static double share(void)
{
    mpiwait_summary_t summary = {0};
    answer();
    summary_add(&summary, &thread.timesheet.tally, 1);
    return summary_share(&summary);
}

static double share_of_turns(int turns, stretch_t work, stretch_t wait)
{
    for (int i = 0; i < turns; i++) {
        play(work);
        play(wait);
    }
    return share();
}

static void a_rank_that_spins(void **state)
{
    assert_near(
        share_of_turns(300, (stretch_t){PLACE_PROGRAM, 0.003, 0, 1}, (stretch_t){PLACE_MPI, 0.007, 0, 1}),
        0.7, 0.03);
}

static void a_rank_that_sleeps_in_mpi(void **state)
{
    assert_near(
        share_of_turns(5, (stretch_t){PLACE_PROGRAM, 0.1, 0, 1}, (stretch_t){PLACE_MPI_CALL, 1e-5, 0.9, 1}),
        0.9, 0.02);
}

static void a_rank_that_yields_more_often_than_samples_are_kept(void **state)
{
    assert_near(share_of_turns(20000, (stretch_t){PLACE_PROGRAM, 1e-4, 0, 1},
                               (stretch_t){PLACE_MPI_CALL, 2e-6, 3e-4, 1}),
                0.75, 0.03);
}

static void a_rank_that_is_preempted_at_work_and_yields_while_it_waits(void **state)
{
    assert_near(share_of_turns(100, (stretch_t){PLACE_PROGRAM, 0.003, 0.003, 7},
                               (stretch_t){PLACE_MPI_CALL, 5e-6, 5e-6, 2800}),
                0.4, 0.05);
}

static void a_sleep_in_the_program_after_many_switches_in_mpi_is_no_wait(void **state)
{
    assert_near(share_of_turns(5, (stretch_t){PLACE_MPI_CALL, 5e-6, 5e-6, 23000},
                               (stretch_t){PLACE_PROGRAM, 1e-4, 2.07, 1}),
                0.1, 0.03);
}

static void time_before_the_end_of_init_and_from_finalize_is_left_out(void **state)
{
    play((stretch_t){PLACE_PROGRAM, 3, 0, 1});
    play((stretch_t){PLACE_INIT, 1e-4, 0.01, 100});
    play((stretch_t){PLACE_MPI, 0.5, 0, 1});
    play((stretch_t){PLACE_PROGRAM, 1, 0, 1});
    play((stretch_t){PLACE_MPI_CALL, 1, 0, 1});
    play((stretch_t){PLACE_FINALIZE, 1e-4, 0.01, 300});
    play((stretch_t){PLACE_PROGRAM, 3, 0, 1});
    assert_near(share(), 0.5, 0.02);
    assert_near(thread.timesheet.ready_s, 5, 0.05);
}

static void time_unwatched_is_divided_as_the_stretch_after_it(void **state)
{
    play((stretch_t){PLACE_PROGRAM, 1e-4, 1e-4, 5250});
    answer();
    assert_near(thread.timesheet.work_switches, 250, 2);
    timesheet_skip(&thread.timesheet, 2);
    thread = (struct thread){thread.timesheet, thread.time_s + 2, .next_tick_s = PERIOD_S,
                             .next_call_s = thread.time_s + 2 + CALL_S};
    play((stretch_t){PLACE_MPI_CALL, 1e-4, 1e-4, 5250});
    assert_near(share(), 0.74, 0.02);
    assert_near(thread.timesheet.work_switches, 0, 0);
}

static void too_few_samples_give_no_figure(void **state)
{
    play((stretch_t){PLACE_MPI_CALL, 0.05, 0, 1});
    assert_true(isnan(share()));
}

static void stacks_that_cannot_be_read_give_no_figure(void **state)
{
    assert_true(isnan(share_of_turns(300, (stretch_t){PLACE_PROGRAM, 0.007, 0, 1},
                                     (stretch_t){PLACE_UNKNOWN, 0.003, 0, 1})));
}

static void the_least_of_many_equal_ranks_is_not_lowered_by_chance(void **state)
{
    tally_t ranks[128] = {0};
    unsigned seed = 1;
    for (size_t i = 0; i < 128; i++)
        for (int sample = 0; sample < 100; sample++)
            tally_add(&ranks[i],
                      (tally_t){.wait_s = rand_r(&seed) < RAND_MAX / 2, .measured_s = 1, .samples = 1});
    mpiwait_summary_t equal = {0}, uneven = {0};
    summary_add(&equal, ranks, 128);
    assert_near(summary_least(&equal), 0.5, 0.05);
    ranks[77].wait_s = 2;
    summary_add(&uneven, ranks, 128);
    assert_near(summary_least(&uneven), 0.02, 0.05);
}

static void one_unwatched_rank_makes_the_least_unknown(void **state)
{
    tally_t ranks[20] = {{.unknown_s = 1}};
    for (size_t i = 1; i < 20; i++)
        ranks[i] = (tally_t){.wait_s = 0.5, .measured_s = 1, .samples = 100};
    mpiwait_summary_t summary = {0};
    summary_add(&summary, ranks, 20);
    assert_near(summary_share(&summary), 0.5, 1e-9);
    assert_true(isnan(summary_least(&summary)));
}

static void a_later_run_has_figures_of_its_own(void **state)
{
    mpiwait_summary_t first = {0}, part = {0};
    summary_add(&first, &(tally_t){.wait_s = 9, .measured_s = 10, .samples = 100}, 1);
    mpiwait_summary_t both = first;
    summary_add(&both, (tally_t[]){{.measured_s = 1, .samples = 100}, {0.6, 1, .samples = 100}}, 2);
    summary_add_change(&part, &first, &both);
    assert_near(summary_share(&part), 0.3, 1e-9);
    assert_near(summary_least(&part), 0, 1e-9);
}

static void libraries_are_known_by_their_names(void **state)
{
    assert_int_equal(module_role("/opt/cray/lib/libmpi_cray.so.12"), ROLE_MPI);
    assert_int_equal(module_role("/lib/libmpich.so.12 (deleted)"), ROLE_MPI);
    assert_int_equal(module_role("/lib/ucx/libuct_ib.so.0"), ROLE_TRANSPORT);
    assert_int_equal(module_role("/lib/libc-2.28.so"), ROLE_SYSTEM);
    assert_int_equal(module_role("/lib/libmpir.so.23"), ROLE_LIBRARY);
    assert_int_equal(module_role("/lib/libmpi.so.d/libcurl.so"), ROLE_LIBRARY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_rank_that_spins, begin),
        cmocka_unit_test_setup(a_rank_that_sleeps_in_mpi, begin),
        cmocka_unit_test_setup(a_rank_that_yields_more_often_than_samples_are_kept, begin),
        cmocka_unit_test_setup(a_rank_that_is_preempted_at_work_and_yields_while_it_waits, begin),
        cmocka_unit_test_setup(a_sleep_in_the_program_after_many_switches_in_mpi_is_no_wait, begin),
        cmocka_unit_test_setup(time_before_the_end_of_init_and_from_finalize_is_left_out, begin),
        cmocka_unit_test_setup(time_unwatched_is_divided_as_the_stretch_after_it, begin),
        cmocka_unit_test_setup(too_few_samples_give_no_figure, begin),
        cmocka_unit_test_setup(stacks_that_cannot_be_read_give_no_figure, begin),
        cmocka_unit_test(the_least_of_many_equal_ranks_is_not_lowered_by_chance),
        cmocka_unit_test(one_unwatched_rank_makes_the_least_unknown),
        cmocka_unit_test(a_later_run_has_figures_of_its_own),
        cmocka_unit_test(libraries_are_known_by_their_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
