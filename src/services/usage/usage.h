// SPDX-License-Identifier: GPL-2.0-or-later
// The usage service keeps records of how each node's time is spent, and makes reports of them. One record is
// the step's. Where brokers serve many runs, each has its own. Other services note what their work does; the
// owners' turns and the nodes' ends are noted here, and so is what each node's half measures.
#ifndef DWM_SERVICES_USAGE_USAGE_H
#define DWM_SERVICES_USAGE_USAGE_H

#include "overlay/root.h"
#include "report/report.h"
#include "services/owners/owners.h"
#include "services/usage/metering.h"
#include "wire/usage.h"

// A node's half. Returns NULL if the launch has nothing to measure.
metering_t *usage_serve_node(node_t *node);

// The root's half.

typedef struct usage usage_t;
typedef struct record record_t;

usage_t *usage_create(root_t *root, owners_t *owners);
record_t *usage_step(const usage_t *usage);
// For a run that began so long ago.
record_t *usage_open(usage_t *usage, double age_s);
void usage_close(record_t *record);
// A node that another job lends, from now on. Its id is the next after the step's nodes and the lent ones so
// far.
void usage_add_node(usage_t *usage, const char *name, uint32_t tasks, double speed);
// The job no longer has that node, which is no loss. Only the first call counts.
void usage_release_node(usage_t *usage, uint32_t id);
uint32_t usage_node_count(const usage_t *usage);
bool usage_has_runs(const usage_t *usage);
// Some record is the queue's, or has been.
void usage_note_queue(usage_t *usage);
bool usage_has_queue(const usage_t *usage);

// All of it is optional.
typedef struct {
    // The step's record has new figures of this node.
    void (*on_figures)(void *listener, uint32_t id);
    // A record that was waiting for the nodes' last figures has them all.
    void (*on_settled)(void *listener);
    // A record's report has been made.
    void (*on_report)(void *listener);
} usage_listener_t;

// There can be a few.
void usage_listen(usage_t *usage, const usage_listener_t *functions, void *listener);

// Has the nodes stop measuring for this record, and send their last figures. Only the first call counts.
void record_stop_measuring(record_t *record);
// Whether its work has stopped for now, so that the nodes need no timer for it.
void record_set_resting(record_t *record, bool is_resting);
// A run is over. The step's record, which its runs may share, is measured on.
void record_note_close(record_t *record);
// Until when its report should wait for the last figures; -INFINITY if it need not.
double record_settles_s(const record_t *record);

usage_share_t record_share(record_t *record, uint32_t id);
// The share's figures, for a report of this start and length. Returns NULL if there are none, and else
// `used`.
wire_resources_t *usage_align(const usage_share_t *share, double started_s, double elapsed_s,
                              wire_resources_t *used);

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
void record_add_peak(record_t *record, const report_peak_t *peak);
void record_add_peaks(record_t *record, const report_peaks_t *peaks);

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

// Words the problem of a step in which some nodes have not joined.
const char *usage_describe_absent(uint32_t nodes, uint32_t joined, char text[WIRE_TEXT_BYTES]);

// The report lasts until this returns.
typedef void usage_take_f(void *taker, const report_t *report);

// Adds what the launch and the job's environment say to a report that has its heading, its times and its
// count of these nodes; and calls the function with it.
void usage_complete(const launch_t *launch, report_t report, report_node_t *nodes, usage_take_f *take,
                    void *taker);
void record_report(record_t *record, usage_take_f *take, void *taker);
// At the step's end: prints or saves its report, as the user wants. Returns false if the step has run
// commands and the file is lost. A program's exit status is its own, so its loss does not count.
bool usage_report_step(usage_t *usage, bool has_failed);

#endif
