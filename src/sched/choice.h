// SPDX-License-Identifier: GPL-2.0-or-later
// Chooses the node for one ready command, or has it wait for a faster one. Pure. The planner asks for each
// command in turn, in rounds, and a command that waits holds its place on that node until the round is over.
#ifndef DWM_SCHED_CHOICE_H
#define DWM_SCHED_CHOICE_H

#include "sched/outlook.h"
#include "sched/planner.h"

typedef struct {
    outlook_t outlook; // with no CPUs if it gets no more commands
    bool is_needed;
    double spared_since_s; // it has had room that no command would take
    uint64_t spared_round;
    // These hold for one round.
    uint64_t round;
    outlook_ends_t ends;
    double promised_s; // to commands that wait for it
} choice_node_t;

// Start with the first two set.
typedef struct {
    const planner_user_t *user;
    void *owner;
    choice_node_t **nodes;
    uint32_t *order; // the fastest first
    size_t count, room, order_room;
    bool is_sorted;
    double fastest;     // on the scale of the outlooks, as are these:
    double power, cpus; // of the nodes that take commands. The first is the sum of their paid CPUs' speeds.
    bool is_uneven;     // some differ in speed, or can be crowded
    uint32_t most_paid_cpus;
    double unit; // the speed that counts as 1, or 0 before the first round

    uint64_t round, steps;
    double now_s;
    double horizon_s; // the time for which the nodes are sure to have work
    double wake_s;
    uint32_t cleared; // the node that is being cleared for a large command, or CHOICE_NONE
    double cleared_s; // from now
} choice_t;

typedef struct {
    uint32_t id;
    needs_t needs;
    estimate_t estimate;
    double behind_s; // the length of the longest chain behind it
} choice_command_t;

#define CHOICE_NONE UINT32_MAX       // no node has room for it
#define CHOICE_WAIT (UINT32_MAX - 1) // it does better to wait

void choice_free(choice_t *choice);
// Returns false if memory runs out.
bool choice_set_node(choice_t *choice, uint32_t node, planner_node_t facts);
// Set the horizon after this.
void choice_begin_round(choice_t *choice, double now_s);
// Returns a node, or one of the two values above.
uint32_t choice_make(choice_t *choice, const choice_command_t *command);
// After the node has got a command.
void choice_note_start(choice_t *choice, uint32_t node);
// For the round's first command that has no room: later ones will not delay it on the node that it waits for.
void choice_clear_for(choice_t *choice, const choice_command_t *command);

#endif
