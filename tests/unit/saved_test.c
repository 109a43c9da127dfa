// SPDX-License-Identifier: MIT
// Reports that are read back from their JSON.
#include "scratch.h"

#include "report/load.h"
#include "wire/protocol.h"

static char *rendering(report_format_f *format, const report_t *report)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    assert_true(format(report, out));
    fclose(out);
    return text;
}

static void assert_round_trip(const report_t *live)
{
    char *json = rendering(report_print_json, live);
    report_loaded_t saved;
    report_load(&saved, json, strlen(json));
    assert_string_equal(saved.error, "");
    for (report_format_f **format =
             (report_format_f *[]){report_print, report_print_json, report_print_html, NULL};
         *format; format++) {
        char *wanted = rendering(*format, live), *got = rendering(*format, &saved.report);
        assert_string_equal(got, wanted);
        free(wanted);
        free(got);
    }
    report_unload(&saved);
    free(json);
}

static double figure(double most)
{
    return drand48() < 0.03 ? NAN : most * drand48();
}

static void fill_timeline(report_timeline_t *timeline, double elapsed_s)
{
    wire_strip_t strips[6] = {0};
    for (int i = 0; i < 6; i++)
        wire_strip_add(&strips[i], figure(elapsed_s), figure(elapsed_s), figure(1));
    report_timeline_make(
        timeline, elapsed_s,
        (report_strips_t){strips, strips + 1, strips + 2, strips + 3, strips + 4, .watched = strips + 5});
}

static void fill_resources(wire_resources_t *used)
{
#define X(name) used->name = figure(strstr(#name, "bytes") ? 1e13 : 1);
    WIRE_RESOURCE_FIGURES(X)
#undef X
    for (int series = 0; series < WIRE_SERIES_COUNT; series++)
        for (int i = 0; i < WIRE_STRIP_BINS; i++)
            used->series[series][i] = figure(series == WIRE_SERIES_RSS ? 1e11 : series);
}

static void a_saved_report_renders_exactly_as_the_live_one(void **state)
{
    static const char *const names[] = {"n1", "n2", "n10", "<\033\xff", "gpu07"};
    enum {
        MANY = 1100
    }; // enough for coarser series
    static report_node_t nodes[MANY];
    static report_timeline_t timelines[MANY];
    static wire_resources_t resources[MANY];
    srand48(1);
    for (int round = 0; round < 60; round++) {
        wire_placement_t placement = {
            .policy = "even",
            .profile = "int",
            .reference = figure(3),
            .chosen_count = 5,
            .candidate_count = 9,
            .note = "a note",
            .group_count = 3,
            .groups = {{false, 1, "n6", "busy"}, {true, 3, "n[3-5]", "fast"}, {false, 90, "n1...", "slow"}}};
        if (round % 4 == 1) {
            placement.comm_permille = lrand48() % 1000;
            placement.message_bytes = 65536;
            placement.forecast = (wire_forecast_t){lrand48() % 99999, lrand48() % 9999, 2, "n[1-2]"};
            placement.runner_up = (wire_forecast_t){1005, 15, round % 8 == 1, "n3"};
        }
        bool has_work = round % 5;
        double elapsed_s = report_as_saved(pow(10, 8 * drand48() - 2));
        report_commands_t commands = {
            round % 9, .longest = {5, "a <b>\n", "n1", report_as_saved(elapsed_s * drand48())}};
        report_t live = {.job = round % 7,
                         .array_job = round % 4,
                         .array_task = round % 4 ? round % 3 : 0,
                         .commands = has_work && round % 4 < 2 ? &commands : NULL,
                         .step = round % 6 == 1 ? WIRE_FIRST_SPECIAL_STEP : 3,
                         .name = "a\tb\xc3",
                         .command = "sh -c '\"\\\xe2\x82\xac\n'",
                         .policy = "fast",
                         .wireup = "pmix",
                         .elapsed_s = elapsed_s,
                         .interval_s = wire_strip_bin_s(elapsed_s),
                         .work_s = has_work * elapsed_s * drand48(),
                         .runtime_s = round % 3 * 60,
                         .placement = round % 2 ? &placement : NULL,
                         .problem = round % 11 ? NULL : "trouble",
                         .recovered = round % 6 ? NULL : "a loss",
                         .nodes = nodes,
                         .node_count = round == 15 ? MANY
                                       : round % 3 ? round % 5 + 1
                                                   : 40,
                         .launcher = round % 3,
                         .asked = round % 2 ? &(wire_job_t){.nodes = 3, .tasks = round % 4} : NULL};
        for (size_t i = 0; i < live.node_count; i++) {
            nodes[i] = (report_node_t){names[i % 5],
                                       i % 7 == 3 ? 0 : 1 + lrand48() % 9,
                                       figure(3),
                                       figure(4),
                                       figure(3),
                                       has_work ? lrand48() : -1,
                                       has_work ? figure(1) : NAN,
                                       i % 3 ? NAN : figure(elapsed_s),
                                       &timelines[i],
                                       figure(elapsed_s),
                                       figure(elapsed_s),
                                       figure(1e-6),
                                       round % 10 ? &resources[i] : NULL,
                                       .has_other_work = i % 4 == 3};
            fill_resources(&resources[i]);
            fill_timeline(&timelines[i], elapsed_s);
        }
        for (int i = 0; i < round % 3 * round * 10; i++)
            assert_true(report_peaks_add(&live.peaks, &(report_peak_t){i, "a <b>\n\xff", names[i % 5],
                                                                       .bytes = lrand48() >> round % 20}));
        report_round(&live, nodes, &placement);
        assert_round_trip(&live);
        report_peaks_free(&live.peaks);
    }
}

