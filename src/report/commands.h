// SPDX-License-Identifier: MIT
// What the measured times of sdwm run's commands show. Only for a report that has `commands`.
#ifndef DWM_REPORT_COMMANDS_H
#define DWM_REPORT_COMMANDS_H

#include "report/report.h"

// A report's `command` if all its commands are the Python interpreters that ran an executor's calls.
#define REPORT_EXECUTOR "dwm.Executor"

// For any report: whether that is so.
bool report_counts_interpreters(const report_t *report);
// Whether they cost enough alike for a node's commands a second to stand for its speed.
bool report_commands_are_alike(const report_t *report);
// Whether they use enough CPU time for a node's speed to matter.
bool report_commands_compute(const report_t *report);
// The most time that a mean command can have waited for something other than a CPU, on any node.
double report_commands_wait_s(const report_t *report);

enum {
    REPORT_IDLE_CPUS_BYTES = 200
};

// For any report: words how many CPUs its run left idle, and what to type. Returns `text`, or NULL if none
// were.
const char *report_describe_idle_cpus(const report_t *report, char text[REPORT_IDLE_CPUS_BYTES]);

#endif
