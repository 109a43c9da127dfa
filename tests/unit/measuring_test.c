// SPDX-License-Identifier: GPL-2.0-or-later
// Hours in the life of an agent with DWM's own benchmark. The test plays the clocks, the node, and the
// benchmark's results.
#include "scratch.h"

#include "agent/speed.h"
#include "conf/site.h"

#define measuring_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static conf_t conf = {.benchmark_interval_s = 86400};
static probe_layout_t layout = {.cpus = 1, .core_count = 1, .fingerprint = "one core"};
static speed_t speed;
static double clock_s, ends_s;

static struct {
    probe_look_t look;
    double quota, short_cpu_s, share;
    double full, beside; // what the full and the short benchmark score
    double once;         // if set, what the next run scores instead
    double memory;       // if set, a full run's memory score; a short one has no room for that kernel
    double blip_every_s; // a short command runs so often
} node;

static struct {
    unsigned full, brief;
    double jobs_lost_s;
    double least, most; // of all the speeds that were reported
    bool was_degraded;
} seen;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
probe_look_t __wrap_probe_load_look(probe_load_t *load, double now_s);
double __wrap_probe_cpu_quota(const char *root);
time_t __wrap_time(time_t *unused);
bool __wrap_probe_child_start_bench(probe_child_t *child, const probe_layout_t *unused, bool is_short);
bool __wrap_probe_child_is_done(const probe_child_t *child);
int __wrap_probe_child_end(probe_child_t *child);
int __wrap_probe_child_finish_bench(probe_child_t *child, probe_result_t *result);

probe_look_t __wrap_probe_load_look(probe_load_t *load, double now_s)
{
    probe_look_t look = node.look;
    // It lasts 0.4 s, and misses the looks that decide whether to start.
    if (speed.child.pid && fmod(now_s, node.blip_every_s) < 0.4)
        look.load = 1;
    return look;
}

double __wrap_probe_cpu_quota(const char *root)
{
    return node.quota;
}

time_t __wrap_time(time_t *unused)
{
    return (time_t)clock_s;
}

bool __wrap_probe_child_start_bench(probe_child_t *child, const probe_layout_t *unused, bool is_short)
{
    ++*(is_short ? &seen.brief : &seen.full);
    ends_s = clock_s + (is_short ? node.short_cpu_s / node.quota : 3.1);
    child->pid = 1;
    return true;
}

bool __wrap_probe_child_is_done(const probe_child_t *child)
{
    return clock_s >= ends_s;
}

int __wrap_probe_child_end(probe_child_t *child)
{
    return child->pid = 0;
}

int __wrap_probe_child_finish_bench(probe_child_t *child, probe_result_t *result)
{
    double score = node.once ? node.once : speed.is_short ? node.beside : node.full;
    *result = (probe_result_t){{score, score, score, score},
                               node.share,
                               node.short_cpu_s,
                               .lacks_memory = node.memory && speed.is_short};
    if (node.memory && !speed.is_short) {
        result->speed[WIRE_PROFILE_MEMORY] = node.memory;
        probe_mix(result->speed);
    }
    node.once = 0;
    seen.jobs_lost_s += node.look.has_job * node.short_cpu_s / node.quota;
    return child->pid = 0;
}
// NOLINTEND(bugprone-reserved-identifier)

static int set_up(void **state)
{
    int result = scratch_enter(state);
    slurm_conf.slurmd_spooldir = *state;
    node = (__typeof__(node)){.quota = 1, .short_cpu_s = 0.07, .share = 1, .full = 2, .beside = 1.9};
    seen = (__typeof__(seen)){.least = NAN, .most = NAN};
    clock_s = 1e6;
    speed_init(&speed, &conf, &layout, "n1");
    return result;
}

static int tear_down(void **state)
{
    speed_stop(&speed);
    return scratch_leave(state);
}

static wire_status_t status(void)
{
    wire_status_t result = wire_status_unknown();
    speed_describe(&speed, &result);
    return result;
}

// Returns the speed by then, and its source.
static const char *after(double seconds)
{
    double end_s = clock_s + seconds;
    for (unsigned steps = 0; speed.next_s <= end_s; steps++) {
        assert_true(steps < 100 + 30 * seconds);
        clock_s = fmax(clock_s, speed.next_s);
        speed_advance(&speed, false, clock_s);
        wire_status_t now = status();
        seen.least = fmin(seen.least, now.speed[WIRE_PROFILE_MIXED]);
        seen.most = fmax(seen.most, now.speed[WIRE_PROFILE_MIXED]);
        seen.was_degraded |= wire_status_is_degraded(&now);
    }
    clock_s = end_s;
    static char text[64];
    snprintf(text, sizeof text, "%g %s%s", status().speed[WIRE_PROFILE_MIXED],
             wire_source_name(status().source), status().is_provisional ? "?" : "");
    return text;
}

static void an_idle_node_is_measured_at_once_and_then_ever_less_often(void **state)
{
    assert_string_equal(after(4), "2 benchmark?");
    assert_string_equal(after(296), "2 benchmark");
    after(86400);
    assert_in_range(seen.full, 10, 13);
    seen.full = 0;
    after(10 * 86400);
    assert_in_range(seen.full, 9, 11);
    assert_int_equal(seen.brief, 1);
}

static void a_node_that_always_has_a_job_is_measured_beside_it_until_it_is_idle(void **state)
{
    node.look.has_job = true;
    assert_string_equal(after(3), "1.9 short?");
    after(3600);
    assert_int_equal(seen.full, 0);
    assert_in_range(seen.brief, 5, 9);
    node.look.has_job = false;
    assert_string_equal(after(10), "2 benchmark");
}

