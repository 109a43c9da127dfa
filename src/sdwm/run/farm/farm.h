// SPDX-License-Identifier: GPL-2.0-or-later
// The dispatcher's state, shared by the files of this folder.
#ifndef DWM_SDWM_RUN_FARM_H
#define DWM_SDWM_RUN_FARM_H

#include "common/clock.h"
#include "sched/sched.h"
#include "sdwm/run/input/backlog.h"
#include "sdwm/run/ledger/ledger.h"
#include "sdwm/run/run.h"
#include "wire/strip.h"

typedef struct slot slot_t;

// How far a node is suspected of failing every command.
typedef enum {
    NODE_SOUND,
    NODE_ON_TRIAL, // it gets one command at a time
    NODE_BENCHED,  // it gets one now and then, until the others show whether the list is at fault
    NODE_ASIDE,    // for good
} standing_t;

typedef struct {
    uint64_t successes, failures;
} tally_t;

typedef struct {
    char *name;
    double speed;
    uint32_t first_worker, workers;
    uint32_t cpus;  // fewer than its workers under a CPU quota, or --overcommit; 0 if unknown
    uint32_t slots; // that its workers fill
    uint64_t settled;
    double busy_s;
    wire_strip_t busy, wasted; // for the report
    bool is_owned, rests;      // the root says that its owner needs it; and it gets no commands
    double rests_since_s;

    // For suspects.c.
    standing_t standing;
    tally_t tally;   // up to its last success
    uint64_t streak; // failures since then
    double longest_failure_s, benched_s, tried_s;
    uint32_t failed_trials;
    slot_t *trial; // where its trial runs, or NULL
} node_t;

typedef struct {
    uint32_t node;
    slot_t *slot; // NULL for a spare, which -j leaves over, and once it is lost
    bool is_lost;
} worker_t;

// A job in a worker's hands. The scheduler counts tickets, and any waiting job will do for a free one.
typedef struct run {
    job_t *job;
    int64_t ticket; // -1 for a retry or a trial, which the scheduler never sees
    STAILQ_ENTRY(run) queued;
} run_t;

// A place in which one command runs at a time. To the scheduler it is a node.
struct slot {
    worker_t *worker;        // NULL if none is left for it
    STAILQ_HEAD(, run) runs; // the first is running
    printed_t printed;       // by that one
    wire_writer_t mail;
    double began_s;  // on the running job
    bool is_surplus; // a command here would only slow those beside it
    bool is_evicted; // its running job has been told to come back
};

typedef struct {
    const options_t *options;
    ledger_t ledger;
    backlog_t backlog;
    history_t past; // for --longest-first

    node_t *nodes;
    worker_t *workers;
    slot_t *slots; // fastest first
    uint32_t node_count, worker_count, slot_count;
    uint32_t filled_slots, busy_slots;
    double power; // the slots' speeds in all

    sched_t *sched;
    int64_t tickets;
    job_list_t returned; // each has a free ticket, as those of the backlog do
    job_list_t retries;
    bool retries_have_news; // so that an idle slot may now suit one
    job_list_t held;        // those of lost workers, which may not have ended yet
    job_list_t killers;     // several workers died in each
    double held_until_s;    // the earliest of theirs
    double died_s;
    double silence_s; // after which the root gives a node up
    int quit_signal;  // the latest that made a worker quit

    tally_t tally;     // of all nodes
    uint32_t suspects; // nodes that are not NODE_SOUND
    uint64_t trials;
    double proven_s; // when the latest command that has succeeded began
    double reviewed_s;

    bool starts_no_more, is_local;
    uint32_t owned_nodes;
    uint32_t evictions;
    double evicted_s;    // when a job first was, or 0
    char set_aside[400]; // for the report
    double step_began_s; // likewise
} farm_t;

// crew.c: the workers, and which fill the slots.
void crew_enrol(farm_t *farm, wire_reader_t *roster);
// `task` counts within the node, and is UINT32_MAX for all of them.
void crew_lose(farm_t *farm, uint32_t node, uint32_t task);
// The worker has ended its command, and will start no more.
void crew_take_leave(farm_t *farm, worker_t *worker);
bool crew_has_workers(const farm_t *farm, const node_t *node);
// Tells the scheduler whether the node's slots take commands, after a change of its rest or its standing.
void crew_open_or_close(farm_t *farm, node_t *node);

