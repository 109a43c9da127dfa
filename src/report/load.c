// SPDX-License-Identifier: MIT
// The first error sticks, and a getter that fails returns an unknown, so each field needs no check of its
// own.
#include "report/load.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "report/json.h"
#include "report/resources.h"
#include "report/rows.h"
#include "wire/protocol.h"

// No score, load or time comes near this.
static const double MAX_FIGURE = 1e12;
// Nor any count of bytes near this.
static const double MAX_AMOUNT = 1e20;

enum {
    MAX_TEXT_BYTES = 4096,
    // json-c needs about 100 bytes for a number, and ten times that for an object.
    MAX_VALUES = 10 * 1000 * 1000,
    VALUES_PER_OBJECT = 10,
};

// An object of the document, and its path for messages.
typedef struct {
    report_loaded_t *loaded;
    json_object *object;
    char path[48];
} place_t;

__attribute__((format(printf, 2, 3))) static bool fail(report_loaded_t *loaded, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!*loaded->error)
        vsnprintf(loaded->error, sizeof loaded->error, format, arguments);
    va_end(arguments);
    return false;
}

static void expect(const place_t *place, const char *key, bool holds, const char *what)
{
    if (!holds)
        fail(place->loaded, "%s%s must be %s", place->path, key, what);
}

// NULL for null, and for a key that is missing.
static json_object *get(const place_t *place, const char *key)
{
    return json_object_object_get(place->object, key);
}

static void require(const place_t *place, const char *key)
{
    if (!get(place, key))
        fail(place->loaded, "%s%s is missing, so this is not a step's report", place->path, key);
}

static double number_of(json_object *value)
{
    bool is_number =
        json_object_is_type(value, json_type_double) || json_object_is_type(value, json_type_int);
    return is_number ? json_object_get_double(value) : NAN;
}

static double get_figure(const place_t *place, const char *key, double most, double unknown)
{
    json_object *value = get(place, key);
    double figure = number_of(value);
    bool is_valid = figure >= 0 && figure <= most;
    if (value && !is_valid)
        fail(place->loaded, "%s%s must be a number from 0 to %g", place->path, key, most);
    return is_valid ? figure : unknown;
}

// Returns -1 unless the value is a whole number from 0 to `most`.
static int64_t count_of(json_object *value, int64_t most)
{
    double figure = json_object_is_type(value, json_type_double) ? json_object_get_double(value) : NAN;
    bool is_whole =
        json_object_is_type(value, json_type_int) || (figure == floor(figure) && fabs(figure) <= MAX_FIGURE);
    int64_t count = is_whole ? json_object_get_int64(value) : -1;
    return count >= 0 && count <= most ? count : -1;
}

static int64_t get_count(const place_t *place, const char *key, int64_t most, int64_t unknown)
{
    int64_t count = count_of(get(place, key), most);
    if (get(place, key) && count < 0)
        fail(place->loaded, "%s%s must be a whole number from 0 to %" PRId64, place->path, key, most);
    return count < 0 ? unknown : count;
}

static bool get_flag(const place_t *place, const char *key)
{
    json_object *value = get(place, key);
    expect(place, key, !value || json_object_is_type(value, json_type_boolean), "true or false");
    return json_object_get_boolean(value);
}

static const char *get_text(const place_t *place, const char *key, size_t size)
{
    json_object *value = get(place, key);
    const char *text = json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
    bool is_valid = text && strlen(text) < size && strlen(text) == (size_t)json_object_get_string_len(value);
    if (value && !is_valid)
        fail(place->loaded, "%s%s must be a string of under %zu bytes, with no NUL", place->path, key, size);
    return is_valid && *text ? text : NULL;
}

static void copy_text(const place_t *place, const char *key, char *to, size_t size)
{
    const char *text = get_text(place, key, size);
    snprintf(to, size, "%s", text ? text : "");
}

