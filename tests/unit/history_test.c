// SPDX-License-Identifier: GPL-2.0-or-later
#include "scratch.h"

#include <errno.h>

#include "agent/verdict.h"

static void add(history_t *history, time_t at, double speed)
{
    history_add(history, &(history_run_t){at, {speed, 1, 2, 3}, at % 2 ? 1 : 0.5, at % 2});
}

static void the_newest_runs_survive_a_restart_on_the_same_hardware(void **state)
{
    history_t saved = {0}, loaded;
    for (int i = 0; i < HISTORY_LENGTH + 5; i++)
        add(&saved, i, 1.25);
    assert_true(history_save(&saved, "runs", "8 cores"));
    history_load(&loaded, "runs", "8 cores");
    assert_int_equal(loaded.count, HISTORY_LENGTH);
    assert_int_equal(loaded.runs[0].at, 5);
    for (int i = 0; i < HISTORY_LENGTH; i++) {
        assert_memory_equal(&loaded.runs[i], &saved.runs[i], offsetof(history_run_t, is_short));
        assert_int_equal(loaded.runs[i].is_short, saved.runs[i].is_short);
    }
    history_load(&loaded, "runs", "8");
    assert_int_equal(loaded.count, 0);
    history_load(&saved, "missing", "8 cores");
    assert_int_equal(saved.count, 0);
}

static void damaged_lines_are_left_out(void **state)
{
    history_t history = {0};
    add(&history, 100, 2);
    assert_true(history_save(&history, "runs", "key"));
    char text[512];
    snprintf(text, sizeof text,
             "%sjunk\n1.5\nmixed=3\n200 1 mixed=0\n210 mixed=1\n220 7 mixed=1\n230 shorter 1\n300 1 mixed=1",
             scratch_read("runs"));
    scratch_write("runs", text);
    history_load(&history, "runs", "key");
    assert_int_equal(history.count, 1);
    assert_int_equal(history.runs[0].at, 100);
}

static void a_file_of_version_1_holds_full_runs(void **state)
{
    history_t history;
    scratch_write("runs", "dwm-benchmarks 1 scale 1 on key\n100 mixed=2 int=1 float=3 memory=4\n");
    history_load(&history, "runs", "key");
    assert_int_equal(history.count, 1);
    assert_true(!history.runs[0].is_short && history.runs[0].share == 1);
    assert_near(verdict_of(&history, 86400).speed[WIRE_PROFILE_FLOAT], 3, 0);
}

static void a_failed_save_gives_the_cause_and_leaves_no_draft(void **state)
{
    scratch_write("runs/file", "");
    assert_false(history_save(&(history_t){0}, "runs", "key"));
    assert_int_equal(errno, EISDIR);
    assert_int_equal(access("runs.new", F_OK), -1);
}

static void the_usual_speed_ignores_the_last_run_and_one_lucky_one(void **state)
{
    history_t history = {0};
    assert_true(isnan(verdict_usual_speed(&history, WIRE_PROFILE_MIXED)));
    add(&history, 0, 9);
    assert_true(isnan(verdict_usual_speed(&history, WIRE_PROFILE_MIXED)));
    for (int i = 0; i < 7; i++)
        add(&history, 0, i < 2 ? 2 : 1);
    add(&history, 0, 50);
    assert_near(verdict_usual_speed(&history, WIRE_PROFILE_MIXED), 2, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_newest_runs_survive_a_restart_on_the_same_hardware),
        scratch_test(damaged_lines_are_left_out),
        scratch_test(a_file_of_version_1_holds_full_runs),
        scratch_test(a_failed_save_gives_the_cause_and_leaves_no_draft),
        cmocka_unit_test(the_usual_speed_ignores_the_last_run_and_one_lucky_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
