// SPDX-License-Identifier: GPL-2.0-or-later
// Under `srun sdwm run`, the root writes the commands' output in srun's place.
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "fake_workers.h"

static const char PATTERN[] = "/tmp/dwm-test-XXXXXX";
static char path[sizeof PATTERN];

static const char *make_file(void)
{
    memcpy(path, PATTERN, sizeof path);
    assert_int_equal(close(mkstemp(path)), 0);
    return path;
}

static void expect_file(const char *expected)
{
    char text[64] = "";
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    size_t size = fread(text, 1, sizeof text - 1, file);
    fclose(file);
    unlink(path);
    assert_int_equal(size, strlen(expected));
    assert_string_equal(text, expected);
}

static link_t *open_run(const char *output, bool has_labels)
{
    OPEN_WORKERS(WORKERS_FOR_STEP, 2, 1, .output = output, .has_labels = has_labels);
    return client_open((run_open_t){.is_task = true}).link;
}

static int print(link_t *client, const char *text)
{
    SAY(client, run_print, STREAM_OUT, {text, strlen(text)});
    fake_await_input();
    return HEAR(client, run_printed)->error;
}

static void output_is_appended_to_sruns_file(void **state)
{
    link_t *client = open_run(make_file(), false);
    const run_roster_t *roster = HEAR(client, run_roster);
    assert_string_equal(roster->streams[STREAM_OUT], "1:1");
    assert_string_equal(roster->streams[STREAM_ERR], "");
    assert_int_equal(print(client, "a\nb"), 0);
    assert_int_equal(print(client, "c\n"), 0);
    expect_file("a\nbc\n");
}

static void with_labels_each_line_has_one_and_the_last_is_ended(void **state)
{
    link_t *client = open_run(make_file(), true);
    print(client, "a\nb");
    print(client, "c\nd");
    SAY(client, run_close, .is_whole = true);
    bool has_failed;
    fake_end(&has_failed);
    expect_file("0: a\n0: bc\n0: d\n");
}

static void a_full_disk_is_told(void **state)
{
    assert_int_equal(print(open_run("/dev/full", false), "a"), ENOSPC);
}

static void what_the_nodes_write_themselves_is_left_to_them(void **state)
{
    static const char *const OUTPUTS[] = {"", "none", "1", "out.%t", "out.%N"};
    for (size_t i = 0; i < sizeof OUTPUTS / sizeof *OUTPUTS; i++) {
        link_t *client = open_run(OUTPUTS[i], false);
        assert_string_equal(HEAR(client, run_roster)->streams[STREAM_OUT], "");
        SAY(client, run_print, .stream = STREAM_OUT);
        assert_true(fake_is_cut(client));
    }
}

static void a_client_may_go_while_its_output_is_being_written(void **state)
{
    link_t *client = open_run(make_file(), false);
    SAY(client, run_print, STREAM_OUT, {"a", 1});
    fake_hang_up(client);
    link_t *successor = fake_client();
    fake_await_input();
    assert_null(TAKE(successor, run_printed));
    expect_file("a");
}

static void a_second_print_before_the_answer_is_refused(void **state)
{
    link_t *client = open_run(make_file(), false);
    SAY(client, run_print, STREAM_OUT, {"a", 1});
    SAY(client, run_print, STREAM_OUT, {"b", 1});
    assert_true(fake_is_cut(client));
    fake_await_input();
    expect_file("a");
}

static void another_clients_print_does_not_take_the_answer_away(void **state)
{
    link_t *client = open_run(make_file(), false), *other = client_open((run_open_t){.is_task = true}).link;
    SAY(client, run_print, STREAM_OUT, {"a", 1});
    SAY(other, run_print, STREAM_OUT, {"b", 1});
    assert_true(fake_is_cut(other));
    fake_await_input();
    expect_file("a");
    HEAR(client, run_printed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(output_is_appended_to_sruns_file),
        cmocka_unit_test(with_labels_each_line_has_one_and_the_last_is_ended),
        cmocka_unit_test(a_full_disk_is_told),
        cmocka_unit_test(what_the_nodes_write_themselves_is_left_to_them),
        cmocka_unit_test(a_client_may_go_while_its_output_is_being_written),
        cmocka_unit_test(a_second_print_before_the_answer_is_refused),
        cmocka_unit_test(another_clients_print_does_not_take_the_answer_away),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