// Whether -j leaves a worker over on a node that takes commands; and gives it an empty slot.
bool crew_has_spare(farm_t *farm);
void crew_relieve(farm_t *farm, slot_t *slot);

// rest.c: nodes whose owners need them.
void rest_note(farm_t *farm, uint32_t node, bool is_owned);
// Whether the job may run on a node that does not rest.
bool rest_has_haven_for(const farm_t *farm, const job_t *job);
// Returns when it is next due.
double rest_tend(farm_t *farm);

// deal.c: jobs on their way to the workers.
void deal_add_tickets(farm_t *farm, uint64_t count);
// Tells the scheduler whether the slot wants more.
void deal_ask(farm_t *farm, slot_t *slot);
// Returns when it is next due, if nothing else happens.
double deal_all(farm_t *farm);
void deal_retries_to(farm_t *farm, slot_t *slot);
// Gives an idle slot the waiting job at this share of the list, from 0 to below 1. Returns false if none
// waits.
bool deal_trial(farm_t *farm, slot_t *slot, double share);
void deal_kill(farm_t *farm, slot_t *slot, const job_t *job);
// For the kinds of mail that have no fields.
void deal_tell(farm_t *farm, slot_t *slot, mail_kind_t kind);
bool deal_has_waiting(const farm_t *farm);

// replies.c: jobs on their way back.
void replies_take(farm_t *farm, uint32_t node, uint32_t task, wire_reader_t *mail);
// Takes back all that the slot holds, to be run again after `hold_s`. If its task `died`, the running job may
// be why.
void replies_recall(farm_t *farm, slot_t *slot, double hold_s, bool died);
// For the report: the slot's running job will not reach its end.
void replies_count_waste(farm_t *farm, const slot_t *slot);

// held.c: the jobs of lost workers.
void held_add(farm_t *farm, job_t *job, double hold_s);
// Returns when it is next due.
double held_tend(farm_t *farm);
// For a run that is stopping: delivers what these jobs had printed.
void held_salvage(farm_t *farm);

// verdict.c: what a run's end means for the job.
void verdict_judge(farm_t *farm, job_t *job, node_t *node);
// `node` gets the credit in the report, unless it is NULL.
void verdict_settle(farm_t *farm, job_t *job, node_t *node);
// Whether a job that is to be tried again may go to this node.
bool verdict_allows(const farm_t *farm, const job_t *job, const node_t *node);

// suspects.c: nodes that may be failing every command.
void suspects_note(farm_t *farm, slot_t *slot, const job_t *job);
// Whether the node has workers, and no streak of failures.
bool suspects_is_clear(const farm_t *farm, const node_t *node);
// Returns when it is next due.
double suspects_review(farm_t *farm);

// activity.c: for what share of their time the commands compute.
void activity_note(farm_t *farm, const slot_t *slot, activity_t activity);
// Before dealing: brings the slots' speeds up to date.
void activity_apply(farm_t *farm);
// After it. Returns when it is next due.
double activity_tend(farm_t *farm);

// pace.c: how fast each slot is for these commands.
// Whether that depends on how much they compute.
bool pace_varies(const farm_t *farm);
// Tells the scheduler, if the commands' `computing` share or their number has changed enough to matter.
void pace_review(farm_t *farm, double computing);

static inline bool node_is_open(const node_t *node)
{
    return !node->rests && node->standing == NODE_SOUND;
}

// Puts a command that has run up to now on one of the node's strips.
static inline void farm_count_time(const farm_t *farm, const node_t *node, wire_strip_t *strip, double run_s)
{
    double now_s = clock_now_s() - farm->step_began_s;
    wire_strip_add(strip, now_s - run_s, now_s, 1.0 / node->workers);
}

static inline node_t *slot_node(const farm_t *farm, const slot_t *slot)
{
    return &farm->nodes[slot->worker->node];
}

static inline bool slot_is_open(const farm_t *farm, const slot_t *slot)
{
    return slot->worker && !slot->is_surplus && node_is_open(slot_node(farm, slot));
}

#endif