static size_t get_length(const place_t *place, const char *key, size_t most)
{
    json_object *value = get(place, key);
    bool is_valid = json_object_is_type(value, json_type_array) && json_object_array_length(value) <= most;
    if (value && !is_valid)
        fail(place->loaded, "%s%s must be an array of at most %zu elements", place->path, key, most);
    return is_valid ? json_object_array_length(value) : 0;
}

static place_t enter(const place_t *place, const char *key)
{
    place_t inner = {.loaded = place->loaded, .object = get(place, key)};
    expect(place, key, !inner.object || json_object_is_type(inner.object, json_type_object), "an object");
    snprintf(inner.path, sizeof inner.path, "%s%s.", place->path, key);
    return inner;
}

static place_t enter_element(const place_t *place, const char *key, size_t index)
{
    place_t inner = {.loaded = place->loaded, .object = json_object_array_get_idx(get(place, key), index)};
    expect(place, key, json_object_is_type(inner.object, json_type_object), "an array of objects");
    snprintf(inner.path, sizeof inner.path, "%s[%zu].", key, index);
    return inner;
}

static uint32_t get_permille(const place_t *place, const char *key, double most)
{
    return fmin(UINT32_MAX, round(1e3 * get_figure(place, key, most, 0)));
}

static void read_forecast(const place_t *comm, const char *key, wire_forecast_t *forecast)
{
    place_t place = enter(comm, key);
    copy_text(&place, "nodes", forecast->nodes, sizeof forecast->nodes);
    forecast->count = get_count(&place, "count", UINT32_MAX, 0);
    forecast->compute = get_permille(&place, "compute", MAX_FIGURE);
    forecast->communicate = get_permille(&place, "communicate", MAX_FIGURE);
}

static void read_groups(const place_t *top, const char *key, bool chosen, wire_placement_t *placement)
{
    size_t count = get_length(top, key, WIRE_PLACEMENT_MAX_GROUPS - placement->group_count);
    for (size_t i = 0; i < count; i++) {
        place_t place = enter_element(top, key, i);
        wire_placement_group_t *group = &placement->groups[placement->group_count++];
        group->chosen = chosen;
        group->count = get_count(&place, "count", UINT32_MAX, 0);
        copy_text(&place, "nodes", group->nodes, sizeof group->nodes);
        copy_text(&place, "reason", group->reason, sizeof group->reason);
    }
}

static const wire_placement_t *read_placement(const place_t *top, wire_placement_t *placement)
{
    if (!get(top, "candidate_count"))
        return NULL;
    placement->candidate_count = get_count(top, "candidate_count", UINT32_MAX, 0);
    placement->chosen_count = get_count(top, "chosen_count", UINT32_MAX, 0);
    placement->reference = get_figure(top, "reference", MAX_FIGURE, NAN);
    copy_text(top, "policy", placement->policy, sizeof placement->policy);
    copy_text(top, "profile", placement->profile, sizeof placement->profile);
    copy_text(top, "note", placement->note, sizeof placement->note);
    read_groups(top, "chosen", true, placement);
    read_groups(top, "passed_over", false, placement);
    place_t comm = enter(top, "comm");
    placement->comm_permille = get_permille(&comm, "share", 1);
    placement->message_bytes = get_count(&comm, "message_bytes", UINT32_MAX, 0);
    read_forecast(&comm, "chosen", &placement->forecast);
    read_forecast(&comm, "runner_up", &placement->runner_up);
    return placement;
}

static const report_timeline_t *read_timeline(const place_t *node, report_timeline_t *timeline)
{
    place_t place = enter(node, "timeline");
    int sums[REPORT_MAX_INTERVALS] = {0};
    for (int use = 0; use < REPORT_USE_COUNT; use++) {
        const char *key = report_use_key(use);
        for (size_t i = 0, count = get_length(&place, key, report_intervals(&node->loaded->report));
             i < count; i++) {
            int percent = count_of(json_object_array_get_idx(get(&place, key), i), 100 - sums[i]);
            expect(&place, key, percent >= 0, "whole percentages, with at most 100 in all for each interval");
            sums[i] += timeline->percent[use][i] = percent < 0 ? 0 : percent;
        }
    }
    return place.object ? timeline : NULL;
}

