// SPDX-License-Identifier: MIT
#include "report/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/printable.h"
#include "report/advice.h"
#include "report/resources.h"
#include "report/rows.h"
#include "wire/protocol.h"

json_object *report_json_begin(void)
{
    json_object *document = json_object_new_object();
    report_json_count(document, "version", REPORT_FORMAT_VERSION);
    report_json_count(document, "scale_version", WIRE_SCALE_VERSION);
    return document;
}

bool report_json_end(json_object *document, FILE *out)
{
    int flags = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    bool printed = fprintf(out, "%s\n", json_object_to_json_string_ext(document, flags)) > 0;
    json_object_put(document);
    return printed && fflush(out) == 0;
}

const char *report_launcher_name(report_launcher_t launcher)
{
    static const char *const names[] = {
        [REPORT_BY_SRUN] = "srun", [REPORT_BY_MPIRUN] = "mpirun", [REPORT_BY_SCRIPT] = "script"};
    return launcher < sizeof names / sizeof *names ? names[launcher] : NULL;
}

const char *report_gpu_option_key(wire_gpu_option_t option)
{
    static const char *const keys[WIRE_GPU_OPTION_COUNT] = {[WIRE_GPUS_PER_JOB] = "has_gpus",
                                                            [WIRE_GPUS_PER_NODE] = "has_gpus_per_node",
                                                            [WIRE_GPUS_PER_SOCKET] = "has_gpus_per_socket",
                                                            [WIRE_GPUS_PER_TASK] = "has_gpus_per_task",
                                                            [WIRE_CPUS_PER_GPU] = "has_cpus_per_gpu"};
    return keys[option];
}

// Counts of bytes stay whole numbers, for readers that tell those from others.
void report_json_figure(json_object *object, const char *key, double value)
{
    char text[32];
    double saved = report_as_saved(value);
    if (saved >= 1e6 && saved < 1e18)
        snprintf(text, sizeof text, "%.0f", saved);
    else
        snprintf(text, sizeof text, "%.*g", REPORT_FIGURE_DIGITS, value);
    json_object_object_add(object, key, isfinite(value) ? json_object_new_double_s(value, text) : NULL);
}

void report_json_count(json_object *object, const char *key, int64_t value)
{
    json_object_object_add(object, key, value >= 0 ? json_object_new_int64(value) : NULL);
}

static json_object *text_of(const char *text)
{
    // json-c escapes the control characters below the space, but passes all other bytes on unchecked.
    char *copy = text && *text ? strdup(text) : NULL;
    for (char *next = copy; next && *next;) {
        size_t length = (unsigned char)*next < ' ' ? 1 : wire_printable_length(next);
        if (!length)
            *next++ = '?';
        next += length;
    }
    json_object *string = copy ? json_object_new_string(copy) : NULL;
    free(copy);
    return string;
}

void report_json_text(json_object *object, const char *key, const char *text)
{
    json_object_object_add(object, key, text_of(text));
}

void report_json_speeds(json_object *object, const double speed[WIRE_PROFILE_COUNT])
{
    json_object *profiles = json_object_new_object();
    for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++)
        report_json_figure(profiles, wire_profile_name(profile), speed[profile]);
    json_object_object_add(object, "profiles", profiles);
}

json_object *report_json_array(json_object *object, const char *key)
{
    json_object *array = json_object_new_array();
    json_object_object_add(object, key, array);
    return array;
}

json_object *report_json_element(json_object *array)
{
    json_object *element = json_object_new_object();
    json_object_array_add(array, element);
    return element;
}

static json_object *forecast_of(const wire_forecast_t *forecast)
{
    if (!forecast->count)
        return NULL;
    json_object *object = json_object_new_object();
    report_json_text(object, "nodes", forecast->nodes);
    report_json_count(object, "count", forecast->count);
    report_json_figure(object, "compute", forecast->compute / 1e3);
    report_json_figure(object, "communicate", forecast->communicate / 1e3);
    return object;
}

static json_object *comm_of(const wire_placement_t *placement)
{
    if (!placement || !placement->forecast.count)
        return NULL;
    json_object *object = json_object_new_object();
    report_json_figure(object, "share", placement->comm_permille / 1e3);
    report_json_count(object, "message_bytes", placement->message_bytes);
    json_object_object_add(object, "chosen", forecast_of(&placement->forecast));
    json_object_object_add(object, "runner_up", forecast_of(&placement->runner_up));
    return object;
}

static void add_placement(json_object *document, const wire_placement_t *placement)
{
    report_json_text(document, "profile", placement ? placement->profile : NULL);
    report_json_text(document, "note", placement ? placement->note : "placed by Slurm, not by select/dwm");
    json_object_object_add(document, "comm", comm_of(placement));
    report_json_count(document, "candidate_count", placement ? (int64_t)placement->candidate_count : -1);
    report_json_count(document, "chosen_count", placement ? (int64_t)placement->chosen_count : -1);
    json_object *chosen = report_json_array(document, "chosen");
    json_object *passed_over = report_json_array(document, "passed_over");
    for (uint32_t i = 0; placement && i < placement->group_count; i++) {
        json_object *group = report_json_element(placement->groups[i].chosen ? chosen : passed_over);
        report_json_text(group, "nodes", placement->groups[i].nodes);
        report_json_count(group, "count", placement->groups[i].count);
        report_json_text(group, "reason", placement->groups[i].reason);
    }
}

