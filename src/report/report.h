// SPDX-License-Identifier: MIT
// The report of one step, and its renderings. Unknown figures are NAN.
#ifndef DWM_REPORT_REPORT_H
#define DWM_REPORT_REPORT_H

#include <stdio.h>

#include "report/peaks.h"
#include "report/timeline.h"
#include "wire/job.h"
#include "wire/placement.h"
#include "wire/resources.h"

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are in the order of the table
typedef struct {
    const char *name;
    uint32_t tasks; // 0 on a node of the job that did none of this work
    double speed, load, usable;
    int64_t items;                     // -1 if the program gave DWM no work
    double idle;                       // the share of `work_s` for which the node's tasks had nothing to do
    double yielded_s;                  // to its owner; NAN if it is not shared
    const report_timeline_t *timeline; // NULL if there is none
    // Of its commands, where the report has `commands`: CPU and run time in all, and the standard deviation
    // of their run times.
    double cpu_s, run_s, run_sd_s;
    wire_resources_t *used; // NULL if nothing was measured
    bool has_other_work;    // the job's script, or its other steps or mpiruns, have used the node
    bool is_lent;           // by another job
    double absent;          // the share of the time for which the job did not have it; `idle` is of the rest
} report_node_t;

// A run that has had one command to a task, where more would have fitted.
typedef struct {
    int64_t cpus, tasks;  // of its nodes; 0 for any other run
    int64_t command_cpus; // that would do for one of its commands
    int64_t would_run;    // at once, with that as -c
} report_idle_cpus_t;

// What sdwm run knows of its items.
typedef struct {
    int64_t failed;
    struct {
        int64_t number; // 0 if there is none
        const char *command, *node;
        double run_s;
    } longest;
    report_idle_cpus_t idle;
} report_commands_t;

// What started the work that a report is about.
typedef enum {
    REPORT_BY_SRUN,
    REPORT_BY_MPIRUN,
    REPORT_BY_SCRIPT, // the batch script's own processes, which are in no numbered step
} report_launcher_t;

typedef struct {
    uint32_t job, step;                // 0 outside Slurm
    const char *name, *command;        // the job's and the step's, or NULL
    const char *policy;                // as requested; the placement's outranks it
    const char *wireup;                // "pmix", "root" or "none"
    double elapsed_s;                  // the whole step
    double interval_s;                 // of the timelines; 0 if there are none
    double work_s;                     // the time spent in loops; 0 if there were none
    double runtime_s;                  // as --dwm-runtime states it, or 0
    const wire_placement_t *placement; // NULL if select/dwm did not place the job
    const char *problem;               // what went wrong, or NULL
    const char *recovered;             // what was lost and made good, or NULL
    const report_node_t *nodes;
    size_t node_count;
    uint32_t scale_version;            // of the scores; 0 for this program's own
    uint32_t array_job, array_task;    // the first is 0 outside an array
    const report_commands_t *commands; // NULL unless sdwm run has told of them
    uint32_t run;                      // counts the runs that share a step, from 1; 0 for the whole step
    report_launcher_t launcher;
    bool has_failed;         // srun or the script is known to have failed, or to have been ended by Slurm
    const wire_job_t *asked; // NULL unless select/dwm placed the job
    report_peaks_t peaks;    // of the commands
    bool has_queue;          // the script has given work to the job's queue
} report_t;

// The job as squeue names it: "40", or "38_3" for a task of an array.
typedef struct {
    char text[40];
} report_id_t;

report_id_t report_id(const report_t *report);
// The step, as "2"; or for its third run, "2-3"; or "batch".
report_id_t report_step_id(const report_t *report);
// The same for a heading, where that run is "2, part 3".
report_id_t report_step_title(const report_t *report);

// Cuts figures down to the digits that JSON keeps, so that a saved report renders as the live one did.
// `nodes` and `placement`, which may be NULL, are the report's own.
void report_round(report_t *report, report_node_t *nodes, wire_placement_t *placement);
double report_as_saved(double figure);

// Writes the text report, which fits a screen at any size. Returns false, with errno, on failure.
bool report_print(const report_t *report, FILE *out);
bool report_print_json(const report_t *report, FILE *out);
bool report_print_html(const report_t *report, FILE *out);

typedef bool report_format_f(const report_t *report, FILE *out);
// For "text", "json" or "html"; else NULL.
report_format_f *report_format_named(const char *name);
// The one that a file's ending names, or else text.
report_format_f *report_format_of(const char *path);

// Writes the report to `pattern`, expanded as in filename.h, in the format that its ending names. It
// overwrites nothing: an earlier run's file is moved aside, and if the name is taken by another report of
// this run, ids go before the ending. Says on `log` what failed or was renamed.
bool report_save(const report_t *report, const char *pattern, FILE *log);

// Prints the report on `log`, or else only what it has recovered from; and saves it, unless `pattern` is "".
// The saving gets 10 s, and false is returned if it fails.
bool report_deliver(const report_t *report, bool is_printed, const char *pattern, FILE *log);
// Words a report's `recovered`.
void report_describe_recovery(const char *first_loss, unsigned losses, bool is_whole, char *text,
                              size_t size);

// Writes text with control characters and broken UTF-8 replaced, so that it cannot drive a terminal.
void report_put_text(const char *text, FILE *out);

// Writes such text as a line, after `prefix`; nothing for NULL or "".
void report_print_line(const char *prefix, const char *text, FILE *out);
// Writes a space and then a right-aligned figure, or "?" if it is unknown.
void report_put_figure(double value, int width, int decimals, const char *unit, FILE *out);

// Writes a placement's chosen or passed-over groups on one line, after `title`; nothing if there are none.
void report_print_groups(const wire_placement_t *placement, bool chosen, const char *title, FILE *out);
// Writes the times that --dwm-comm predicts, each line after `prefix`; nothing if there are none.
void report_print_forecasts(const wire_placement_t *placement, const char *prefix, FILE *out);

#endif
