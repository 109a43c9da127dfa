// SPDX-License-Identifier: MIT
#include "scratch.h"

#include <fcntl.h>

#include "report/json.h"
#include "report/rows.h"

static const report_node_t NODES[] = {{"n4", 1, 1, 0, 1, 1000, 0, NAN, NULL, .used = NULL},
                                      {"n5", 1, 2, 0, 2, 2000, 0, NAN, NULL, .used = NULL},
                                      {"n3", 1, 1, 0, 1, 1000, 0, NAN, NULL, .used = NULL}};
static const wire_placement_t PLACEMENT = {.policy = "fast",
                                           .reference = 2,
                                           .chosen_count = 3,
                                           .candidate_count = 6,
                                           .group_count = 3,
                                           .groups = {{true, 3, "n[3-5]", "fastest"},
                                                      {false, 1, "n6", "busy"},
                                                      {false, 90, "n[1-2]...", "speed 25%"}}};
static const report_t REPORT = {.job = 42,
                                .wireup = "pmix",

                                .work_s = 12,
                                .placement = &PLACEMENT,
                                .nodes = NODES,
                                .node_count = 3};

static const char *render(bool (*print)(const report_t *, FILE *), const report_t *report)
{
    static char text[1 << 15];
    FILE *out = fmemopen(text, sizeof text, "w");
    assert_true(print(report, out));
    fclose(out);
    return text;
}

// Returns the log.
static const char *save(const report_t *report, const char *pattern, bool succeeds)
{
    static char text[2 * PATH_MAX];
    FILE *log = fmemopen(text, sizeof text, "w");
    *text = '\0';
    assert_int_equal(report_save(report, pattern, log), succeeds);
    fclose(log);
    return text;
}

static void assert_json(const report_t *report, const char *pointer, const char *wanted)
{
    json_object *value = NULL, *document = json_tokener_parse(render(report_print_json, report));
    assert_int_equal(json_pointer_get(document, pointer, &value), 0);
    assert_string_equal(json_object_to_json_string(value), wanted);
    json_object_put(document);
}

static void the_text_says_which_nodes_why_and_who_did_the_work(void **state)
{
    assert_string_equal(
        render(report_print, &REPORT),
        "dwm: job 42 placed by \"fast\" on 3 of 6 nodes; step 0\n"
        "dwm:   node    tasks  speed  load  usable  work                idle  time\n"
        "dwm:   n5          1   100%   0.0    100%  ##########   50%    0.0%   33%\n"
        "dwm:   n[3-4]      2    50%   0.0     50%  ##########   50%    0.0%   67%\n"
        "dwm:   passed over: n6 (busy), n[1-2]... (90 nodes; speed 25%)\n"
        "dwm: 0.00 s elapsed\n"
        "dwm: 4000 items in 12.0 s, 100% of ideal; an equal split would have taken about 16 s\n");
}

static void a_node_that_is_lent_again_is_named_once(void **state)
{
    report_node_t nodes[] = {NODES[0], NODES[0], NODES[2], NODES[0]};
    for (int i = 0; i < 4; i++)
        nodes[i].is_lent = true;
    report_t report = REPORT;
    report.nodes = nodes;
    report.node_count = 4;
    report.run = 3;
    const char *text = render(report_print, &report);
    assert_contains(text, "; step 0, part 3\n");
    assert_contains(text, "dwm:   n[3-4] ");
    assert_contains(text, "lent by other jobs: n[3-4],");
    assert_null(strstr(text, "passed over"));
}

