// SPDX-License-Identifier: GPL-2.0-or-later
// The usage service keeps records of how each node's time is spent, and makes reports of them. One record is
// the step's. Where brokers serve many runs, each has its own. Other services note what their work does; the
// owners' turns and the nodes' ends are noted here. It lives at the root alone.
#ifndef DWM_SERVICES_USAGE_USAGE_H
#define DWM_SERVICES_USAGE_USAGE_H

#include "overlay/root.h"
#include "report/report.h"
#include "services/owners/owners.h"

typedef struct usage usage_t;
typedef struct record record_t;

usage_t *usage_create(root_t *root, owners_t *owners);
record_t *usage_step(const usage_t *usage);
// For a run that began so long ago.
record_t *usage_open(usage_t *usage, double age_s);
void usage_close(record_t *record);

// The time since the record began, on which its strips count.
double record_age_s(const record_t *record);
// Its age no longer grows.
void record_end_at(record_t *record, double ended_s);
// The start-up is over. Only the first call counts.
void record_note_ready(record_t *record);
// One work is open at a time. Its clock runs until it is stopped, and its nodes may tell of it until its
// close.
void record_begin_work(record_t *record);
void record_stop_work(record_t *record);
void record_close_work(record_t *record);

void record_add_items(record_t *record, uint32_t id, uint64_t items, double busy_s);
// For this share, of 255, of their time since the last such call, the node's tasks had work.
void record_note_busy(record_t *record, uint32_t id, uint8_t share);
// So many of the node's tasks have just spent this time in all on work that does not count.
void record_note_waste(record_t *record, uint32_t id, double seconds, uint32_t tasks);
// From now on, so many of its tasks are lost.
void record_set_lost(record_t *record, uint32_t id, uint32_t tasks);
// So is what it has done since it last told how busy it was. Call this first.
void record_lose_untold(record_t *record, uint32_t id);

// What a node's commands have taken. The last two are strips as wire/strip.h puts them.
typedef struct {
    double cpu_s, run_s, run_squares;
    bytes_t busy, wasted;
} record_times_t;

void record_add_times(record_t *record, uint32_t id, const record_times_t *times);
void record_add_commands(record_t *record, const report_commands_t *commands);

// How the work ended. All texts may be NULL, which leaves what an earlier call has said.
typedef struct {
    const char *problem, *recovered, *wireup, *command;
    bool tells_problem; // even if no report is printed
    bool lacks_counts;  // the items have not been told
    bool hides_losses;  // they were the doing of a signal to the job
} record_outcome_t;

void record_set_outcome(record_t *record, const record_outcome_t *outcome);

// How the user wants a report.
typedef struct {
    bool is_wanted, is_printed;
    const char *pattern; // of its file, or ""
} usage_wishes_t;

usage_wishes_t usage_wishes(const launch_t *launch);
// A report with only the ids and the name of the job and the step.
report_t usage_heading(const launch_t *launch);

// Calls the function with the record's report, which lasts until then.
void record_report(record_t *record, void (*take)(void *taker, const report_t *report), void *taker);
// At the step's end: prints or saves its report, as the user wants.
void usage_report_step(usage_t *usage);

#endif
