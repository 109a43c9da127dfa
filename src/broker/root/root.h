// SPDX-License-Identifier: GPL-2.0-or-later
// The root broker's state, shared by the files of this folder.
#ifndef DWM_BROKER_ROOT_H
#define DWM_BROKER_ROOT_H

#include "broker/broker.h"
#include "broker/caps.h"
#include "broker/relay.h"
#include "broker/root/tree.h"
#include "common/command.h"
#include "conf/deadline.h"
#include "net/sites.h"
#include "report/report.h"
#include "sched/quiet.h"
#include "sched/sched.h"
#include "wire/call.h"
#include "wire/score.h"

typedef struct root root_t;

// A node, as the root sees it.
typedef struct {
    root_t *root;
    char *name; // NULL before it joins
    char *endpoint;
    uint32_t tasks, first_rank;
    double speed, load, usable;
    uint32_t cpus;               // that its quota pays for, rounded up; 0 if unknown
    uint32_t lost_tasks, leader; // the second is its lowest living rank
    bool entered, parting;
    bool gone; // it has no more part in the program

    uint64_t leases;         // in the current loop
    uint64_t least_items;    // likewise, of all its tasks together
    bool is_idle, is_asked;  // in the current pool: as it last said; and for packets, by the root
    struct evbuffer *staged; // results
    uint64_t owed_bytes;     // of credit

    // In all works.
    uint64_t items;
    double busy_s;
    double cpu_s, run_s, run_squares; // of sdwm run's commands

    uint64_t have_bytes; // of the current broadcast
    uint32_t gauged;     // 1 + the host from which it is measuring the rate, or 0

    wire_owner_t owner;
    bool rests, is_recalled;
    double yielded_s, rested_s; // in the step, and in its works; both up to `counted_s`
    double counted_s, counted_works_s;

    double joined_s, ended_s; // the second is 0 while it has tasks
    double told_s;            // its busy time is known up to here
    struct {
        uint8_t busy_share;
        double refused_s; // spent on items that did not count
        uint32_t refused_tasks;
    } progress; // what its last WIRE_PROGRESS means for the timeline
} member_t;

typedef enum {
    STRIP_BUSY,
    STRIP_WASTED,
    STRIP_YIELDED,
    STRIP_LOST,
    STRIP_KINDS,
} strip_kind_t;

typedef struct {
    bool open, over, is_cancelled;
    wire_call_t call;
    void *values;
    double bound, started_s, stopped_s;
    double recalled_s; // when it first came to wait for resting nodes, or 0
} root_work_t;

typedef struct {
    uint32_t tasks, nodes, gone;
    bool rank_0;
    sched_ranges_t ranks;
    char first[WIRE_TEXT_BYTES]; // such as "rank 3 on n2 was killed"
    sched_range_t *fatal;        // the items that tasks died in, in the current loop
    size_t fatal_count;
} losses_t;

typedef struct {
    link_t *link;
    bool is_tunnelled; // through rank 0's node, instead
    bool is_serving;   // it has the roster, and has not yet sent its WIRE_STOP
    bool is_whole, has_untold_failure;
    int signal;          // that stopped it, or 0
    double first_loss_s; // or 0
    double stopped_s;
    char set_aside[WIRE_TEXT_BYTES];
    char command[WIRE_COMMAND_BYTES];

    // Of all runs in the step that have told of their commands.
    uint64_t runs;
    report_commands_t commands;
    char longest[WIRE_TEXT_BYTES];
} dispatcher_t;

typedef struct {
    uint64_t size;    // 0 between broadcasts
    member_t *source; // NULL for the dispatcher
    uint32_t epoch, breaks;
    uint32_t lacking; // nodes that are not known to have `wanted_bytes`
    uint64_t wanted_bytes;
    bool is_by_tree;
    uint64_t sent_bytes, pulled_bytes; // through the tree
    relay_t *relay;
    struct event *replan;
} root_cast_t;

// Its hosts are the nodes, and then the root if that is the source.
typedef struct {
    net_sites_t *sites;
    net_verdict_t *verdicts;
    uint32_t hosts, round, awaited;
    uint64_t cast_bytes;            // of all broadcasts so far
    double began_s, slowest, usual; // the last two in bytes a second
    struct event *timer;
    bool is_running, is_complete, has_news;
    char own_place[16];
} survey_t;

struct root {
    struct event_base *base;
    const options_t *options;
    member_t *members; // by node id
    tree_t *tree;
    uint32_t joined, join_gap_s;
    struct event *join_deadline;
    double started_s;

    bool open, started; // from the first dwm_init, and from its release, until dwm_finalize
    bool failed;
    char trouble[WIRE_TEXT_BYTES];
    wire_call_t call, last_call;
    uint32_t entered, meshed;
    member_t *next_source; // of the broadcast that is being entered, while the last may still run
    uint32_t leader;       // as the ranks last heard
    bool mesh_wanted;
    wire_wireup_t wireup;
    member_t *gatherer; // the node of rank 0
    uint64_t undelivered_bytes;
    losses_t losses;
    dispatcher_t dispatcher;

    root_work_t work;
    uint64_t works;
    double works_s;
    sched_t *sched;
    struct event *wake;
    sched_quiet_t quiet;
    uint32_t next_donor;
    bool peers_know_places;
    root_cast_t cast;
    survey_t survey;

    uint32_t resting, unrecalled;
    deadline_t deadline;
    struct event *forecast;

