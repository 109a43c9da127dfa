// SPDX-License-Identifier: GPL-2.0-or-later
// A node's half of the collective service, as the services for loops and pools see it. The team is the node's
// tasks in a program.
#ifndef DWM_SERVICES_COLLECTIVE_TEAM_H
#define DWM_SERVICES_COLLECTIVE_TEAM_H

#include "sched/ranges.h"
#include "services/owners/owners.h"
#include "wire/call.h"
#include "wire/deque.h"

typedef struct team team_t;

typedef enum {
    TASK_BUSY,
    TASK_NEEDS_PACKET,
    TASK_NEEDS_ROOM,
} task_state_t;

typedef struct {
    uint32_t id, rank; // the first counts within the node
    deque_t *deque;
    task_state_t state;
    bool is_entered; // it is in a collective call
    bool is_revoked; // nothing of the packet that it is in will count
    uint64_t frames; // of results and bounds, that have been read from its socket in this work
} task_t;

typedef struct {
    bool is_open, is_over;
    uint64_t number; // counts the works
    wire_call_t call;
    uint32_t alive; // tasks
    bool rests;     // they take no packets
    uint32_t rest_changes;
} team_work_t;

// What a service does for its kind of work. Only `tick`, `report_apart` and `part` are optional.
typedef struct {
    // The tasks are asleep, and their deques empty.
    void (*begin)(void *owner);
    // Looks at a task's deque, or with NULL at what else has changed, and acts.
    void (*tend)(void *owner, const task_t *task);
    // In place of `tend`, after team_tend_after.
    void (*tick)(void *owner);
    // Tells the root of all that the task has committed, apart from what it will.
    void (*report_apart)(void *owner, const task_t *task);
    // Has the lock. Takes away the packet that the task is in, and returns whether there was one.
    bool (*revoke)(void *owner, const task_t *task);
    // Takes over what a dead task had. Returns the items that it was in.
    sched_range_t (*inherit)(void *owner, const task_t *task);
    // No task is left. Hands all on, and then calls team_retire.
    void (*part)(void *owner);
    // Every task is dead or at the work's end. Returns the packets that the root has not heard of.
    uint64_t (*account)(void *owner);
} team_kind_t;

team_t *team_create(node_t *node, lookout_t *lookout);
void team_add_kind(team_t *team, wire_call_kind_t kind, const team_kind_t *functions, void *owner);

const team_work_t *team_work(const team_t *team);
// False once the program has failed, or the node has retired.
bool team_is_active(const team_t *team);
// The living task after this one, or the first; NULL after the last.
const task_t *team_next(const team_t *team, const task_t *task);

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare
#define EACH_TASK(task, team)                                                                                \
    for (const task_t *task = team_next(team, NULL); task; task = team_next(team, task))
// NOLINTEND(bugprone-macro-parentheses)

// Tells the root why no program can finish. Only the root knows whether one has yet to.
void team_trouble(team_t *team, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Tells the root that this node has no more part in the program.
void team_retire(team_t *team);

// Never puts off a look that is due sooner.
void team_tend_after(team_t *team, double delay_s);
// Never blocks. After a failure the work is tended again soon.
bool team_lock(team_t *team, const task_t *task);
void team_wake(team_t *team, const task_t *task);

// Needs the lock. Moves the task's committed values to the node's.
void team_take_values(team_t *team, const task_t *task);
// The node's values. Once they are sent, reset them.
bytes_t team_values(const team_t *team);
void team_reset_values(team_t *team);

// A repeatable packet's results and bounds wait until it is committed.
bool team_holds_results(const team_t *team, const task_t *task);
// Passes on the task's frames up to this one, and returns whether there were any.
bool team_release_results(team_t *team, const task_t *task, uint64_t frames);
void team_tell_bound(team_t *team);

// The share of their time, of 255, in which the tasks had work since this was last taken.
uint8_t team_take_busy_share(team_t *team);

static inline bool task_is_idle(const task_t *task)
{
    return task->state == TASK_NEEDS_PACKET && task->deque->shared->count == 0;
}

#endif