static void a_report_names_the_commands_with_the_most_memory(void **state)
{
    report_t report = {.elapsed_s = 1, .nodes = &(report_node_t){"n1", 1, .items = -1}, .node_count = 1};
    assert_true(report_peaks_add(&report.peaks, &(report_peak_t){1, "unmeasured", "n1", .bytes = 0}));
    for (uint64_t i = 1; i <= 2999; i++)
        assert_true(
            report_peaks_add(&report.peaks, &(report_peak_t){i, "<sim>\033", "n1", .bytes = i << 20}));
    assert_int_equal(report.peaks.count, REPORT_MOST_PEAKS);
    assert_int_equal(report.peaks.largest[REPORT_MOST_PEAKS - 1].number, 2000);
    char *text = rendering(report_print, &report), *page = rendering(report_print_html, &report);
    assert_contains(text, "peak memory: 1.5 GiB on average, and at most 2.9 GiB, by command 2999: <sim>?\n");
    assert_contains(page, "<td>2999<td class=wide><code>&#60;sim&#62;?</code><td>n1<td>2.9 GiB");
    free(text);
    free(page);
    report_peaks_free(&report.peaks);
}

// Never change that file: it stands for the reports that users have kept.
static void a_report_of_version_1_always_opens(void **state)
{
    const char *json = scratch_read(REPORTS "/version-1.json");
    report_loaded_t saved;
    assert_true(report_load(&saved, json, strlen(json)));
    char *text = rendering(report_print, &saved.report), *page = rendering(report_print_html, &saved.report);
    assert_contains(text, "job 5 placed by \"fast\" on 4 of 5 nodes");
    assert_contains(text, "900 items in 20.9 s");
    assert_contains(text, "n3 ran at about a third");
    assert_contains(page, "Yielded <b>7.0%");
    free(text);
    free(page);
    report_unload(&saved);
}

static const char *error_of(const char *json, size_t size)
{
    static report_loaded_t saved;
    bool is_loaded = report_load(&saved, json, size);
    assert_int_equal(is_loaded, !*saved.error);
    report_unload(&saved);
    return saved.error;
}

