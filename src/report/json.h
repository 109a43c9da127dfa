// SPDX-License-Identifier: MIT
// How all of DWM's JSON writes its versions, figures and unknowns.
#ifndef DWM_REPORT_JSON_H
#define DWM_REPORT_JSON_H

#include <json.h>
#include <stdbool.h>
#include <stdio.h>

#include "report/report.h"
#include "wire/score.h"

enum {
    REPORT_FORMAT_VERSION = 1,
    REPORT_FIGURE_DIGITS = 6,
    REPORT_SERIES_DIGITS = 3,
};

// Returns an object that holds `version` and `scale_version`.
json_object *report_json_begin(void);
// Prints and frees it.
bool report_json_end(json_object *document, FILE *out);

// As in JSON; NULL past the last.
const char *report_launcher_name(report_launcher_t launcher);
const char *report_gpu_option_key(wire_gpu_option_t option);

// NAN becomes null.
void report_json_figure(json_object *object, const char *key, double value);
// A negative count becomes null.
void report_json_count(json_object *object, const char *key, int64_t value);
// NULL and "" become null.
void report_json_text(json_object *object, const char *key, const char *text);
// Adds `profiles`, with a score for each.
void report_json_speeds(json_object *object, const double speed[WIRE_PROFILE_COUNT]);
// Returns a new array under `key`.
json_object *report_json_array(json_object *object, const char *key);
// Returns a new object at the end of `array`.
json_object *report_json_element(json_object *array);

#endif