static void read_series(const place_t *place, const char *key, int stride, float values[REPORT_MAX_INTERVALS])
{
    int intervals = report_intervals(&place->loaded->report);
    int count = get_length(place, key, (intervals + stride - 1) / stride);
    for (int i = 0; i < count * stride && i < intervals; i++) {
        double value = number_of(json_object_array_get_idx(get(place, key), i / stride));
        bool is_valid = value >= 0 && value <= MAX_AMOUNT;
        expect(place, key, is_valid, "numbers of 0 or more");
        values[i] = is_valid ? value : 0;
    }
}

static wire_resources_t *read_resources(const place_t *node, int stride, wire_resources_t *used)
{
    place_t place = enter(node, "series");
    if (!place.object)
        return NULL;
#define X(name) used->name = get_figure(node, #name, MAX_AMOUNT, NAN);
    WIRE_RESOURCE_FIGURES(X)
#undef X
    for (int series = 0; series < WIRE_SERIES_COUNT; series++)
        read_series(&place, report_series_key(series), stride, used->series[series]);
    return used;
}

static int read_stride(const place_t *top)
{
    double stride = get_figure(top, "series_interval_s", MAX_FIGURE, NAN) / top->loaded->report.interval_s;
    bool is_valid = stride >= 1 && stride <= REPORT_MAX_INTERVALS && stride == floor(stride);
    expect(top, "series_interval_s", is_valid || isnan(stride), "1 to 64 times interval_s");
    return is_valid ? (int)stride : 1;
}

static void read_nodes(const place_t *top)
{
    report_loaded_t *loaded = top->loaded;
    size_t count = get_length(top, "nodes", REPORT_MAX_NODES);
    loaded->report.nodes = loaded->nodes = calloc(count + 1, sizeof *loaded->nodes);
    loaded->timelines = calloc(count + 1, sizeof *loaded->timelines);
    loaded->resources = calloc(count + 1, sizeof *loaded->resources);
    if (!loaded->nodes || !loaded->timelines || !loaded->resources) {
        fail(loaded, "out of memory");
        return;
    }
    int64_t room = INT64_MAX;
    int stride = read_stride(top);
    for (size_t i = 0; i < count && !*loaded->error; i++) {
        place_t place = enter_element(top, "nodes", i);
        report_node_t *node = &loaded->nodes[loaded->report.node_count++];
        node->name = get_text(&place, "name", MAX_TEXT_BYTES);
        expect(&place, "name", node->name, "a node's name");
        node->tasks = get_count(&place, "tasks", UINT32_MAX, 0);
        require(&place, "tasks");
        node->has_other_work = get_flag(&place, "other_work");
        node->is_lent = get_flag(&place, "lent");
        node->absent = get_figure(&place, "absent", 1, 0);
        node->speed = get_figure(&place, "speed", MAX_FIGURE, NAN);
        node->load = get_figure(&place, "load", MAX_FIGURE, NAN);
        node->usable = get_figure(&place, "usable", MAX_FIGURE, NAN);
        node->items = get_count(&place, "items", room, -1);
        room -= node->items > 0 ? node->items : 0;
        node->idle = get_figure(&place, "idle", 1, NAN);
        node->yielded_s = get_figure(&place, "yielded_s", MAX_FIGURE, NAN);
        node->cpu_s = get_figure(&place, "cpu_s", MAX_FIGURE, NAN);
        node->run_s = get_figure(&place, "run_s", MAX_FIGURE, NAN);
        node->run_sd_s = get_figure(&place, "run_sd_s", MAX_FIGURE, NAN);
        node->timeline = read_timeline(&place, &loaded->timelines[i]);
        node->used = read_resources(&place, stride, &loaded->resources[i]);
    }
}