// The array is printed ahead, since json-c would give each number a line, and an object in memory.
static json_object *percents_of(const uint8_t *percent, int count)
{
    char text[4 * REPORT_MAX_INTERVALS + 2], *end = text;
    bool has_any = false;
    for (int i = 0; i < count; i++) {
        end += sprintf(end, "%c%u", i ? ',' : '[', percent[i]);
        has_any |= percent[i] > 0;
    }
    memcpy(end, "]", sizeof "]");
    return has_any ? json_object_new_double_s(0, text) : NULL;
}

static json_object *timeline_of(const report_t *report, const report_timeline_t *timeline)
{
    json_object *object = timeline ? json_object_new_object() : NULL;
    for (int use = 0; object && use < REPORT_USE_COUNT; use++) {
        json_object *percents = percents_of(timeline->percent[use], report_intervals(report));
        if (percents)
            json_object_object_add(object, report_use_key(use), percents);
    }
    return object;
}

static json_object *values_of(const report_t *report, const float *values)
{
    char text[16 * REPORT_MAX_INTERVALS], *end = text;
    bool has_any = false;
    for (int i = 0; i < report_intervals(report); i += report_series_stride(report)) {
        end += sprintf(end, "%c%.*g", i ? ',' : '[', REPORT_SERIES_DIGITS, values[i]);
        has_any |= values[i] > 0;
    }
    memcpy(end, "]", sizeof "]");
    return has_any ? json_object_new_double_s(0, text) : NULL;
}

static json_object *series_of(const report_t *report, const wire_resources_t *used)
{
    json_object *object = used ? json_object_new_object() : NULL;
    for (int series = 0; object && series < WIRE_SERIES_COUNT; series++) {
        json_object *values = values_of(report, used->series[series]);
        if (values)
            json_object_object_add(object, report_series_key(series), values);
    }
    return object;
}

// A power of two, which needs all its digits.
static json_object *interval_of(double interval_s)
{
    return interval_s > 0 ? json_object_new_double(interval_s) : NULL;
}

static json_object *asked_of(const wire_job_t *asked)
{
    if (!asked)
        return NULL;
    json_object *object = json_object_new_object();
    report_json_count(object, "nodes", asked->nodes ? (int64_t)asked->nodes : -1);
    report_json_count(object, "tasks", asked->tasks ? (int64_t)asked->tasks : -1);
    report_json_count(object, "tasks_per_node", asked->tasks_per_node ? (int64_t)asked->tasks_per_node : -1);
    report_json_count(object, "cpus_per_task", asked->cpus_per_task ? (int64_t)asked->cpus_per_task : -1);
    for (int option = 0; option < WIRE_GPU_OPTION_COUNT; option++)
        if (asked->gpu_options & 1U << option)
            json_object_object_add(object, report_gpu_option_key(option), json_object_new_boolean(true));
    return object;
}

static json_object *verdict_of(const report_verdict_t *verdict)
{
    if (!verdict->cause)
        return NULL;
    json_object *object = json_object_new_object();
    report_json_text(object, "cause", report_cause_key(verdict->cause));
    report_json_text(object, "nodes", verdict->nodes);
    report_json_text(object, "flags", verdict->flags);
    report_json_text(object, "flags_for", *verdict->flags ? report_scope_key(verdict->scope) : NULL);
    report_json_figure(object, "predicted_s", verdict->predicted_s);
    json_object_object_add(object, "from_speeds", json_object_new_boolean(verdict->is_from_speeds));
    return object;
}

static json_object *longest_of(const report_commands_t *commands)
{
    if (!commands || !commands->longest.number)
        return NULL;
    json_object *object = json_object_new_object();
    report_json_count(object, "number", commands->longest.number);
    report_json_text(object, "command", commands->longest.command);
    report_json_text(object, "node", commands->longest.node);
    report_json_figure(object, "run_s", commands->longest.run_s);
    return object;
}

static json_object *idle_cpus_of(const report_commands_t *commands)
{
    if (!commands || commands->idle.cpus == 0)
        return NULL;
    json_object *object = json_object_new_object();
    report_json_count(object, "cpus", commands->idle.cpus);
    report_json_count(object, "tasks", commands->idle.tasks);
    report_json_count(object, "command_cpus", commands->idle.command_cpus);
    report_json_count(object, "would_run", commands->idle.would_run);
    return object;
}

