// SPDX-License-Identifier: GPL-2.0-or-later
// The packets on one node. They stay with the task that put them until another has none, and the broker then
// takes half of the largest pile.
#ifndef DWM_SERVICES_POOL_PILES_H
#define DWM_SERVICES_POOL_PILES_H

#include "sched/quiet.h"
#include "services/collective/team.h"

enum {
    PILES_STEAL_BYTES = 256 << 10
};

typedef struct {
    team_t *team;
    wire_writer_t spare; // packets in no deque
} piles_t;

// Moves some packets to the list, and returns whether there were any.
bool piles_steal(piles_t *piles, wire_writer_t *list);
// Returns whether a task is left with nothing.
bool piles_feed_tasks(piles_t *piles);
// Wakes those that can go on, and returns the node's state.
sched_state_t piles_wake_tasks(piles_t *piles);
// Asks the tasks to ring when they have packets to spare, or not to.
void piles_show_hunger(piles_t *piles, bool is_hungry);
// Takes over a dead task's. Returns whether it was in a packet, and then gives that.
bool piles_inherit(piles_t *piles, const task_t *task, deque_packet_t *fatal);

#endif
