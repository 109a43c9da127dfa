// SPDX-License-Identifier: GPL-2.0-or-later
// What sdwm status keeps of a job's commands, how it shows them, and how it finds the job.
#include "unit.h"

#include <json.h>
#include <stdlib.h>

#include "sdwm/client/jobs.h"
#include "sdwm/run/farm/tail.h"
#include "sdwm/status/view.h"
#include "services/status/digest.h"

static view_t view_of(const parcel_t *answer)
{
    view_t view = {.job = 7};
    frame_t frame = parcel_frame(answer);
    assert_true(view_read(&view, &frame));
    return view;
}

// It lasts until the next call.
static const char *text_of(const view_t *view, unsigned rows, unsigned columns)
{
    static char text[1 << 16];
    FILE *out = fmemopen(text, sizeof text, "w");
    view_print(view, (screen_t){rows, columns, "\n", out});
    fclose(out);
    return text;
}

static json_object *json_of(const view_t *view)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    view_print_json(view, true, out);
    fclose(out);
    json_object *document = json_tokener_parse(text);
    free(text);
    assert_non_null(document);
    return document;
}

static json_object *at(json_object *document, const char *pointer)
{
    json_object *found;
    assert_int_equal(json_pointer_get(document, pointer, &found), 0);
    return found;
}

static void assert_fits(const char *text, unsigned rows, unsigned columns)
{
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        assert_true(rows-- > 0);
        assert_in_range(end - text, 0, columns);
    }
    assert_string_equal(text, "");
}

static void shows_each_kind_of_command(void **state)
{
    digest_t *digest = digest_create();
    digest_add_end(digest,
                   &(status_command_t){1, 4, STATUS_DONE, "n1", "./sim 4", 8, .peak_bytes = 300 << 20});
    digest_add_end(digest, &(status_command_t){1, 5, STATUS_FAILED, "n2", "./sim 5", 2, 100 << 20, 3, 0,
                                               "exit status 3 on n2", "one\ntwo\n\n10%\r20%\nfour\n"});
    digest_add_end(digest, &(status_command_t){STATUS_QUEUE, 9, STATUS_SKIPPED, "", "./plot",
                                               .reason = "not run, since 8 failed"});
    digest_add_past_run(digest, &(status_work_t){1, WORK_FINISHED, "sdwm run list",
                                                 .counts = {[STATUS_DONE] = 1, 1}, .elapsed_s = 9});
    wire_writer_t works = {0}, running = {0};
    message_put(&works, MSG(status_work, STATUS_QUEUE, .waiting = 30, .counts = {2, 6, 0, 1}, .rate = 0.1,
                            .left_s = 300));
    message_put(&running, MSG(status_command, .id = 11, .node = "n1", .command = "./new", .elapsed_s = 0.5));
    message_put(&running, MSG(status_command, .id = 10, .node = "gpu2", .command = "./old", .elapsed_s = 120,
                              .peak_bytes = 2ULL << 30));
    parcel_t *answer = digest_answer(digest, bytes_of(&works), bytes_of(&running), 100);
    view_t view = view_of(answer);
    assert_string_equal(text_of(&view, 24, 80),
                        "job 7: 7 done, 1 failed, 1 skipped, 2 running, 30 waiting\n"
                        "  6.0 commands a minute, about 5 min left\n"
                        "  queue: 6 done, 1 skipped, 2 running, 30 waiting\n"
                        "  run 1: 1 done, 1 failed; finished in 9.0 s: sdwm run list\n"
                        "\n"
                        "Running, with time and peak memory\n"
                        "   10  gpu2   2.0 min  2.0 GiB  ./old\n"
                        "   11  n1      0.50 s        -  ./new\n"
                        "\n"
                        "Failed\n"
                        "  1:5  exit status 3 on n2 after 2.0 s, at 100 MiB: ./sim 5\n"
                        "       | two\n"
                        "       | 20%\n"
                        "       | four\n"
                        "\n"
                        "Skipped\n"
                        "    9  not run, since 8 failed: ./plot\n"
                        "\n"
                        "Most memory (the mean peak is 200 MiB)\n"
                        "  1:4  n1    300 MiB  ./sim 4\n"
                        "  1:5  n2    100 MiB  ./sim 5\n");
    json_object *json = json_of(&view);
    assert_int_equal(json_object_get_int(at(json, "/skipped")), 1);
    assert_null(at(json, "/running/0/run"));
    assert_null(at(json, "/running/1/peak_bytes"));
    assert_int_equal(json_object_get_int(at(json, "/ended/1/peak_bytes")), 300 << 20);
    json_object_put(json);
    parcel_drop(answer);
    wire_writer_free(&works);
    wire_writer_free(&running);
    digest_destroy(digest);
}