static void a_plain_program_shows_what_each_node_used(void **state)
{
    wire_resources_t used[] = {wire_resources_unknown(), wire_resources_unknown()};
    report_node_t nodes[] = {{"n1", 1, 1, 0, 1, -1, NAN, NAN, .used = &used[0]},
                             {"n2", 1, 1, 0, 1, -1, NAN, NAN, .used = &used[1]},
                             {"n3", 0, 1, 0, 1, -1, NAN, NAN, .used = NULL}};
    for (int i = 0; i < 2; i++) {
        used[i].cpus = 2;
        used[i].cpu_s = 1.5;
        used[i].cpu_wait_s = 0.5;
        used[i].memory_bytes = 0x1p34;
        used[i].max_rss_bytes = (45 + i) << 20;
        used[i].mpi_wait = used[i].series[WIRE_SERIES_MPI_WAIT][0] = i ? 0.75 : 0.05;
    }
    report_t report = {.job = 7,
                       .elapsed_s = 1.5,
                       .interval_s = 1,
                       .nodes = nodes,
                       .node_count = 3,
                       .launcher = REPORT_BY_SCRIPT};
    assert_string_equal(render(report_print, &report),
                        "dwm: job 7 placed by Slurm, not by select/dwm; step batch\n"
                        "dwm:   node  tasks  speed  load  usable   CPU  CPU wait   memory  in MPI\n"
                        "dwm:   n1        1   100%   0.0    100%   50%       25%   45 MiB      5%\n"
                        "dwm:   n2        1   100%   0.0    100%   50%       25%   46 MiB     75%\n"
                        "dwm:   n3        0   100%   0.0    100%\n"
                        "dwm: 1.5 s elapsed; 50% of 4 CPUs used; peak memory 46 MiB of 16 GiB on n2\n");
    assert_json(&report, "/nodes/0/max_rss_bytes", "47185920");
    assert_json(&report, "/nodes/1/series/mpi_wait", "[ 0.75, 0 ]");
    assert_json(&report, "/nodes/2/mpi_wait", "null");
    assert_contains(render(report_print_html, &report), "<summary>Time in MPI</summary>");
    assert_null(strstr(render(report_print_html, &report), "<summary>GPU"));
}

static void like_nodes_that_yielded_differently_get_their_own_rows(void **state)
{
    report_node_t nodes[] = {NODES[0], NODES[1], NODES[2]};
    nodes[0].yielded_s = 7.5;
    report_t report = REPORT;
    report.nodes = nodes;
    assert_contains(render(report_print, &report),
                    "n4        1    50%   0.0     50%  #####        25%    0.0%   33%      7.5 s\n");
    assert_json(&report, "/nodes/1/yielded_s", "null");
}

static void a_run_too_short_to_measure_gets_no_estimate(void **state)
{
    report_t report = REPORT;
    report.work_s = 0.02;
    assert_null(strstr(render(report_print, &report), "equal split"));
}

static void json_has_scores_and_the_nodes_passed_over(void **state)
{
    assert_json(&REPORT, "/version", "1");
    assert_json(&REPORT, "/policy", "\"fast\"");
    assert_json(&REPORT, "/wireup", "\"pmix\"");
    assert_json(&REPORT, "/items", "4000");
    assert_json(&REPORT, "/nodes/1/usable", "2");
    assert_json(&REPORT, "/passed_over/0/nodes", "\"n6\"");
}

static void unknown_figures_are_question_marks_and_nulls(void **state)
{
    report_t report = {.job = 7,
                       .nodes = &(report_node_t){"n1", 2, NAN, NAN, NAN, -1, NAN, NAN, NULL, .used = NULL},
                       .node_count = 1};
    assert_string_equal(render(report_print, &report),
                        "dwm: job 7 placed by Slurm, not by select/dwm; step 0\n"
                        "dwm:   node  tasks  speed  load  usable\n"
                        "dwm:   n1        2      ?     ?       ?\n"
                        "dwm: 0.00 s elapsed\n");
    assert_json(&report, "/nodes/0/speed", "null");
    assert_json(&report, "/nodes/0/items", "null");
    assert_json(&(report_t){0}, "/nodes", "[ ]");
}

static void a_failed_run_claims_no_efficiency(void **state)
{
    report_t report = REPORT;
    report.problem = "n4 was lost";
    assert_contains(render(report_print, &report), "4000 items in 12.0 s\ndwm: n4 was lost\n");
}

static void users_text_stays_text_in_every_format(void **state)
{
    report_t report = {.problem =
                           "<b>&\033c\n\xc2\x9b \xc3\xa9\xe2\x82\xac\xf0\x9f\x99\x82 \xed\xa0\x80 \xe9"};
    assert_contains(render(report_print, &report), "<b>&?c??? \xc3\xa9\xe2\x82\xac\xf0\x9f\x99\x82 ??? ?\n");
    assert_contains(render(report_print_html, &report), "&#60;b&#62;&#38;?c");
    assert_json(&report, "/problem", "\"<b>&\\u001bc\\n?? \xc3\xa9\xe2\x82\xac\xf0\x9f\x99\x82 ??? ?\"");
}

static void a_jobs_name_and_command_stay_text(void **state)
{
    report_t report = REPORT;
    report.name = "</title><script>\033[2J\xff";
    report.command = "echo '<img src=x onerror=\"a()\">' %s%n\r\xc2\x9b";
    assert_contains(render(report_print, &report),
                    "\ndwm:   </title><script>?[2J?: echo '<img src=x onerror=\"a()\">' %s%n?"
                    "??\n");
    const char *page = render(report_print_html, &report);
    assert_contains(page, "<title>Job 42, step 0: &#60;/title&#62;&#60;script&#62;?[2J? - DWM</title>");
    assert_contains(page, "<code>echo &#39;&#60;img src=x onerror=&#34;a()&#34;&#62;&#39; %s%n?"
                          "?\?</code>");
    assert_null(strstr(page, "<script"));
}

