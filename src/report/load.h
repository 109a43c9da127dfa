// SPDX-License-Identifier: MIT
// Reads a report from its JSON. Unknown keys are ignored, and so are those that follow from others.
#ifndef DWM_REPORT_LOAD_H
#define DWM_REPORT_LOAD_H

#include "report/report.h"

enum {
    REPORT_MAX_BYTES = 64 << 20,
    REPORT_MAX_NODES = 65536,
};

typedef struct {
    report_t report;
    char error[256]; // after a failure: its cause
    // What the report points into.
    struct json_object *document;
    wire_placement_t placement;
    report_commands_t commands;
    report_node_t *nodes;
    report_timeline_t *timelines;
    wire_resources_t *resources;
    wire_job_t asked;
} report_loaded_t;

// Call report_unload afterwards in any case, and do not move `loaded` in between.
bool report_load(report_loaded_t *loaded, const char *json, size_t size);
void report_unload(report_loaded_t *loaded);

#endif
