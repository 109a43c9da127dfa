// SPDX-License-Identifier: MIT
#include "unit.h"

#include "report/rows.h"

static double total_s(const wire_strip_t *strip)
{
    double sum = 0;
    for (int i = 0; i < WIRE_STRIP_BINS; i++)
        sum += strip->seconds[i];
    return sum;
}

static void a_strip_keeps_every_second_and_its_place_as_it_widens(void **state)
{
    wire_strip_t strip = {0};
    for (int i = 0; i < 100000; i++)
        wire_strip_add(&strip, i * 1e-3, (i + 1) * 1e-3, 0.5);
    wire_strip_add(&strip, 400, 512, 1);
    assert_near(wire_strip_bin_s(512), 8, 0);
    assert_near(total_s(&strip), 50 + 112, 1e-6);
    assert_near(strip.seconds[0], 4, 1e-6);
    assert_near(strip.seconds[12], 2, 1e-6);
    assert_near(strip.seconds[49], 0, 0);
    assert_near(strip.seconds[63], 8, 0);
    double wider[WIRE_STRIP_BINS];
    wire_strip_read(&strip, 32, wider);
    assert_near(wider[15], 32, 0);
    assert_near(wider[16], 0, 0);
    double narrower[WIRE_STRIP_BINS];
    wire_strip_read(&strip, 4, narrower);
    assert_near(narrower[23], 2, 1e-6);
}

static void absurd_times_are_left_out(void **state)
{
    wire_strip_t strip = {0};
    wire_strip_add(&strip, 0, INFINITY, 1);
    wire_strip_add(&strip, NAN, 1, 1);
    wire_strip_add(&strip, 0, 1, NAN);
    wire_strip_add(&strip, 2, 1, 1);
    wire_strip_add(&strip, -INFINITY, 1, 1);
    wire_get_strip(&(wire_reader_t){(uint8_t[]){255, 255, 255}, 3, false}, &strip);
    assert_near(total_s(&strip), 1, 1e-9);
}

static void a_strip_travels_in_a_byte_a_bin_and_late_time_moves_back(void **state)
{
    wire_strip_t sent = {0}, received = {0};
    wire_strip_add(&sent, 0, 10, 0.3);
    wire_strip_add(&sent, 39, 40, 2.5);
    wire_writer_t bytes = {0};
    wire_put_strip(&bytes, &sent);
    assert_int_equal(bytes.size, 2 + 40);
    wire_get_strip(&(wire_reader_t){bytes.data, bytes.size, false}, &received);
    wire_writer_free(&bytes);
    assert_near(total_s(&received), 5.5, 0.01);
    assert_near(received.seconds[5], 0.3, 0.01);
    assert_near(received.seconds[37], 0.5, 0.01);
    assert_near(received.seconds[39], 1, 0);
}

static void assert_interval(const report_timeline_t *timeline, int at, const uint8_t wanted[REPORT_USE_COUNT])
{
    for (int use = 0; use < REPORT_USE_COUNT; use++)
        assert_int_equal(timeline->percent[use][at], wanted[use]);
}

#define USES(...) ((uint8_t[REPORT_USE_COUNT]){__VA_ARGS__})

static void each_moment_has_one_use(void **state)
{
    wire_strip_t startup = {0}, lost = {0}, yielded = {0}, wasted = {0}, busy = {0}, watched = {0};
    wire_strip_add(&startup, 0, 1.25, 1);
    wire_strip_add(&watched, 1.5, 40.5, 1);
    wire_strip_add(&busy, 1.5, 40.5, 0.5);
    wire_strip_add(&yielded, 10, 20, 1);
    wire_strip_add(&wasted, 29, 30, 0.25);
    wire_strip_add(&lost, 30, 40.5, 0.25);
    report_timeline_t timeline;
    report_timeline_make(&timeline, 40.5,
                         (report_strips_t){&startup, &lost, &yielded, &wasted, &busy, &watched, NULL});
    assert_interval(&timeline, 1, USES([REPORT_STARTUP] = 25, [REPORT_WORK] = 25, [REPORT_IDLE] = 25));
    assert_interval(&timeline, 15, USES([REPORT_YIELDED] = 100));
    assert_interval(&timeline, 29, USES([REPORT_WORK] = 25, [REPORT_REDONE] = 25, [REPORT_IDLE] = 50));
    assert_interval(&timeline, 40, USES([REPORT_WORK] = 50, [REPORT_LOST] = 25, [REPORT_IDLE] = 25));
    assert_interval(&timeline, 41, USES(0));

    report_node_t nodes[] = {{.tasks = 3, .timeline = &timeline}, {.tasks = 1}};
    report_spent_t spent = report_spent(&(report_t){.elapsed_s = 40.5, .interval_s = 1}, nodes, 2);
    assert_near(spent.share[REPORT_LOST], 0.75 * 0.25 * 10.5 / 40.5, 1e-9);
    assert_int_equal(report_mean_timeline(nodes, 2).percent[REPORT_YIELDED][15], 75);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_strip_keeps_every_second_and_its_place_as_it_widens),
        cmocka_unit_test(absurd_times_are_left_out),
        cmocka_unit_test(a_strip_travels_in_a_byte_a_bin_and_late_time_moves_back),
        cmocka_unit_test(each_moment_has_one_use),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