static void a_name_cannot_reorder_or_break_its_line(void **state)
{
    static const char name[] = {'a', 0xe2, 0x80, 0xae, 'b', 0xe2, 0x80, 0xa8, 'c', 0xe2, 0x81, 0xa6, 'd', 0};
    assert_contains(render(report_print, &(report_t){.name = name}), "a???b???c???d\n");
}

static void a_long_hostlist_keeps_to_its_column(void **state)
{
    char names[40][8];
    report_node_t nodes[40];
    for (int i = 0; i < 40; i++) {
        snprintf(names[i], sizeof *names, "n%d", 100 + 2 * i);
        nodes[i] = (report_node_t){names[i], 1, 1, 0, 1, -1, 0, NAN, NULL, .used = NULL};
    }
    assert_contains(render(report_print, &(report_t){.nodes = nodes, .node_count = 40}),
                    "dwm:   node                              tasks  speed  load  usable\n"
                    "dwm:   n[100,102,104,106,... (40 nodes)     40   100%");
}

static void a_long_command_is_cut_between_characters(void **state)
{
    char command[400] = "x";
    for (size_t i = 0; i < 100; i++)
        memcpy(command + 1 + 3 * i, "\xe2\x82\xac", 4);
    report_t report = {.command = command};
    assert_contains(render(report_print, &report), "\xe2\x82\xac...\n");
}

static void no_field_can_put_markup_in_the_page(void **state)
{
    report_node_t nodes[] = {NODES[0], NODES[1], NODES[2]};
    nodes[0].name = "<x>";
    nodes[0].items = 300;
    wire_placement_t placement = {.policy = "<x>",
                                  .profile = "<x>",
                                  .note = "<x>",
                                  .forecast = {1, 1, 1, "<x>"},
                                  .runner_up = {1, 1, 1, "<x>"},
                                  .group_count = 2,
                                  .groups = {{true, 1, "<x>", "<x>"}, {false, 1, "<x>", "<x>"}}};
    report_t report = REPORT;
    report.nodes = nodes;
    report.placement = &placement;
    report.elapsed_s = report.interval_s = 12;
    report.recovered = "<x>";
    const char *page = render(report_print_html, &report);
    assert_contains(page, "<li>&#60;x&#62; ran at");
    assert_null(strstr(page, "<x"));
}

// Every use has another share in each interval of each node, which is the most that a page can have to draw.
static char *page_of_many(size_t count, size_t *size)
{
    static report_node_t nodes[10000];
    static report_timeline_t timelines[10000];
    static char names[10000][32];
    for (size_t i = 0; i < count; i++) {
        snprintf(names[i], sizeof names[i], "rack%zu-compute%zu", i / 40, i);
        double speed = 1 + i % 7;
        nodes[i] =
            (report_node_t){names[i], 64, speed, 0, speed, 1000, 0.1, NAN, &timelines[i], .used = NULL};
        memset(&timelines[i], 0, sizeof *timelines);
        for (int use = 0; use < REPORT_USE_COUNT; use++)
            for (int at = 0; at < REPORT_MAX_INTERVALS; at++)
                timelines[i].percent[use][at] = use > 0 ? 12 : at % 2 ? 12 : 40;
    }
    memset(&timelines[777], 0, sizeof *timelines);
    memset(timelines[777].percent[REPORT_LOST], 100, REPORT_MAX_INTERVALS);
    report_t report = {
        .job = 1, .elapsed_s = 64, .interval_s = 1, .work_s = 60, .nodes = nodes, .node_count = count};
    char *page = NULL;
    FILE *out = open_memstream(&page, size);
    assert_true(report_print_html(&report, out));
    fclose(out);
    return page;
}

static void a_page_of_a_thousand_nodes_has_each_in_under_2_mib(void **state)
{
    size_t size, lanes = 0;
    char *page = page_of_many(1000, &size);
    assert_in_range(size, 1, 2 << 20);
    for (const char *next = strstr(page, "<details>"); (next = memmem(next, page + size - next, "<svg", 4));
         next++)
        lanes++;
    assert_int_equal(lanes, 1000);
    for (const char *const *load = (const char *[]){"src=", "href=", "url(", "@import", "<script", NULL};
         *load; load++)
        assert_null(strstr(page, *load));
    free(page);
}

