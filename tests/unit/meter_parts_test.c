// SPDX-License-Identifier: GPL-2.0-or-later
// The meter's pure parts: totals, their encoding, and the names of cgroups.
#include "meter/cgroup.h"
#include "meter/totals.h"
#include "meter/waiting.h"
#include "unit.h"

#include <stdlib.h>

// For 100 s, with two CPUs in the first half and one in the second, and a peak of memory at 75 s.
static wire_measured_t two_halves(void)
{
    totals_t totals = {.began_s = 1000};
    for (int i = 1; i <= 400; i++) {
        interval_t interval = {
            {{i <= 200 ? 0.5 : 0.25}}, i == 300 ? 9e9 : 1e9, i <= 200 ? NAN : 3, {NAN, NAN, 0}, NAN};
        totals_add(&totals, 1000 + i / 4.0, &interval);
    }
    return totals_read(&totals);
}

static void totals_keep_sums_peaks_and_their_times(void **state)
{
    wire_measured_t measured = two_halves();
    const wire_resources_t *used = &measured.resources;
    assert_near(measured.length_s, 100, 0);
    assert_near(used->cpu_s, 150, 1e-9);
    assert_near(used->threads, 2, 0);
    assert_near(used->max_rss_bytes, 9e9, 0);
    assert_near(used->mean_load, 3, 1e-9);
    assert_near(used->series[WIRE_SERIES_CPU][24], 2, 1e-6);
    assert_near(used->series[WIRE_SERIES_CPU][49], 1, 1e-6);
    assert_near(used->series[WIRE_SERIES_CPU][50], 0, 0);
    assert_near(used->series[WIRE_SERIES_RSS][36], 1e9, 1e3);
    assert_near(used->series[WIRE_SERIES_RSS][37], 9e9, 1e3);
}

static void a_burst_of_threads_is_only_a_moment(void **state)
{
    totals_t totals = {0};
    for (int i = 1; i <= 100; i++)
        totals_add(&totals, i * 0.05, &(interval_t){.amounts = {{0.05, i == 50 ? 0.4 : 0}}});
    assert_near(totals_read(&totals).resources.threads, 1, 0);
}

static void threads_that_end_in_a_long_pause_have_waited_as_before(void **state)
{
    waiting_t waiting = {0};
    waiting_learn(&waiting, &(census_t){.ran_s = 0.5, .waited_s = 30}, 0.5, 0.25);
    waiting_learn(&waiting, &(census_t){0}, 4, 2);
    assert_near(waiting_total_s(&waiting, &(census_t){0}, 4), 240, 1);
}

static void series_move_to_the_reports_timeline(void **state)
{
    wire_measured_t measured = two_halves();
    wire_resources_t later = wire_measured_align(&measured, 20, 8);
    assert_near(later.series[WIRE_SERIES_CPU][1], 0, 0);
    assert_near(later.series[WIRE_SERIES_CPU][2], 2, 1e-6);
    assert_near(later.series[WIRE_SERIES_CPU][8], 1.75, 1e-6);
    assert_near(later.series[WIRE_SERIES_RSS][11], 9e9, 1e3);
    assert_near(later.series[WIRE_SERIES_CPU][15], 0, 0);
    assert_near(wire_measured_align(&measured, -49, 0.5).series[WIRE_SERIES_CPU][2], 1, 1e-6);
    assert_near(wire_measured_align(&measured, NAN, NAN).series[WIRE_SERIES_CPU][0], 0, 0);
}

static void the_encoding_keeps_what_is_known_and_is_small(void **state)
{
    wire_measured_t sent = two_halves();
    wire_writer_t writer = {0};
    wire_put_measured(&writer, &(wire_measured_t){0, wire_resources_unknown()});
    assert_int_equal(writer.size, 12);
    writer.size = 0;
    wire_put_measured(&writer, &sent);
    for (size_t size = 0; size <= writer.size; size++) {
        wire_reader_t reader = wire_reader(writer.data, size);
        wire_resources_t got = wire_get_measured(&reader).resources;
        assert_int_equal(reader.failed, size < writer.size);
        assert_true(reader.failed ? isnan(got.cpu_s)
                                  : got.cpu_s == sent.resources.cpu_s && isnan(got.gpu_use));
        assert_near(got.series[WIRE_SERIES_CPU][49], !reader.failed, 0.005);
    }
    wire_writer_free(&writer);
}

static void any_bytes_give_sane_figures(void **state)
{
    uint8_t bytes[1024];
    unsigned seed = 1, decoded = 0;
    for (int round = 0; round < 5000; round++) {
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = rand_r(&seed) >> 8 & (rand_r(&seed) % 4 ? 0x3f : 0xff);
        wire_reader_t reader = wire_reader(bytes, sizeof bytes);
        wire_measured_t measured = wire_get_measured(&reader);
        wire_resources_t got = wire_measured_align(&measured, 0, wire_strip_bin_s(measured.length_s));
        decoded += !reader.failed;
        assert_false(got.cpu_s < 0 || isinf(got.cpu_s) || got.mpi_wait > 1);
        for (int i = 0; i < WIRE_SERIES_COUNT; i++)
            assert_true(got.series[i][0] >= 0 && isfinite(got.series[i][0]));
    }
    assert_true(decoded > 1000);
}

static void the_steps_cgroup_is_found_on_v1_and_v2(void **state)
{
    cgroup_t v2 = cgroup_of_step("0::/system.slice/slurmstepd.scope/job_7/step_0/user/task_0\n");
    assert_string_equal(v2.mark, "0::/system.slice/slurmstepd.scope/job_7/step_0/user");
    assert_string_equal(v2.cpu_file,
                        "/sys/fs/cgroup/system.slice/slurmstepd.scope/job_7/step_0/user/cpu.stat");
    cgroup_t v1 =
        cgroup_of_step("4:cpu,cpuacct:/slurm/uid_9/job_7/step_batch/task_0\n"
                       "3:freezer:/slurm/uid_9/job_7/step_batch\n0::/system.slice/slurmd.service\n");
    assert_string_equal(v1.mark, "3:freezer:/slurm/uid_9/job_7/step_batch");
    assert_string_equal(v1.cpu_file, "/sys/fs/cgroup/cpuacct/slurm/uid_9/job_7/step_batch/cpuacct.usage");
    assert_string_equal(cgroup_of_step("0::/system.slice/slurmd.service\n").mark, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_keep_sums_peaks_and_their_times),
        cmocka_unit_test(a_burst_of_threads_is_only_a_moment),
        cmocka_unit_test(threads_that_end_in_a_long_pause_have_waited_as_before),
        cmocka_unit_test(series_move_to_the_reports_timeline),
        cmocka_unit_test(the_encoding_keeps_what_is_known_and_is_small),
        cmocka_unit_test(any_bytes_give_sane_figures),
        cmocka_unit_test(the_steps_cgroup_is_found_on_v1_and_v2),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
