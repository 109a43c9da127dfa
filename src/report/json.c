// SPDX-License-Identifier: MIT
#include "report/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/printable.h"
#include "report/advice.h"
#include "report/rows.h"

#define FIGURE_FORMAT "%.6g"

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

void report_json_figure(json_object *object, const char *key, double value)
{
    char text[32];
    snprintf(text, sizeof text, FIGURE_FORMAT, value);
    json_object_object_add(object, key, isfinite(value) ? json_object_new_double_s(value, text) : NULL);
}

double report_as_saved(double figure)
{
    char text[32];
    snprintf(text, sizeof text, FIGURE_FORMAT, figure);
    return isfinite(figure) ? strtod(text, NULL) : NAN;
}

void report_round(report_t *report, report_node_t *nodes, wire_placement_t *placement)
{
    report->elapsed_s = report_as_saved(report->elapsed_s);
    report->work_s = report_as_saved(report->work_s);
    report->runtime_s = report_as_saved(report->runtime_s);
    if (placement)
        placement->reference = report_as_saved(placement->reference);
    for (report_node_t *node = nodes; node < nodes + report->node_count; node++) {
        node->speed = report_as_saved(node->speed);
        node->load = report_as_saved(node->load);
        node->usable = report_as_saved(node->usable);
        node->idle = report_as_saved(node->idle);
        node->yielded_s = report_as_saved(node->yielded_s);
        node->cpu_s = report_as_saved(node->cpu_s);
        node->run_s = report_as_saved(node->run_s);
        node->run_sd_s = report_as_saved(node->run_sd_s);
    }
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

// A power of two, which needs all its digits.
static json_object *interval_of(const report_t *report)
{
    return report->interval_s > 0 ? json_object_new_double(report->interval_s) : NULL;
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
    report_json_count(document, "step", report->step);
    report_json_count(document, "run", report->run ? (int64_t)report->run : -1);
    report_json_text(document, "name", report->name);
    report_json_text(document, "command", report->command);
    report_json_text(document, "policy", report->placement ? report->placement->policy : report->policy);
    report_json_text(document, "wireup", report->wireup);
    report_json_figure(document, "reference", summary.reference);
    report_json_figure(document, "elapsed_s", report->elapsed_s);
    json_object_object_add(document, "interval_s", interval_of(report));
    report_json_figure(document, "work_s", summary.items < 0 ? NAN : report->work_s);
    report_json_figure(document, "runtime_s", report->runtime_s > 0 ? report->runtime_s : NAN);
    report_json_figure(document, "predicted_s", summary.predicted_s);
    report_json_count(document, "items", summary.items);
    json_object_object_add(document, "longest", longest_of(report->commands));
    report_json_text(document, "recovered", report->recovered);
    report_json_text(document, "problem", report->problem);
    json_object *lines = report_json_array(document, "advice");
    for (int i = 0; i < advice.count; i++)
        json_object_array_add(lines, text_of(advice.lines[i]));
    add_placement(document, report->placement);
    json_object *nodes = report_json_array(document, "nodes");
    EACH_NODE (node, report) {
        json_object *element = report_json_element(nodes);
        report_json_text(element, "name", node->name);
        report_json_count(element, "tasks", node->tasks);
        report_json_figure(element, "speed", node->speed);
        report_json_figure(element, "load", node->load);
        report_json_figure(element, "usable", node->usable);
        report_json_count(element, "items", node->items);
        report_json_figure(element, "idle", node->idle);
        report_json_figure(element, "yielded_s", node->yielded_s);
        report_json_figure(element, "cpu_s", report->commands ? node->cpu_s : NAN);
        report_json_figure(element, "run_s", report->commands ? node->run_s : NAN);
        report_json_figure(element, "run_sd_s", report->commands ? node->run_sd_s : NAN);
        json_object_object_add(element, "timeline", timeline_of(report, node->timeline));
    }
    return report_json_end(document, out);
}