static void ten_thousand_nodes_need_no_more_and_a_lost_one_stands_out(void **state)
{
    size_t size;
    char *page = page_of_many(10000, &size);
    assert_in_range(size, 1, 2 << 20);
    assert_contains(page, "All 10000 nodes by name, 10 to a row");
    assert_contains(page, "worked least\n<tr><th>rack19-compute777<td>");
    free(page);
}

static int group(report_node_t *nodes, size_t count, report_row_t rows[REPORT_MAX_ROWS])
{
    static char names[10000][16];
    for (size_t i = 0; i < count; i++) {
        snprintf(names[i], sizeof names[i], "n%zu", i);
        nodes[i].name = names[i];
    }
    return report_rows(&(report_t){.nodes = nodes, .node_count = count}, rows, REPORT_MAX_ROWS);
}

static void ten_thousand_unlike_nodes_fit_a_screen_fastest_first(void **state)
{
    static report_node_t nodes[10000];
    for (int i = 0; i < 10000; i++)
        nodes[i] = (report_node_t){.speed = 1 + i * 0.01, .usable = i % 100 ? 1 + i * 0.01 : NAN};
    report_row_t rows[REPORT_MAX_ROWS];
    int count = group(nodes, 10000, rows);
    assert_in_range(count, 5, REPORT_MAX_ROWS);
    size_t total = 0;
    for (int i = 0; i < count; i++) {
        total += rows[i].count;
        assert_false(i > 0 && rows[i].total.usable > rows[i - 1].total.usable);
    }
    assert_int_equal(total, 10000);
}

static void busy_fast_nodes_and_idle_slow_ones_get_a_row_each(void **state)
{
    report_node_t nodes[40];
    for (int i = 0; i < 40; i++)
        nodes[i] = (report_node_t){.speed = 1 + i % 2, .load = i % 2, .usable = 1 - i * 0.001};
    report_row_t rows[REPORT_MAX_ROWS];
    assert_int_equal(group(nodes, 40, rows), 2);
    assert_near(rows[0].total.speed, 1, 1e-9);
    assert_near(rows[1].total.speed, 2, 1e-9);
}

static void every_format_notices_a_full_disk(void **state)
{
    bool (*formats[])(const report_t *, FILE *) = {report_print, report_print_json, report_print_html};
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        FILE *full = fopen("/dev/full", "we");
        assert_false(formats[i](&REPORT, full));
        fclose(full);
    }
}

static void the_name_expands_and_its_ending_picks_the_format(void **state)
{
    assert_string_equal(save(&REPORT, "%j.%s-%%j-%N.JSON", true), "");
    assert_contains(scratch_read("42.0-%j-%N.JSON"), "\"job\": 42");
    save(&REPORT, "r.html", true);
    assert_contains(scratch_read("r.html"), "<!DOCTYPE html>");
    assert_ptr_equal(report_format_of("r.htm"), report_print_html);
    save(&REPORT, "r%", true);
    assert_string_equal(scratch_read("r%"), render(report_print, &REPORT));
}

static void a_later_step_keeps_an_earlier_ones_file(void **state)
{
    report_t report = REPORT;
    report.step = 3;
    scratch_write("r.json", "first");
    assert_contains(save(&report, "r.json", true), "r.3.json");
    assert_string_equal(scratch_read("r.json"), "first");
    assert_contains(scratch_read("r.3.json"), "\"step\": 3");
}

static void an_arrays_ids_and_the_jobs_name_expand_and_lead_to_no_other_folder(void **state)
{
    report_t report = REPORT;
    report.array_job = 38;
    report.array_task = 3;
    report.name = "../a/%j\n.json";
    assert_string_equal(save(&report, "%A_%3a-%J-%x", true), "");
    assert_contains(scratch_read("38_003-42.0-_._a_%j_.json"), "dwm: job 38_3 placed");
    assert_contains(render(report_print_html, &report), "<h1>Job 38_3, step 0");
    assert_json(&report, "/id", "\"38_3\"");
    assert_json(&report, "/job", "42");
    save(&REPORT, "%A", true);
    assert_contains(scratch_read("42"), "dwm: job 42 placed");
}

