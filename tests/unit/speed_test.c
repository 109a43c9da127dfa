// SPDX-License-Identifier: GPL-2.0-or-later
// When the agent runs a site's program, and what it believes. The programs are real; the test plays the clock
// and the rest of the node.
#include "scratch.h"

#include <poll.h>
#include <signal.h>

#include "agent/speed.h"
#include "conf/site.h"

#define speed_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static char program[PATH_MAX];
static conf_t conf;
static probe_layout_t layout;
static speed_t speed;
static probe_look_t node;
static double clock_s;

probe_look_t __wrap_probe_load_look(probe_load_t *load, double now_s);
probe_look_t __wrap_probe_load_look(probe_load_t *load, double now_s)
{
    return node;
}

static int set_up(void **state)
{
    int result = scratch_enter(state);
    snprintf(program, sizeof program, "%s/bench", (char *)*state);
    slurm_conf.slurmd_spooldir = *state;
    conf = (conf_t){.benchmark_interval_s = 3600, .benchmark_program = program};
    layout = (probe_layout_t){.cpus = 4, .fingerprint = "four cores"};
    node = (probe_look_t){0};
    return result;
}

static int tear_down(void **state)
{
    speed_stop(&speed);
    return scratch_leave(state);
}

static void restart_agent(void)
{
    speed_stop(&speed);
    speed_init(&speed, &conf, &layout, "n1");
}

static void start_agent(const char *commands)
{
    char script[256];
    snprintf(script, sizeof script, "#!/bin/sh\ncd ${0%%/*}\n%s\n", commands);
    scratch_write("bench", script);
    assert_int_equal(chmod("bench", 0755), 0);
    restart_agent();
}

// Returns whether a benchmark is then running.
static bool advance(double seconds)
{
    struct pollfd output = {.fd = speed.child.pid ? speed.child.output : -1, .events = POLLIN};
    speed_advance(&speed, poll(&output, 1, 0) > 0, clock_s += seconds);
    return speed.child.pid;
}

static wire_status_t status(void)
{
    wire_status_t result = wire_status_unknown();
    speed_describe(&speed, &result);
    return result;
}

static wire_status_t finish(void)
{
    for (int waited_ms = 0; advance(0.001); waited_ms++) {
        assert_true(waited_ms < 20000);
        usleep(1000);
    }
    return status();
}

static wire_status_t measure(const char *scores)
{
    scratch_write("scores", scores);
    assert_true(advance(0));
    return finish();
}

// A first score takes two runs.
static wire_status_t measure_twice(const char *scores)
{
    assert_int_equal(measure(scores).source, WIRE_SOURCE_PENDING);
    return measure(scores);
}

static void let_results_age(time_t seconds)
{
    for (size_t i = 0; i < speed.history.count; i++)
        speed.history.runs[i].at -= seconds;
}

static void no_benchmark_starts_beside_a_job_or_load(void **state)
{
    start_agent("echo 2");
    const probe_look_t busy[] = {{.has_job = true}, {.load = 0.5}, {.load = NAN}};
    for (size_t i = 0; i < sizeof busy / sizeof *busy; i++) {
        node = busy[i];
        assert_false(advance(1));
    }
    node = (probe_look_t){.load = 0.3};
    assert_true(advance(1));
    finish();
    assert_near(measure("").speed[WIRE_PROFILE_FLOAT], 2, 0);
}

static void a_job_or_lasting_load_ends_a_benchmark_and_its_score_is_dropped(void **state)
{
    start_agent("echo 2; exec sleep 1000");
    const probe_look_t busy[] = {{.has_job = true}, {.load = 3}, {.load = NAN}};
    for (size_t i = 0; i < sizeof busy / sizeof *busy; i++) {
        node = (probe_look_t){0};
        assert_true(advance(30));
        pid_t pid = speed.child.pid;
        node = busy[i];
        assert_false(advance(1));
        assert_int_equal(kill(pid, 0), -1);
        assert_int_equal(status().source, WIRE_SOURCE_PENDING);
    }
}

static void a_run_that_ends_well_under_load_is_not_believed(void **state)
{
    start_agent("echo 2");
    assert_true(advance(0));
    node.load = 1;
    advance(1);
    finish();
    assert_int_equal(speed.history.count, 0);
}

static void a_hanging_program_fails_and_is_tried_again(void **state)
{
    start_agent("exec sleep 1000");
    assert_true(advance(0) && advance(599));
    assert_false(advance(2));
    assert_int_equal(status().source, WIRE_SOURCE_FAILED);
    assert_false(advance(0.5));
    assert_true(advance(0.5));
}

static void a_program_need_not_end_its_helpers(void **state)
{
    start_agent("sleep 1000 & echo 2");
    assert_near(measure_twice("").speed[WIRE_PROFILE_MIXED], 2, 0);
}

static void a_score_is_kept_for_the_same_hardware_and_program(void **state)
{
    start_agent("cat scores");
    measure_twice("2");
    restart_agent();
    assert_false(advance(0));
    assert_near(status().speed[WIRE_PROFILE_MIXED], 2, 0);
    strcpy(layout.fingerprint, "eight cores");
    restart_agent();
    assert_int_equal(status().source, WIRE_SOURCE_PENDING);
    measure_twice("3");
    start_agent("echo another scale");
    assert_int_equal(status().source, WIRE_SOURCE_PENDING);
}

static void a_failure_leaves_the_last_good_score(void **state)
{
    start_agent("cat scores");
    measure_twice("2");
    let_results_age(3600);
    assert_near(measure("garbage").speed[WIRE_PROFILE_MIXED], 2, 0);
}

static bool is_degraded_by(const char *scores, time_t after_s)
{
    let_results_age(after_s);
    wire_status_t result = measure(scores);
    return wire_status_is_degraded(&result);
}

static void one_kernel_at_half_its_past_is_a_decline(void **state)
{
    start_agent("cat scores");
    measure_twice("1");
    assert_false(is_degraded_by("int=0.9 float=0.9 memory=0.75", 3600));
    assert_false(is_degraded_by("int=1 float=1 memory=0.5", 3600));
    assert_true(is_degraded_by("int=1 float=1 memory=0.5", 3600));
}

static void a_decline_counts_once_an_early_second_run_confirms_it(void **state)
{
    start_agent("cat scores");
    measure_twice("1");
    assert_false(is_degraded_by("0.5", 3600));
    assert_false(is_degraded_by("1", 30));
    assert_false(is_degraded_by("1", 3600));
    assert_false(is_degraded_by("0.5", 3600));
    assert_true(is_degraded_by("0.5", 30));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        speed_test(no_benchmark_starts_beside_a_job_or_load),
        speed_test(a_job_or_lasting_load_ends_a_benchmark_and_its_score_is_dropped),
        speed_test(a_run_that_ends_well_under_load_is_not_believed),
        speed_test(a_hanging_program_fails_and_is_tried_again),
        speed_test(a_program_need_not_end_its_helpers),
        speed_test(a_score_is_kept_for_the_same_hardware_and_program),
        speed_test(a_failure_leaves_the_last_good_score),
        speed_test(one_kernel_at_half_its_past_is_a_decline),
        speed_test(a_decline_counts_once_an_early_second_run_confirms_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