    double ready_s; // when the first dwm_init was released, or 0
    wire_strip_t in_works;
    wire_strip_t *strips[STRIP_KINDS]; // each by node id
};

static inline uint32_t root_nodes(const root_t *root)
{
    return root->options->step.nodes;
}

static inline size_t member_id(const member_t *member)
{
    return member - member->root->members;
}

// members.c: who is in the step, and whether the program can still finish.

// These two free `body`.
void member_send(member_t *member, wire_type_t type, wire_writer_t *body);
void root_flood(root_t *root, wire_type_t type, wire_writer_t *body);
void member_send_raw(member_t *member, wire_type_t type, const void *body, size_t size);
// Notes why no program can finish. That is an error as soon as one is open.
void root_trouble(root_t *root, const char *format, ...) __attribute__((format(printf, 2, 3)));

// calls.c: collective calls.
bool root_enter(member_t *member, wire_reader_t *body);
bool root_note_mesh(member_t *member);
bool root_give_endpoint(member_t *member, wire_reader_t *body);
// Releases the call, if all nodes that are left are in it.
void root_release_if_due(root_t *root);

// losses.c: what the program can do without.
bool root_lose_task(member_t *member, wire_reader_t *body);
bool root_retire(member_t *member, wire_reader_t *body);
void root_lose_node(member_t *member, const char *why);
// Raises trouble if earlier losses rule the call out.
void root_check_losses(root_t *root, const wire_call_t *call);

// work.c: what loops and pools share.
void root_work_begin(root_t *root);
// Stops the clock, and tells the nodes to take no more packets.
void root_work_stop(root_t *root);
// Appends the totals.
void root_work_close(root_t *root, wire_writer_t *release);
bool root_work_add_values(root_t *root, wire_reader_t *body);
bool root_work_message(member_t *member, wire_type_t type, wire_reader_t *body);

// results.c
bool root_results_message(member_t *member, wire_type_t type, wire_reader_t *body);
// Delivers the node's staged results, or drops them.
void root_results_settle(member_t *member, bool counts);

// loop.c: leases.
void root_loop_begin(root_t *root);
bool root_loop_progress(member_t *member, wire_reader_t *body);
void root_loop_note_slots(member_t *member);

// pool.c
void root_pool_begin(root_t *root);
void root_pool_note(member_t *member, sched_quiet_node_t news);
bool root_pool_message(member_t *member, wire_type_t type, wire_reader_t *body);

// Where peers cannot reach each other, asks for packets on behalf of idle nodes.
void root_pool_relay(root_t *root);

// cast.c: broadcasts.
void root_cast_begin(root_t *root, member_t *source, uint64_t size);
// `member` is NULL for the dispatcher.
bool root_cast_message(root_t *root, member_t *member, wire_type_t type, wire_reader_t *body);
bool root_cast_guest(void *root, link_t *link, wire_type_t type, wire_reader_t *body);
// Makes a schedule for the nodes that are left, from where the last one got to.
void root_cast_plan(root_t *root);
void root_cast_note_loss(root_t *root);

// survey.c: finds the sites by measuring, where Slurm has no topology.
// Returns whether it has begun to, and so will call root_cast_plan.
bool root_survey_begin(root_t *root);
void root_survey_note(member_t *member, wire_reader_t *body);

// owners.c: shared nodes.
bool root_note_owner(member_t *member, wire_reader_t *body);
// Decides afresh which nodes rest.
void root_review_rests(root_t *root);
// All that is left of the work is held by someone, so packets must not stay stuck on resting nodes.
void root_recall(root_t *root);
// Brings the node's times up to now.
void root_count_yield(member_t *member);

// forecast.c: warns if the loop will end too late.
void root_forecast_loop(root_t *root);

// lodger.c: the life of a root that rank 0 started.
void root_serve_one_program(root_t *root);

// dispatch.c: sdwm run's work.
bool root_dispatch_message(member_t *member, wire_type_t type, wire_reader_t *body);
// These do nothing where there is no dispatcher.
void root_dispatcher_send(root_t *root, wire_type_t type, const void *body, size_t size);
void root_dispatcher_note_rest(const member_t *member);
void root_dispatcher_note_loss(member_t *member, uint32_t task);

// timeline.c: how each node's time is spent.
void root_timeline_begin(root_t *root);
// Takes a share as WIRE_BUSY has it.
void root_timeline_busy(member_t *member, uint8_t share);
// So many of the node's tasks have just spent this time in all on work that does not count.
void root_timeline_waste(member_t *member, double seconds, uint32_t tasks);
// Reads the node's strips from a dispatcher's WIRE_STOP.
void root_timeline_dispatched(member_t *member, wire_reader_t *body);
// Counts the owner's turn and the lost tasks from `counted_s` on.
void root_timeline_count(member_t *member, double now_s);
// Call it before the node is marked as gone.
void root_timeline_lose(member_t *member);
void root_timeline_close_work(root_t *root);
void root_timeline_of(const member_t *member, double elapsed_s, report_timeline_t *timeline);

// report.c
void root_report(root_t *root);
// Returns whether root_report will tell of the step's failure. That of sdwm run waits until then, since it
// may yet turn out to be a signal's doing.
bool root_report_takes_failure(root_t *root);
// A report with only the ids and the name of the job and the step.
report_t root_report_heading(const options_t *options);

#endif