#define STEP "{\"version\": 1, \"job\": 1, \"elapsed_s\": 2, "
#define NODE STEP "\"interval_s\": 1, \"nodes\": [{\"name\": \"n1\", \"tasks\": 1, "

static void unknown_keys_and_other_tools_habits_are_accepted(void **state)
{
    const char *json = "\xef\xbb\xbf" NODE
                       "\"items\": 7.0, \"new\": [{}], \"timeline\": {\"new\": 1}}], \"newer\": true}\r\n";
    assert_string_equal(error_of(json, strlen(json)), "");
}

static void bad_input_names_its_cause(void **state)
{
    static const char *const cases[][2] = {
        {"", "it is empty"},
        {STEP, "cut short"},
        {"\n\ndwm: job 1", "line 3 is not JSON"},
        {STEP "\"nodes\": []}\n{}", "one report at a time"},
        {"[1]", "version is missing"},
        {"null ", "version is missing"},
        {"{\"version\": 2, \"job\": \"x\"}", "format version 2, and this sdwm reads version 1"},
        {"{\"version\": \"1\"}", "version must be a whole number"},
        {"{\"version\": 1, \"nodes\": []}", "job is missing, so this is not a step's report"},
        {STEP "\"nodes\": 3}", "nodes must be an array"},
        {STEP "\"nodes\": [3]}", "nodes must be an array of objects"},
        {STEP "\"nodes\": [{\"tasks\": 1}]}", "nodes[0].name must be"},
        {STEP "\"nodes\": [{\"name\": \"n1\"}]}", "nodes[0].tasks is missing"},
        {NODE "\"series\": {\"cpu\": [1, -1]}}]}", "nodes[0].series.cpu must be numbers of 0 or more"},
        {NODE "\"series\": {\"cpu\": [1, 1, 1]}}]}", "series.cpu must be an array of at most 2"},
        {STEP "\"nodes\": [], \"name\": \"a\\u0000b\"}", "name must be a string"},
        {STEP "\"nodes\": [], \"launcher\": \"MPIRUN\"}", "launcher must be srun, mpirun or script"},
        {STEP "\"nodes\": [], \"interval_s\": 0.001}", "interval_s must be at least"},
        {STEP "\"nodes\": [], \"candidate_count\": 1, \"policy\": \"0123456789abcdef\"}", "under 16 bytes"},
        {NODE "\"speed\": -1}]}", "nodes[0].speed must be a number from 0"},
        {NODE "\"speed\": NaN}]}", "nodes[0].speed must be a number from 0"},
        {NODE "\"idle\": 1.5}]}", "nodes[0].idle must be a number from 0 to 1"},
        {NODE "\"items\": 9223372036854775807}, {\"name\": \"n2\", \"tasks\": 1, \"items\": 1}]}",
         "nodes[1].items"},
        {NODE "\"timeline\": {\"work\": [1, 2, 3]}}]}",
         "nodes[0].timeline.work must be an array of at most 2"},
        {NODE "\"timeline\": {\"work\": [60], \"idle\": [60]}}]}", "timeline.idle must be whole percentages"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_contains(error_of(cases[i][0], strlen(cases[i][0])), cases[i][1]);
}

static void too_much_is_refused_before_it_is_parsed(void **state)
{
    char *json = calloc(REPORT_MAX_BYTES + 1, 1);
    assert_contains(error_of(json, REPORT_MAX_BYTES + 1), "over 64 MiB");
    memset(json, '{', 2 << 20);
    assert_contains(error_of(json, 2 << 20), "over 10000000 values");
    free(json);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_saved_report_renders_exactly_as_the_live_one),
        cmocka_unit_test(a_report_names_the_commands_with_the_most_memory),
        cmocka_unit_test(a_report_of_version_1_always_opens),
        cmocka_unit_test(unknown_keys_and_other_tools_habits_are_accepted),
        cmocka_unit_test(bad_input_names_its_cause),
        cmocka_unit_test(too_much_is_refused_before_it_is_parsed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
