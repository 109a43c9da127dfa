// SPDX-License-Identifier: GPL-2.0-or-later
// Decides which of the queue's commands starts next, and where. Pure: the caller has the commands' texts, the
// ledger of what is booked, and the time. docs/design/dealing.md explains the rules.
#ifndef DWM_SCHED_PLANNER_H
#define DWM_SCHED_PLANNER_H

#include "sched/needs.h"

typedef struct planner planner_t;

// Returns whether to go on to the next node.
typedef bool planner_visit_f(const void *visitor, uint32_t node);

// Only `give_up` may call the planner.
typedef struct {
    // Visits the nodes that have room now, the fastest first.
    void (*visit_room)(void *owner, needs_t needs, planner_visit_f *visit, const void *visitor);
    // Whether the command could run on the node, if that had nothing else.
    bool (*suits)(void *owner, uint32_t id, uint32_t node);
    // Returns false if it has not, and the command stays ready.
    bool (*start)(void *owner, uint32_t id, uint32_t node);
    // No node has room for it. If none ever will, this ends it with planner_note_end, and returns true.
    bool (*give_up)(void *owner, uint32_t id);
    // It has ended without running, since `cause` has not succeeded.
    void (*on_skip)(void *owner, uint32_t id, uint32_t cause);
    // Find out whether this running command computes, for planner_note_seen.
    void (*look)(void *owner, uint32_t id);
} planner_user_t;

typedef struct {
    double speed;        // of one CPU, above 0
    uint32_t cpus;       // 0 if it gets no more commands
    uint32_t quota_cpus; // rounded up; 0 if unknown
    bool is_needed;      // by its owner. It then gets only commands that suit no other.
} planner_node_t;

typedef struct {
    needs_t needs; // with 1 CPU or more
    const char *text;
    size_t text_size;
    bool is_awaited;    // a program waits for it, such as make, and may have more behind it
    bool is_open_ended; // it serves a program for as long as that likes, so its time cannot be estimated
    const uint32_t *after;
    size_t after_count;
} planner_command_t;

// NULL if memory runs out.
planner_t *planner_create(const planner_user_t *user, void *owner);
void planner_destroy(planner_t *planner);
// Whether memory has run out, after which only planner_destroy may be called.
bool planner_has_failed(const planner_t *planner);

// Adds the next node, or changes one.
void planner_set_node(planner_t *planner, uint32_t node, planner_node_t facts);
// Its id is the next, from 1. It may be skipped at once.
void planner_add(planner_t *planner, const planner_command_t *command, double now_s);

// For a command in any state. `run_s` is NAN if it says nothing of the command's length.
void planner_note_end(planner_t *planner, uint32_t id, bool has_succeeded, double run_s, double now_s);
// A running command is to start anew.
void planner_note_returned(planner_t *planner, uint32_t id, double now_s);
// Whether a running command waits for others, and has given up its CPUs.
void planner_note_paused(planner_t *planner, uint32_t id, bool is_paused, double now_s);
// Puts a ready command before all others. Returns false if it has done so before.
bool planner_hasten(planner_t *planner, uint32_t id);
void planner_note_seen(planner_t *planner, uint32_t id, bool computes, double now_s);

typedef struct {
    double wake_s;     // when to deal again even without news; may be INFINITY
    uint32_t roomless; // the oldest of the commands that have found no room, or 0
} planner_outcome_t;

// Starts what should start. Call it after the calls above, once for any number of them.
planner_outcome_t planner_deal(planner_t *planner, double now_s);

// Searches this command and the nearest thousands of those that depend on it. Returns 0 if none is wanted.
uint32_t planner_find_follower(const planner_t *planner, uint32_t id,
                               bool (*is_wanted)(const void *owner, uint32_t id), const void *owner);

bool planner_is_ready(const planner_t *planner, uint32_t id);
uint64_t planner_ready_count(const planner_t *planner);
// Until all have ended, by the estimates; NAN if no command has been timed yet, or one is far past its own.
double planner_left_s(const planner_t *planner, double now_s);
// All the steps that it has taken so far, which tests hold to a bound.
uint64_t planner_steps(const planner_t *planner);

#endif
