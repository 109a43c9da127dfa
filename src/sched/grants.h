// SPDX-License-Identifier: GPL-2.0-or-later
// Shares a job's capacity among its runs and its queue. Pure: the caller supplies the time and the news.
//
// A grant is a slot that is booked for one claim, with the right to send commands to it. A run that is alone
// holds all the slots that it may use. Claims that compete get equal numbers, as far as they want them, and
// the fastest that are free. A grant can be revoked without a word from its holder, and its room passes on
// once the commands have left it. So a run that is stopped or blocked keeps no idle slot from the others.
// Where needs differ, whatever has waited long has a node drained for it.
#ifndef DWM_SCHED_GRANTS_H
#define DWM_SCHED_GRANTS_H

#include <sys/queue.h>

#include "sched/capacity.h"

enum {
    GRANTS_MOST_ASKS = 32
};

typedef struct grants grants_t;
// The part of one run, or of the booker.
typedef struct claim claim_t;

typedef struct grant {
    void *owner;   // for the booker
    void *channel; // for whoever sends its commands

    // The rest is only to be read.
    booking_t *booking; // with its node, its worker and its needs
    uint32_t commands;
    bool is_revoked; // it takes no more
    uint32_t number; // among its run's slots
    uint32_t
        ticket; // of the ask that it answers; or else unlike that of any slot of that number that was lost

    claim_t *claim;
    bool is_kept, is_used, has_paused;
    double idle_s; // since when
    TAILQ_ENTRY(grant) idle;
} grant_t;

// A run's slots are numbered node by node. Each node has as many as capacity_places gives for the run's
// needs, and those of a run that needs tasks are in the tasks' order.
typedef struct {
    needs_t needs;       // of each command; with `asks`, the least that any has
    bool asks;           // for one slot for each command, since their needs differ
    uint32_t most_slots; // 0 for all
    void (*on_grant)(void *run, const grant_t *grant); // it is new, or revoked
    void *run;
} claim_terms_t;

// For one command, after which the slot is gone.
typedef struct {
    uint32_t ticket; // above 0
    needs_t needs;
    uint32_t node;  // the one to avoid, or CAPACITY_NO_NODE. If it fits no other, it avoids and shuns none.
    bool is_pinned; // to that node instead
    double floor;   // it avoids slower nodes too
} grants_ask_t;

// Both give NULL if memory runs out. The ledger must last. Only these functions may book in it, or add nodes.
grants_t *grants_create(capacity_t *capacity);
claim_t *grants_join(grants_t *grants, const claim_terms_t *terms);
// Only once all runs have left. Takes NULL too.
void grants_destroy(grants_t *grants);
// Closes it. Slots that still have commands stay booked until those have finished.
void grants_leave(claim_t *claim);
// Whether memory has run out in any other call.
bool grants_have_failed(const grants_t *grants);

// A run's wishes.

// How many slots it could keep busy, unless it asks.
void grants_want(claim_t *claim, uint32_t slots);
// Returns false if it has GRANTS_MOST_ASKS that are not answered, or if the ask is not valid.
bool grants_ask(claim_t *claim, const grants_ask_t *ask);
// Does nothing if the ask has been answered.
void grants_set_floor(claim_t *claim, uint32_t ticket, double floor);
// Also if it has just been answered.
void grants_withdraw(claim_t *claim, uint32_t ticket);
// Whether it is to have none on this node.
void grants_shun(claim_t *claim, uint32_t node, bool shuns);
// It gives up all, and gets no more. It is not told.
void grants_close(claim_t *claim);
// Its slots have numbers below this.
uint32_t grants_numbers(const claim_t *claim);
// Its slot of that number, which may be revoked and still have commands; or NULL.
grant_t *grants_slot(const claim_t *claim, uint32_t number);

// The booker's. It chooses its nodes, and takes what it likes whenever there is room.

// What the first of its commands needs, or NULL if none waits.
void grants_wait(grants_t *grants, const needs_t *needs);
// As capacity_find. With this and the next, slots that their runs do not want give way.
uint32_t grants_find(grants_t *grants, needs_t needs, bool (*avoids)(const void *owner, uint32_t node),
                     const void *owner, double now_s);
// NULL if there is no room.
grant_t *grants_book(grants_t *grants, needs_t needs, uint32_t node, double now_s);
// The slot lasts until this call, unless it is lost.
void grants_unbook(grants_t *grants, grant_t *grant);

// Commands. Any of these calls may free a slot that has none.

// Counts commands that are sent to a slot. Returns false, and counts none, if it is revoked or its node ends
// too soon for them.
bool grants_note_sent(grants_t *grants, grant_t *grant, uint32_t commands, double now_s);
// So many of the slot's commands have ended or come back.
void grants_note_finished(grants_t *grants, grant_t *grant, uint32_t commands, double now_s);
// As capacity_pause and capacity_resume. The slot is revoked, and so are those that are in its way back.
void grants_pause(grants_t *grants, grant_t *grant);
void grants_resume(grants_t *grants, grant_t *grant);

// Nodes.

bool grants_add_node(grants_t *grants, const capacity_node_t *node);
// The slots of a node that is closed are revoked.
void grants_set_open(grants_t *grants, uint32_t node, bool is_open);
// The worker's slot, if it has one, is gone with its commands, and nobody is told. A task is gone for good.
void grants_lose(grants_t *grants, uint32_t node, uint32_t worker);
// The slot that has this worker, or NULL.
grant_t *grants_at(const grants_t *grants, uint32_t node, uint32_t worker);
// Whether one claim has all to itself.
bool grants_are_uncontested(const grants_t *grants);
// Whether a run has commands for more slots than it has.
bool grants_runs_wait(const grants_t *grants);
// Whether a command waits for a slot, and the node is large enough for it.
bool grants_is_wanted(const grants_t *grants, uint32_t node);

// Passes room on. Call it after the calls above, and at the time that it returns, which may be INFINITY. With
// `is_bookers_turn`, it stops and sets that if the booker has the best right to room that is free. Call it
// with NULL once the booker has had its turn.
double grants_review(grants_t *grants, double now_s, bool *is_bookers_turn);

#endif