static json_object *memory_of(const report_peaks_t *peaks)
{
    if (peaks->count == 0)
        return NULL;
    json_object *object = json_object_new_object();
    report_json_count(object, "measured", peaks->measured);
    report_json_figure(object, "mean_bytes", report_peaks_mean_bytes(peaks));
    json_object *largest = report_json_array(object, "largest");
    for (const report_peak_t *peak = peaks->largest; peak < peaks->largest + peaks->count; peak++) {
        json_object *element = report_json_element(largest);
        report_json_count(element, "number", peak->number);
        report_json_text(element, "command", peak->command);
        report_json_text(element, "node", peak->node);
        report_json_count(element, "peak_bytes", peak->bytes);
    }
    return object;
}

static void describe_node(const report_t *report, const report_node_t *node, json_object *element)
{
    report_json_text(element, "name", node->name);
    report_json_count(element, "tasks", node->tasks);
    json_object_object_add(element, "other_work", json_object_new_boolean(node->has_other_work));
    report_json_figure(element, "speed", node->speed);
    report_json_figure(element, "load", node->load);
    report_json_figure(element, "usable", node->usable);
    report_json_count(element, "items", node->items);
    report_json_figure(element, "idle", node->idle);
    report_json_figure(element, "yielded_s", node->yielded_s);
    if (node->is_lent)
        json_object_object_add(element, "lent", json_object_new_boolean(true));
    if (node->absent > 0)
        report_json_figure(element, "absent", node->absent);
#define X(name) report_json_figure(element, #name, report_used(node)->name);
    WIRE_RESOURCE_FIGURES(X)
#undef X
    if (report->commands)
        report_json_figure(element, "cpu_s", node->cpu_s);
    report_json_figure(element, "run_s", report->commands ? node->run_s : NAN);
    report_json_figure(element, "run_sd_s", report->commands ? node->run_sd_s : NAN);
    json_object_object_add(element, "timeline", timeline_of(report, node->timeline));
    json_object_object_add(element, "series", series_of(report, node->used));
}

bool report_print_json(const report_t *report, FILE *out)
{
    report_advice_t advice;
    if (!report_advise(report, &advice))
        return false;
    report_summary_t summary = report_summary(report);
    json_object *document = report_json_begin();
    if (report->scale_version)
        report_json_count(document, "scale_version", report->scale_version);
    report_json_count(document, "failed", report->commands ? report->commands->failed : -1);
    report_json_text(document, "id", report_id(report).text);
    report_json_count(document, "job", report->job);
    report_json_count(document, "array_job", report->array_job ? (int64_t)report->array_job : -1);
    report_json_count(document, "array_task", report->array_job ? (int64_t)report->array_task : -1);
    bool has_step = report->launcher != REPORT_BY_SCRIPT && report->step < WIRE_FIRST_SPECIAL_STEP;
    report_json_count(document, "step", has_step ? (int64_t)report->step : -1);
    json_object_object_add(document, "has_failed", json_object_new_boolean(report->has_failed));
    if (report->has_queue)
        json_object_object_add(document, "has_queue", json_object_new_boolean(true));
    report_json_text(document, "launcher", report_launcher_name(report->launcher));
    report_json_count(document, "run", report->run ? (int64_t)report->run : -1);
    report_json_text(document, "name", report->name);
    report_json_text(document, "command", report->command);
    report_json_text(document, "policy", report->placement ? report->placement->policy : report->policy);
    report_json_text(document, "wireup", report->wireup);
    report_json_figure(document, "reference", summary.reference);
    report_json_figure(document, "elapsed_s", report->elapsed_s);
    json_object_object_add(document, "interval_s", interval_of(report->interval_s));
    json_object_object_add(document, "series_interval_s",
                           interval_of(report->interval_s * report_series_stride(report)));
    report_json_figure(document, "work_s", summary.items < 0 ? NAN : report->work_s);
    report_json_figure(document, "runtime_s", report->runtime_s > 0 ? report->runtime_s : NAN);
    report_json_figure(document, "predicted_s", summary.predicted_s);
    report_json_count(document, "items", summary.items);
    json_object_object_add(document, "longest", longest_of(report->commands));
    json_object_object_add(document, "idle_cpus", idle_cpus_of(report->commands));
    json_object_object_add(document, "memory", memory_of(&report->peaks));
    report_json_text(document, "recovered", report->recovered);
    report_json_text(document, "problem", report->problem);
    json_object *lines = report_json_array(document, "advice");
    for (int i = 0; i < advice.count; i++)
        json_object_array_add(lines, text_of(advice.lines[i]));
    if (advice.verdict.cause) {
        json_object_array_add(lines, text_of(advice.verdict.finding));
        json_object_array_add(lines, text_of(advice.verdict.remedy));
    }
    json_object_object_add(document, "verdict", verdict_of(&advice.verdict));
    json_object_object_add(document, "asked", asked_of(report->asked));
    add_placement(document, report->placement);
    json_object *nodes = report_json_array(document, "nodes");
    EACH_NODE (node, report)
        describe_node(report, node, report_json_element(nodes));
    return report_json_end(document, out);
}
