// SPDX-License-Identifier: GPL-2.0-or-later
// A team as its node's broker has it, for the files of this folder. Each calls only those before it: busy.c,
// results.c, work.c, calls.c, rest.c, service.c.
#ifndef DWM_SERVICES_COLLECTIVE_NODE_STATE_H
#define DWM_SERVICES_COLLECTIVE_NODE_STATE_H

#include "overlay/buffer.h"
#include "services/collective/messages.h"
#include "services/collective/team.h"

typedef struct {
    task_t shown; // first, so that it leads back here
    deque_t deque;
    link_t *link;  // NULL outside dwm_init ... dwm_finalize, and once it is dead
    bool is_late;  // the last work has ended without it
    bool abstains; // it cancelled from a revoked packet, and so takes no more
    double busy_since_s;
    uint64_t passed_frames;
    struct evbuffer *held; // the frames after those, if the work is repeatable
} player_t;

struct team {
    node_t *node;
    lookout_t *lookout;
    struct {
        const team_kind_t *functions;
        void *owner;
    } kinds[WIRE_CALL_COUNT];

    player_t *players; // by local id
    uint32_t count;
    bool is_open, is_started; // from the first task's dwm_init, and from its release, until dwm_finalize
    bool has_failed, user_knows, is_retired, has_told_trouble;
    char failure[WIRE_TEXT_BYTES];

    struct {
        wire_call_t next;
        uint32_t entered;
        bool is_forwarded; // the root knows that all have entered
        parcel_t *release; // of the last work, for late tasks
    } calls;

    struct {
        team_work_t shown;
        watch_t *timer;
        double due_s;
        // Not yet told to the root.
        void *values;
        double busy_s;
    } work;

    struct {
        double bound, told_bound;
        int64_t credit_bytes;
        uint64_t delivered_bytes;
    } results;

    struct {
        int tasks; // that are not waiting
        double began_s, counted_s;
        double span_s, task_s; // not yet told to the root
    } busy;

    struct {
        double since_s;
        double patience_s; // with a stuck packet; INFINITY until the root recalls them
    } rest;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare
#define EACH_PLAYER(player, team)                                                                            \
    for (player_t *player = (team)->players; player < (team)->players + (team)->count; player++)             \
        if (player->link)
// NOLINTEND(bugprone-macro-parentheses)

static inline player_t *player_of(const team_t *team, const task_t *task)
{
    return &team->players[task->id];
}

// busy.c: what the root needs for the node's timeline.
void busy_begin(team_t *team);
void busy_count(team_t *team);
void busy_tell(team_t *team);
// So many more tasks have work from now on.
void busy_change(team_t *team, int tasks);
// The packet that the task is in will not count.
void busy_waste(team_t *team, const player_t *player);

// results.c: results and bounds, which count only with their packet.
void results_begin(team_t *team);
// Forgets those of a revoked packet.
void results_drop(player_t *player);
void results_add_credit(team_t *team, int64_t bytes);
// Tells the root what rank 0 has taken.
void results_confirm(team_t *team);
extern const route_t RESULTS_FROM_ROOT[], RESULTS_FROM_TASKS[];

// work.c: the course of a loop or pool.
void work_begin(team_t *team, const wire_call_t *call);
void work_tend(team_t *team, const player_t *player);
void work_report_apart(team_t *team, const player_t *player);
bool work_wait(team_t *team, player_t *player, wait_reason_t reason);
void work_stop(team_t *team);
// Tells the root all that it has not heard. Every task must be dead or in its `end`.
void work_account(team_t *team);
sched_range_t work_inherit(team_t *team, player_t *player);
void work_close(team_t *team);

// calls.c
bool calls_enter(team_t *team, player_t *player, const wire_call_t *call);
// Passes the call to the root, if all living tasks are in it.
void calls_forward(team_t *team);
bool calls_release(team_t *team, const program_release_t *release);

// rest.c: the owner's turn, and tasks that it leaves stuck.
void rest_begin(team_t *team);
extern const route_t REST_FROM_ROOT[];

#endif
