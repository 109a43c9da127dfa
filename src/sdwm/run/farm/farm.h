// SPDX-License-Identifier: GPL-2.0-or-later
// The dispatcher's state, shared by the files of this folder.
#ifndef DWM_SDWM_RUN_FARM_H
#define DWM_SDWM_RUN_FARM_H

#include "sched/sched.h"
#include "sdwm/run/input/backlog.h"
#include "sdwm/run/ledger/ledger.h"
#include "sdwm/run/run.h"
#include "wire/strip.h"

typedef struct slot slot_t;

typedef struct {
    char *name;
    double speed;
    uint32_t first_worker, workers;
    uint32_t slots; // that its workers fill
    uint64_t settled;
    double busy_s;
    wire_strip_t busy, wasted; // for the report
    bool is_owned, rests;      // the root says that its owner needs it; and it gets no commands
    double rests_since_s;

    // For verdict.c.
    uint64_t successes, failures;
    uint64_t streak; // quick failures since its last success
    double streak_began_s, failed_s;
    job_list_t doubted; // their failure may be the node's fault
    uint64_t doubted_count;
    uint32_t failed_probes;
    bool is_probed, is_aside;
} node_t;

typedef struct {
    uint32_t node;
    slot_t *slot; // NULL for a spare, which -j leaves over, and once it is lost
    bool is_lost;
} worker_t;

// A job in a worker's hands. The scheduler counts tickets, and any waiting job will do for a free one.
typedef struct run {
    job_t *job;
    int64_t ticket; // -1 for a job that must go to certain nodes, which the scheduler never sees
    STAILQ_ENTRY(run) queued;
} run_t;

// A place in which one command runs at a time. To the scheduler it is a node.
struct slot {
    worker_t *worker;        // NULL if none is left for it
    STAILQ_HEAD(, run) runs; // the first is running
    printed_t printed;       // by that one
    wire_writer_t mail;
    double began_s;  // on the running job
    bool is_evicted; // its running job has been told to come back
};

typedef struct {
    const options_t *options;
    ledger_t ledger;
    backlog_t backlog;
    history_t past; // for --longest-first
    bool is_local;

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
    job_list_t killers;     // several workers died in each
    uint64_t doubted_count;
    double succeeded_s, judged_s, died_s;
    bool starts_no_more;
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
// The node's workers live on, but get no more.
void crew_set_aside(farm_t *farm, node_t *node);

// Whether -j leaves a worker over on a node whose owner does not need it; and gives it an empty slot.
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
void deal_kill(farm_t *farm, slot_t *slot, const job_t *job);
bool deal_has_waiting(const farm_t *farm);

// replies.c: jobs on their way back.
void replies_take(farm_t *farm, uint32_t node, uint32_t task, wire_reader_t *mail);
// Takes back all that the slot holds. If its task `died`, the running job may be why.
void replies_recall(farm_t *farm, slot_t *slot, bool died);
// For the report: the slot's running job will not reach its end.
void replies_count_waste(farm_t *farm, const slot_t *slot);
// Returns when it is next due.
double replies_settle_killers(farm_t *farm);

// verdict.c: what a run's end means, for the job and for the node.
void verdict_judge(farm_t *farm, job_t *job, node_t *node);
// For the job that ran again to test `suspect`, which may be NULL.
void verdict_end_probe(farm_t *farm, node_t *suspect, bool has_failed);
// `node` gets the credit in the report, unless it is NULL.
void verdict_settle(farm_t *farm, job_t *job, node_t *node);
// Decides on the doubted failures that it can. Returns when to look again.
double verdict_review(farm_t *farm);
// For a run that is stopping: settles those that are probably real, and leaves the rest to a resume.
void verdict_conclude(farm_t *farm);
bool verdict_allows(const farm_t *farm, const job_t *job, const node_t *node);
bool verdict_is_paused(const node_t *node);

// Puts a command that has run up to now on one of the node's strips.
static inline void farm_count_time(const farm_t *farm, const node_t *node, wire_strip_t *strip, double run_s)
{
    double now_s = run_now_s() - farm->step_began_s;
    wire_strip_add(strip, now_s - run_s, now_s, 1.0 / node->workers);
}

static inline node_t *slot_node(const farm_t *farm, const slot_t *slot)
{
    return &farm->nodes[slot->worker->node];
}

#endif