static void so_is_one_that_always_has_load(void **state)
{
    node.look.load = 1;
    assert_string_equal(after(3), "1.9 short?");
}

static void a_niced_owner_keeps_the_full_run_only_off_a_shared_node(void **state)
{
    node.look = (probe_look_t){.load = 0.015, .occupied = 1};
    speed.is_shared = true;
    assert_string_equal(after(600), "1.9 short?");
    speed.is_shared = false;
    assert_string_equal(after(10), "2 benchmark");
}

static void jobs_lose_under_a_hundredth_of_any_minute_even_where_runs_are_dear_and_disagree(void **state)
{
    node.look.has_job = true;
    node.quota = 0.05;
    node.short_cpu_s = 0.025;
    node.once = 9;
    for (int minute = 1; minute <= 10; minute++) {
        seen.jobs_lost_s = 0;
        const char *result = after(60);
        assert_true(seen.jobs_lost_s < 0.6);
        if (minute >= 2)
            assert_string_equal(result, "1.9 short?");
    }
    assert_near(seen.most, 1.9, 0);
}

static void gaps_between_short_jobs_seldom_start_a_full_run(void **state)
{
    for (int job = 0; job < 600; job++) {
        node.look.has_job = true;
        after(4);
        node.look.has_job = false;
        after(2);
    }
    assert_in_range(seen.full, 1, 12);
}

static void commands_that_spoil_every_full_run_do_not_keep_the_speed_away(void **state)
{
    node.blip_every_s = 2;
    assert_string_equal(after(5), "1.9 short?");
}

static void a_first_score_under_an_unseen_neighbour_is_right_within_5_minutes_of_its_end(void **state)
{
    for (int busy_s = 5; busy_s < 260; busy_s += 10) {
        for (int gets_a_job = 0; gets_a_job < 2; gets_a_job++) {
            speed_stop(&speed);
            remove(speed.path);
            speed_init(&speed, &conf, &layout, "n1");
            node.look.has_job = false;
            node.full = node.beside = 0.94;
            after(busy_s);
            node.full = node.beside = 2;
            node.look.has_job = gets_a_job && status().is_provisional;
            after(300);
            assert_near(status().speed[WIRE_PROFILE_MIXED], 2, 0);
        }
    }
    assert_false(seen.was_degraded);
}

static void one_bad_run_never_shows_whenever_it_comes(void **state)
{
    for (unsigned run = 0; run < 16; run++) {
        speed_stop(&speed);
        remove(speed.path);
        speed_init(&speed, &conf, &layout, "n1");
        while (speed.history.count < run / 2)
            after(0.05);
        node.once = run % 2 ? 0.5 : 9;
        after(20000);
        assert_true(node.once == 0);
    }
    assert_true(seen.least >= 1.9 && seen.most <= 2 && !seen.was_degraded);
}

static void a_real_decline_shows_half_a_minute_after_its_first_run(void **state)
{
    after(3600);
    node.full = 1;
    for (size_t runs = speed.history.count; speed.history.count == runs;)
        after(1);
    assert_false(seen.was_degraded);
    assert_string_equal(after(35), "1 benchmark?");
    assert_true(seen.was_degraded);
}

static void a_job_that_slows_the_short_run_does_not_lower_a_full_score(void **state)
{
    after(4);
    node.look.has_job = true;
    node.beside = 1.2;
    assert_string_equal(after(86400), "2 benchmark?");
    assert_false(seen.was_degraded);
}

static void nor_does_a_job_that_leaves_no_room_for_the_memory_kernel_raise_it(void **state)
{
    node.memory = 0.125;
    assert_string_equal(after(10), "1 benchmark?");
    node.look.has_job = true;
    assert_string_equal(after(3600), "1 benchmark");
}

static void cpu_time_that_something_unseen_takes_counts_only_while_it_lasts(void **state)
{
    node.share = 0.5;
    assert_string_equal(after(590), "2 benchmark?");
    assert_string_equal(after(310), "1 benchmark");
    after(7200);
    node.share = 1;
    assert_string_equal(after(250), "2 benchmark");
}

static void a_score_that_never_settles_does_not_keep_the_node_benchmarking(void **state)
{
    for (int step = 0; step < 36000; step++) {
        node.full = 1 << seen.full % 3;
        after(1);
    }
    assert_in_range(seen.full, 30, 330);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        measuring_test(an_idle_node_is_measured_at_once_and_then_ever_less_often),
        measuring_test(a_node_that_always_has_a_job_is_measured_beside_it_until_it_is_idle),
        measuring_test(so_is_one_that_always_has_load),
        measuring_test(a_niced_owner_keeps_the_full_run_only_off_a_shared_node),
        measuring_test(jobs_lose_under_a_hundredth_of_any_minute_even_where_runs_are_dear_and_disagree),
        measuring_test(gaps_between_short_jobs_seldom_start_a_full_run),
        measuring_test(commands_that_spoil_every_full_run_do_not_keep_the_speed_away),
        measuring_test(a_first_score_under_an_unseen_neighbour_is_right_within_5_minutes_of_its_end),
        measuring_test(one_bad_run_never_shows_whenever_it_comes),
        measuring_test(a_real_decline_shows_half_a_minute_after_its_first_run),
        measuring_test(a_job_that_slows_the_short_run_does_not_lower_a_full_score),
        measuring_test(nor_does_a_job_that_leaves_no_room_for_the_memory_kernel_raise_it),
        measuring_test(cpu_time_that_something_unseen_takes_counts_only_while_it_lasts),
        measuring_test(a_score_that_never_settles_does_not_keep_the_node_benchmarking),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