static void many_commands_take_bounded_room_and_fit_any_screen(void **state)
{
    enum {
        COMMANDS = 30000,
        RUNS = 500
    };
    char text[3000] = "";
    memset(text, 'x', sizeof text - 1);
    digest_t *digest = digest_create();
    wire_writer_t running = {0};
    for (uint64_t id = 1; id <= COMMANDS; id++) {
        digest_add_end(digest, &(status_command_t){1, id, STATUS_DONE + id % 3, "n1", text, 1, id, 1, 0,
                                                   "exit status 1 on n1", text});
        message_put(&running,
                    MSG(status_command, .id = id, .node = "n1", .command = "true", .elapsed_s = id));
    }
    for (uint32_t run = 1; run <= RUNS; run++)
        digest_add_past_run(digest, &(status_work_t){run, WORK_FINISHED, "run", .counts = {0, 20, 20, 20}});
    parcel_t *answer = digest_answer(digest, (bytes_t){0}, bytes_of(&running), UINT32_MAX);
    assert_in_range(answer->size, 0, 4 << 20);
    view_t view = view_of(answer);
    json_object *json = json_of(&view);
    assert_int_equal(json_object_get_int(at(json, "/failed")), 20 * RUNS);
    assert_int_equal(json_object_array_length(at(json, "/failures")), STATUS_MOST_ENDED);
    assert_int_equal(json_object_get_int(at(json, "/failures/0/id")), COMMANDS - 2);
    assert_int_equal(json_object_get_int(at(json, "/largest/0/id")), COMMANDS);
    assert_int_equal(json_object_get_int(at(json, "/running/0/id")), COMMANDS);
    assert_int_equal(json_object_array_length(at(json, "/work")), STATUS_MOST_RUNS);
    for (unsigned rows = 1; rows < 60; rows += 3)
        for (unsigned columns = 1; columns < 200; columns *= 3)
            assert_fits(text_of(&view, rows, columns), rows, columns);
    for (const char *const *part =
             (const char *[]){"Running", "Failed (the latest", "of 10000;", "Skipped", "Most", NULL};
         *part; part++)
        assert_contains(text_of(&view, 23, 80), *part);
    json_object_put(json);
    parcel_drop(answer);
    wire_writer_free(&running);
    digest_destroy(digest);
}

static void the_job_has_no_estimate_while_part_of_its_work_has_none(void **state)
{
    digest_t *digest = digest_create();
    wire_writer_t works = {0};
    const double left_s[] = {20, 50, NAN};
    message_put(&works, MSG(status_work, STATUS_QUEUE, .rate = 100, .left_s = NAN));
    for (uint32_t i = 0; i < 3; i++) {
        message_put(&works, MSG(status_work, i + 1, .waiting = 1, .rate = 2, .left_s = left_s[i]));
        parcel_t *answer = digest_answer(digest, bytes_of(&works), (bytes_t){0}, 1);
        status_work_t total = view_of(answer).total;
        assert_near(total.rate, 2 * (i + 1), 0);
        assert_true(isnan(left_s[i]) ? isnan(total.left_s) : total.left_s == left_s[i]);
        parcel_drop(answer);
    }
    wire_writer_free(&works);
    digest_destroy(digest);
}

static const char *line_of(const char *text, unsigned columns)
{
    static char line[256];
    screen_t screen = {1, columns, "", fmemopen(line, sizeof line, "w")};
    screen_line(&screen, "%s", text);
    screen_line(&screen, "one too many");
    fclose(screen.out);
    return line;
}

