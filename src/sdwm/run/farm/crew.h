// SPDX-License-Identifier: GPL-2.0-or-later
// A run's view of the nodes and their slots: which slots it has been granted, and which commands each holds.
// Anyone may read it, and only these functions change it. Hosts and slots move when a node is added.
#ifndef DWM_SDWM_RUN_FARM_CREW_H
#define DWM_SDWM_RUN_FARM_CREW_H

#include "sched/dealer.h"
#include "sched/slots.h"
#include "sdwm/run/farm/fit.h"
#include "wire/strip.h"

// Why a node gets no commands in the usual way. With any but the first, its slots go back to the root.
typedef enum {
    BARRED_FOR_TRIAL = 1,
    BARRED_BY_FAILURES = 2,
    BARRED_BY_OWNER = 4,
    BARRED_BY_SHRINKING = 8,
} barrier_t;

typedef struct {
    char *name;
    double speed;
    uint32_t tasks;          // the run's slots
    uint32_t alive, granted; // the first is 0 while it is closed
    uint32_t lost;
    uint32_t cpus;         // for how many of its slots a CPU quota or --overcommit leaves CPUs; 0 if unknown
    bool is_bound_by_cpus; // in its number of slots, and not by memory or GPUs
    bool is_lent, is_closed;
    unsigned barriers;
    bool is_failing; // its last command has failed
    double busy_s;
    wire_strip_t busy, wasted; // for the report
} host_t;

// A command in a worker's hands.
typedef struct attempt {
    job_t *job;
    STAILQ_ENTRY(attempt) queued;
} attempt_t;

typedef struct {
    host_t *host;
    STAILQ_HEAD(, attempt) attempts; // the first is running
    double began_s;                  // on that one
    printed_t printed;               // by that one
    uint32_t job_slot;               // what {%} stands for, while it has any
    uint32_t ticket, void_ticket;    // of its grant, and of the last that was lost
    bool is_granted, is_lost;
    bool is_surplus;      // a command here would only slow those beside it
    bool is_evicted;      // its running command has been told to come back
    bool bars_copies;     // of its running command, since one has gone wrong
    wire_writer_t orders; // not yet sent
    uint32_t ordered;     // commands among them
} slot_t;

typedef struct {
    void (*send)(message_t message);
    bool queues_ahead, copies;    // at all
    double delay_s, next_start_s; // between starts; and from when the next may be
    double timeout_s;             // of the run
    bool asks;                    // for each command's slot, so that none counts as granted
    uint32_t most_jobs;           // by -j; 0 for all
    const char *name;             // unless it is NULL, it replaces those of the nodes
    needs_t needs;                // of a slot
    fit_t fit;
    slots_t layout;
    host_t *hosts;
    slot_t *slots; // fastest first
    uint32_t host_count, slot_count;
    uint32_t most_busy, busy, granted, alive;
    uint64_t attempts;
    uint64_t *idle;           // the set of granted slots that hold no command
    uint32_t *free_job_slots; // a stack of `most_busy - busy`
    double power;             // the granted slots' speeds in all
    double began_s;           // from which the strips count
    dealer_t *dealer;
    bool has_news; // so that an idle slot may now suit a retry
} crew_t;

// Both return false if the message is malformed. The fields up to the name must be set.
bool crew_enrol(crew_t *crew, const run_roster_t *roster);
bool crew_add_host(crew_t *crew, const run_node_t *node);

// The slot that has this number in messages, or NULL.
static inline slot_t *crew_find_slot(const crew_t *crew, uint32_t number)
{
    return number < crew->slot_count ? &crew->slots[crew->layout.numbers[number]] : NULL;
}

static inline slot_t *crew_slot(const crew_t *crew, const host_t *host, uint32_t task)
{
    return &crew->slots[slots_number(&crew->layout, host - crew->hosts, task)];
}

static inline job_t *slot_running(const slot_t *slot)
{
    return STAILQ_EMPTY(&slot->attempts) ? NULL : STAILQ_FIRST(&slot->attempts)->job;
}

static inline bool slot_is_open(const slot_t *slot)
{
    return slot->is_granted && !slot->is_surplus && !slot->host->barriers;
}

// Whether --delay holds the next command back.
bool crew_is_pausing(const crew_t *crew);
// Whether the slot could be given a command now, barriers aside.
bool crew_has_room(const crew_t *crew, const slot_t *slot);

void crew_set_granted(crew_t *crew, slot_t *slot, bool is_granted);
void crew_set_ticket(slot_t *slot, uint32_t ticket);
void crew_set_closed(crew_t *crew, host_t *host, bool is_closed);
// It keeps its attempts.
void crew_lose(crew_t *crew, slot_t *slot);
// Likewise, but it may be granted again.
void crew_lose_grant(crew_t *crew, slot_t *slot, uint32_t ticket);
void crew_set_surplus(crew_t *crew, slot_t *slot, bool is_surplus);
// Replaces those of the node's barriers that are in `which`.
void crew_bar(crew_t *crew, host_t *host, unsigned which, unsigned barriers);
void crew_set_failing(host_t *host, bool is_failing);
// Tells the dealer if the slot wants more.
void crew_ask(crew_t *crew, slot_t *slot);

// The order waits for crew_flush.
void crew_give(crew_t *crew, slot_t *slot, job_t *job, double keep_s);
void crew_flush(crew_t *crew, slot_t *slot);
// Any other order goes at once.
void crew_order(crew_t *crew, slot_t *slot, message_t order);
void crew_evict(crew_t *crew, slot_t *slot);

// The attempt is over. `run_s` is NAN unless it has run to its end.
job_t *crew_take_back(crew_t *crew, slot_t *slot, attempt_t *attempt, double run_s);
// After the job has been settled, or has lost an attempt: tells the dealer which of the others may be copied.
void crew_review_copies(crew_t *crew, const job_t *job);
// No more are made of the job, until all that run now are over.
void crew_bar_copies(crew_t *crew, const job_t *job);
// What the slot's running command has printed becomes the caller's.
printed_t crew_take_printed(slot_t *slot);
// For the report: a command has run on the node for so long, up to now; and that time will not count.
void crew_count_busy(crew_t *crew, host_t *host, const job_t *job, double run_s, bool has_ended);
void crew_count_waste(crew_t *crew, host_t *host, const job_t *job, double run_s);

#endif