static void an_arrays_tasks_keep_their_reports_however_far_apart_they_run(void **state)
{
    for (const char *const *ending = (const char *[]){"txt", "json", "html", NULL}; *ending; ending++) {
        char name[32];
        report_t report = REPORT;
        report.array_job = 38;
        snprintf(name, sizeof name, "r.%s", *ending);
        for (report.array_task = 0; report.array_task < 3; report.array_task++)
            save(&report, name, true);
        assert_contains(scratch_read(name), "38_0");
        snprintf(name, sizeof name, "r.38_2.0.%s", *ending);
        assert_contains(scratch_read(name), "38_2");
    }
}

static void a_rerun_or_requeue_moves_the_earlier_report_aside(void **state)
{
    scratch_write("kept/r.txt", "first");
    assert_int_equal(symlink("kept/r.txt", "r.txt"), 0);
    assert_contains(save(&REPORT, "r.txt", true), "kept/r.txt.1");
    save(&REPORT, "r.txt", true);
    assert_string_equal(scratch_read("kept/r.txt.1"), "first");
    assert_contains(scratch_read("kept/r.txt.2"), "job 42");
    assert_contains(scratch_read("kept/r.txt"), "job 42");
    scratch_write("empty", "");
    assert_string_equal(save(&REPORT, "empty", true), "");
}

static void a_rerun_replaces_the_file_even_in_dev_shm(void **state)
{
    void *folder;
    char path[PATH_MAX];
    assert_int_equal(scratch_enter_below("/dev/shm", &folder), 0);
    snprintf(path, sizeof path, "%s/r.json", (char *)folder);
    scratch_write("r.json", "old");
    save(&REPORT, path, true);
    const char *text = scratch_read(path);
    scratch_leave(&folder);
    assert_string_equal(text, render(report_print_json, &REPORT));
}

static void an_open_stream_is_added_to_and_never_renamed(void **state)
{
    report_t report = REPORT;
    report.step = 3;
    scratch_write("output", "result\n");
    int fd = open("output", O_WRONLY | O_APPEND);
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", fd);
    assert_string_equal(save(&report, path, true), "");
    close(fd);
    assert_contains(scratch_read("output"), "result\ndwm: job 42");
}

static void a_failure_names_the_file_and_the_cause(void **state)
{
    assert_string_equal(save(&REPORT, "no\033/%j", false),
                        "dwm: cannot write the report to no?/42: No such file or directory\n");
    char endless[2 * PATH_MAX] = "";
    memset(endless, 'x', sizeof endless - 1);
    assert_contains(save(&REPORT, endless, false), "too long");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_text_says_which_nodes_why_and_who_did_the_work),
        cmocka_unit_test(a_node_that_is_lent_again_is_named_once),
        cmocka_unit_test(a_plain_program_shows_what_each_node_used),
        cmocka_unit_test(like_nodes_that_yielded_differently_get_their_own_rows),
        cmocka_unit_test(a_run_too_short_to_measure_gets_no_estimate),
        cmocka_unit_test(json_has_scores_and_the_nodes_passed_over),
        cmocka_unit_test(unknown_figures_are_question_marks_and_nulls),
        cmocka_unit_test(a_failed_run_claims_no_efficiency),
        cmocka_unit_test(users_text_stays_text_in_every_format),
        cmocka_unit_test(a_jobs_name_and_command_stay_text),
        cmocka_unit_test(a_name_cannot_reorder_or_break_its_line),
        cmocka_unit_test(a_long_hostlist_keeps_to_its_column),
        cmocka_unit_test(a_long_command_is_cut_between_characters),
        cmocka_unit_test(no_field_can_put_markup_in_the_page),
        cmocka_unit_test(a_page_of_a_thousand_nodes_has_each_in_under_2_mib),
        cmocka_unit_test(ten_thousand_nodes_need_no_more_and_a_lost_one_stands_out),
        cmocka_unit_test(ten_thousand_unlike_nodes_fit_a_screen_fastest_first),
        cmocka_unit_test(busy_fast_nodes_and_idle_slow_ones_get_a_row_each),
        cmocka_unit_test(every_format_notices_a_full_disk),
        scratch_test(the_name_expands_and_its_ending_picks_the_format),
        scratch_test(a_later_step_keeps_an_earlier_ones_file),
        scratch_test(an_arrays_ids_and_the_jobs_name_expand_and_lead_to_no_other_folder),
        scratch_test(an_arrays_tasks_keep_their_reports_however_far_apart_they_run),
        scratch_test(a_rerun_or_requeue_moves_the_earlier_report_aside),
        cmocka_unit_test(a_rerun_replaces_the_file_even_in_dev_shm),
        scratch_test(an_open_stream_is_added_to_and_never_renamed),
        scratch_test(a_failure_names_the_file_and_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