static void users_text_cannot_drive_a_terminal_or_wrap(void **state)
{
    assert_string_equal(line_of("\033[1;31mred\033[0m\ta\nb", 0), "red a b");
    assert_string_equal(line_of("\033[2J\033]52;c;x\a\xc2\x9b\xff\r\033[", 0), "?[2J?]52;c;x??????[");
    assert_string_equal(line_of("12345678", 8), "12345678");
    assert_string_equal(line_of("123456789", 8), "12345...");
    assert_string_equal(line_of("ééééééééé", 8), "ééééé...");
    assert_string_equal(line_of("日本語の字", 8), "日本...");
}

static void a_tail_keeps_the_end_of_all_that_was_written(void **state)
{
    char bytes[3 * STATUS_TAIL_BYTES];
    memset(bytes, 'x', sizeof bytes);
    tail_t tail = {0};
    tail_add(&tail, (bytes_t){"a\0", 2});
    tail_add(&tail, (bytes_t){"b", 1});
    assert_string_equal(tail.text, "a?b");
    tail_add(&tail, (bytes_t){bytes, STATUS_TAIL_BYTES - 1});
    assert_memory_equal(tail.text, "bxx", 3);
    tail_add(&tail, (bytes_t){bytes, sizeof bytes});
    tail_add(&tail, (bytes_t){"end", 3});
    assert_string_equal(tail.text + STATUS_TAIL_BYTES - 4, "xend");
}

static job_facts_t job_named(const char *name, const char *answer)
{
    char copy[512];
    snprintf(copy, sizeof copy, "%s", answer);
    return name ? jobs_read(copy, name, 1000) : jobs_read_only(copy);
}

static void an_arrays_number_means_the_task_that_has_it(void **state)
{
    static const char WAITS[] = "CLUSTER: big\n5|5_[3-9]|1000|PENDING|0|big||Resources|\n"
                                "6|5_1|1000|RUNNING|2|big|n[07-09],x|None|\n";
    static const char RUNS[] = "6|5_1|1000|RUNNING|0|big|n1|None|\n5|5_2|1000|RUNNING|0|big|n2|None|\n";
    assert_string_equal(job_named("5", WAITS).why, "job 5 is an array; name one of its tasks, such as 5_1");
    assert_string_equal(job_named("5", RUNS).first_node, "n2");
    job_facts_t task = job_named("5_1", WAITS);
    assert_true(task.standing == JOB_RUNS && task.id == 6 && task.restarts == 2);
    assert_string_equal(task.cluster, "big");
    assert_string_equal(task.first_node, "n07");
    assert_int_equal(job_named(NULL, WAITS).id, 6);
}

static void a_job_that_does_not_run_may_do_so_later_or_never(void **state)
{
    assert_int_equal(job_named("5", "5|5|1000|SUSPENDED|0|c|n1|None|").standing, JOB_WAITS);
    assert_int_equal(job_named("5", "5|5|1000|CONFIGURING|0|c|n1|None|").standing, JOB_WAITS);
    assert_int_equal(job_named("5", "5|5|1000|COMPLETING|0|c|n1|None|").standing, JOB_HAS_ENDED);
    assert_int_equal(job_named("5", "5|5|1001|RUNNING|0|c|n1|None|").standing, JOB_IS_OUT_OF_REACH);
    assert_int_equal(job_named("5", "").standing, JOB_IS_OUT_OF_REACH);
}

static void the_first_node_is_found_in_any_hostlist(void **state)
{
    char name[WIRE_TEXT_BYTES];
    assert_string_equal(jobs_first_node("a,b", name), "a");
    assert_string_equal(jobs_first_node("r[2,4]n[010-020]-ib,x", name), "r2n010-ib");
    assert_string_equal(jobs_first_node("n[3", name), "n3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shows_each_kind_of_command),
        cmocka_unit_test(many_commands_take_bounded_room_and_fit_any_screen),
        cmocka_unit_test(the_job_has_no_estimate_while_part_of_its_work_has_none),
        cmocka_unit_test(users_text_cannot_drive_a_terminal_or_wrap),
        cmocka_unit_test(a_tail_keeps_the_end_of_all_that_was_written),
        cmocka_unit_test(an_arrays_number_means_the_task_that_has_it),
        cmocka_unit_test(a_job_that_does_not_run_may_do_so_later_or_never),
        cmocka_unit_test(the_first_node_is_found_in_any_hostlist),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