static void read_peaks(const place_t *top, report_peaks_t *peaks)
{
    place_t memory = enter(top, "memory");
    size_t count = get_length(&memory, "largest", REPORT_MOST_PEAKS);
    for (size_t i = 0; i < count; i++) {
        place_t place = enter_element(&memory, "largest", i);
        const char *command = get_text(&place, "command", MAX_TEXT_BYTES);
        const char *node = get_text(&place, "node", MAX_TEXT_BYTES);
        report_peak_t peak = {get_count(&place, "number", INT64_MAX, 0), command ? command : "",
                              node ? node : "", .bytes = get_count(&place, "peak_bytes", INT64_MAX, 0)};
        if (!report_peaks_add(peaks, &peak))
            fail(top->loaded, "out of memory");
    }
    peaks->measured = get_count(&memory, "measured", INT64_MAX, 0);
    peaks->total_bytes = peaks->measured * get_figure(&memory, "mean_bytes", MAX_AMOUNT, NAN);
}

static const report_commands_t *read_commands(const place_t *top, report_commands_t *commands)
{
    if (!get(top, "failed"))
        return NULL;
    commands->failed = get_count(top, "failed", INT64_MAX, 0);
    place_t longest = enter(top, "longest");
    commands->longest.number = get_count(&longest, "number", INT64_MAX, 0);
    commands->longest.command = get_text(&longest, "command", MAX_TEXT_BYTES);
    commands->longest.node = get_text(&longest, "node", MAX_TEXT_BYTES);
    commands->longest.run_s = get_figure(&longest, "run_s", MAX_FIGURE, 0);
    place_t idle = enter(top, "idle_cpus");
    commands->idle.cpus = get_count(&idle, "cpus", INT32_MAX, 0);
    commands->idle.tasks = get_count(&idle, "tasks", INT32_MAX, 0);
    commands->idle.command_cpus = get_count(&idle, "command_cpus", INT32_MAX, 0);
    commands->idle.would_run = get_count(&idle, "would_run", INT32_MAX, 0);
    return commands;
}

static report_launcher_t read_launcher(const place_t *top)
{
    const char *name = get_text(top, "launcher", MAX_TEXT_BYTES);
    for (report_launcher_t launcher = 0; name && report_launcher_name(launcher); launcher++)
        if (strcmp(name, report_launcher_name(launcher)) == 0)
            return launcher;
    expect(top, "launcher", !name, "srun, mpirun or script");
    return REPORT_BY_SRUN;
}

static const wire_job_t *read_asked(const place_t *top, wire_job_t *asked)
{
    place_t place = enter(top, "asked");
    asked->nodes = get_count(&place, "nodes", UINT32_MAX, 0);
    asked->tasks = get_count(&place, "tasks", UINT32_MAX, 0);
    asked->tasks_per_node = get_count(&place, "tasks_per_node", UINT32_MAX, 0);
    asked->cpus_per_task = get_count(&place, "cpus_per_task", UINT32_MAX, 0);
    for (int option = 0; option < WIRE_GPU_OPTION_COUNT; option++)
        asked->gpu_options |= (uint32_t)get_flag(&place, report_gpu_option_key(option)) << option;
    return place.object ? asked : NULL;
}

