// SPDX-License-Identifier: GPL-2.0-or-later
// A record's fields, for the files of this service.
#ifndef DWM_SERVICES_USAGE_RECORD_H
#define DWM_SERVICES_USAGE_RECORD_H

#include <sys/queue.h>

#include "services/usage/usage.h"
#include "wire/strip.h"

typedef enum {
    STRIP_BUSY,
    STRIP_WASTED,
    STRIP_YIELDED,
    STRIP_LOST,
    STRIP_KINDS,
} strip_kind_t;

typedef struct {
    uint64_t items;
    double busy_s;
    double cpu_s, run_s, run_squares; // of commands

    bool is_shared, yields;
    uint32_t lost_tasks;
    double yielded_s, rested_s; // in all, and during works; both up to `counted_s`
    double counted_s, counted_works_s;
    double told_s;  // its busy time is known up to here
    double ended_s; // 0 while it has tasks

    parcel_t *figures; // its latest usage_figures, or NULL
    double began_s;    // when it began to measure
    bool is_awaited;   // for its last figures
} record_node_t;

// For how long the job has a node.
typedef struct {
    node_facts_t lent;   // without a name for one of the step's
    double from_s, to_s; // the second is 0 while it has
} tenure_t;

struct record {
    root_t *root;
    usage_t *usage;
    uint32_t run; // counts the runs that have records of their own, from 1
    double started_s, ready_s;
    double ended_s; // 0 while its time runs
    record_node_t *nodes;
    uint32_t node_count;
    tenure_t *const *tenures; // the service's, by node
    bool is_measured;         // the nodes are measuring for it
    uint32_t awaited;
    double awaited_until_s;
    // Each kind has its own block, so the pages of those that never occur are never touched.
    wire_strip_t *strips[STRIP_KINDS];

    uint64_t works;
    bool is_in_work, is_stopped;
    double work_began_s, work_stopped_s, works_s;
    wire_strip_t in_works;

    bool has_failed; // by srun's exit status
    bool has_commands;
    report_commands_t commands;
    char *longest;
    report_peaks_t peaks;
    char *problem, *recovered, *wireup, *command;
    bool tells_problem, lacks_counts, hides_losses;
    LIST_ENTRY(record) entry;
};

record_t *record_create(root_t *root, double started_s);
void record_destroy(record_t *record);
void record_add_node(record_t *record);
const node_facts_t *record_facts(const record_t *record, uint32_t id);
// The share of the record's time for which the job did not have the node.
double record_absence(const record_t *record, uint32_t id);
void record_set_owner(record_t *record, uint32_t id, wire_owner_t owner);
void record_note_end(record_t *record, uint32_t id);
// Brings the node's times up to now.
void record_count(record_t *record, uint32_t id);
void record_make_timeline(const record_t *record, uint32_t id, double elapsed_s, report_timeline_t *timeline);

// As record_report, but no listener hears of it.
void record_make_report(record_t *record, usage_take_f *take, void *taker);

#endif