static void read_step(const place_t *top)
{
    report_t *report = &top->loaded->report;
    require(top, "job");
    require(top, "elapsed_s");
    require(top, "nodes");
    report->scale_version = get_count(top, "scale_version", UINT32_MAX, 0);
    report->job = get_count(top, "job", UINT32_MAX, 0);
    report->launcher = read_launcher(top);
    report->has_queue = get_flag(top, "has_queue");
    report->has_failed = get_flag(top, "has_failed");
    report->step =
        get_count(top, "step", UINT32_MAX, report->launcher == REPORT_BY_SRUN ? 0 : WIRE_FIRST_SPECIAL_STEP);
    report->asked = read_asked(top, &top->loaded->asked);
    report->run = get_count(top, "run", UINT32_MAX, 0);
    report->array_job = get_count(top, "array_job", UINT32_MAX, 0);
    report->array_task = get_count(top, "array_task", UINT32_MAX, 0);
    report->commands = read_commands(top, &top->loaded->commands);
    read_peaks(top, &report->peaks);
    report->name = get_text(top, "name", MAX_TEXT_BYTES);
    report->command = get_text(top, "command", MAX_TEXT_BYTES);
    report->policy = get_text(top, "policy", MAX_TEXT_BYTES);
    report->wireup = get_text(top, "wireup", MAX_TEXT_BYTES);
    report->problem = get_text(top, "problem", MAX_TEXT_BYTES);
    report->recovered = get_text(top, "recovered", MAX_TEXT_BYTES);
    report->elapsed_s = get_figure(top, "elapsed_s", MAX_FIGURE, 0);
    report->work_s = get_figure(top, "work_s", MAX_FIGURE, 0);
    report->runtime_s = get_figure(top, "runtime_s", MAX_FIGURE, 0);
    report->interval_s = get_figure(top, "interval_s", MAX_FIGURE, 0);
    expect(top, "interval_s",
           !report->interval_s || report->interval_s * REPORT_MAX_INTERVALS >= report->elapsed_s,
           "at least a 64th of elapsed_s");
    report->placement = read_placement(top, &top->loaded->placement);
}

static bool is_small_enough(report_loaded_t *loaded, const char *json, size_t size)
{
    if (size > REPORT_MAX_BYTES)
        return fail(loaded, "it is over %d MiB, the limit for a report", REPORT_MAX_BYTES >> 20);
    size_t values = 0;
    for (size_t i = 0; i < size; i++)
        values += json[i] == '{'   ? VALUES_PER_OBJECT
                  : json[i] == '[' ? VALUES_PER_OBJECT / 3
                                   : json[i] == ',';
    return values <= MAX_VALUES || fail(loaded, "it has over %d values, the limit for a report", MAX_VALUES);
}

static bool parse(report_loaded_t *loaded, const char *json, size_t size)
{
    json_tokener *tokener = json_tokener_new();
    if (!tokener)
        return fail(loaded, "out of memory");
    loaded->document = json_tokener_parse_ex(tokener, json, size);
    enum json_tokener_error error = json_tokener_get_error(tokener);
    size_t end = json_tokener_get_parse_end(tokener), line = 1;
    json_tokener_free(tokener);
    for (size_t i = 0; i < end && i < size; i++)
        line += json[i] == '\n';
    if (error == json_tokener_continue)
        return fail(loaded, size ? "the JSON is cut short" : "it is empty");
    if (error != json_tokener_success)
        return fail(loaded, "line %zu is not JSON (%s); save a report with --dwm-report=FILE.json", line,
                    json_tokener_error_desc(error));
    return end >= size ||
           fail(loaded, "more follows the report on line %zu; give one report at a time", line);
}

bool report_load(report_loaded_t *loaded, const char *json, size_t size)
{
    static const char MARK[] = "\xef\xbb\xbf"; // that some editors put first
    size_t skipped = size >= strlen(MARK) && !memcmp(json, MARK, strlen(MARK)) ? strlen(MARK) : 0;
    *loaded = (report_loaded_t){0};
    if (!is_small_enough(loaded, json, size) || !parse(loaded, json + skipped, size - skipped))
        return false;
    place_t top = {.loaded = loaded, .object = loaded->document};
    require(&top, "version");
    int64_t version = get_count(&top, "version", INT64_MAX, 0);
    expect(&top, "version", version > 0, "1 or more");
    if (*loaded->error || version > REPORT_FORMAT_VERSION)
        return fail(loaded,
                    "the report has format version %" PRId64 ", and this sdwm reads version %d; use a "
                    "later DWM",
                    version, REPORT_FORMAT_VERSION);
    read_step(&top);
    read_nodes(&top);
    return !*loaded->error;
}

void report_unload(report_loaded_t *loaded)
{
    json_object_put(loaded->document);
    report_peaks_free(&loaded->report.peaks);
    free(loaded->nodes);
    free(loaded->timelines);
    free(loaded->resources);
}
