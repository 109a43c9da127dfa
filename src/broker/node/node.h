// SPDX-License-Identifier: GPL-2.0-or-later
// A node broker's state, shared by the files of this folder.
#ifndef DWM_BROKER_NODE_H
#define DWM_BROKER_NODE_H

#include "broker/broker.h"
#include "broker/caps.h"
#include "broker/gate.h"
#include "broker/link.h"
#include "broker/node/uplink.h"
#include "broker/relay.h"
#include "common/clock.h"
#include "sched/quiet.h"
#include "sched/sched.h"
#include "wire/call.h"
#include "wire/score.h"
#include "wire/slot.h"

typedef struct node node_t;

enum {
    MAX_DEALT = 32 // packets of a loop that one task has at a time
};

typedef enum {
    TASK_BUSY,
    TASK_NEEDS_PACKET,
    TASK_NEEDS_ROOM,
} task_state_t;

// A task's part in the current work.
typedef struct {
    task_state_t state;
    double busy_since_s;
    slot_tally_t seen;              // as far as it has been passed on
    uint64_t frames;                // read from its socket
    sched_range_t dealt[MAX_DEALT]; // in the order in which it takes them
    uint32_t dealt_count;
    double items, busy_s; // recent measurements
    bool is_revoked;      // nothing of the packet that it is in will count
    bool abstains;        // it cancelled from such a packet, and so takes no more
} part_t;

typedef struct {
    node_t *node;
    link_t *link; // NULL outside dwm_init ... dwm_finalize, and once it is dead
    slot_t slot;
    uint32_t rank;
    bool entered;
    bool is_late; // the last work has ended without it
    part_t part;
    struct evbuffer *held; // the frames after `part.seen`, if the work is repeatable
} task_t;

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare
#define EACH_TASK(task, node) for (task_t *task = tasks_next(node, NULL); task; task = tasks_next(node, task))
// NOLINTEND(bugprone-macro-parentheses)

typedef struct {
    node_t *node;
    link_t *link;
    char *endpoint;
    uint64_t hungry_for; // the number of the work for which it wants packets
    bool asked;          // it knows that this node wants some
    bool parting;        // it takes no more
    bool owes_farewell;  // it has yet to answer our WIRE_PARTING
} peer_t;

typedef struct {
    char endpoint[WIRE_TEXT_BYTES];
    int listener;
    gate_t *gate;
    bool wanted, broken;
    uint32_t missing;
    uint32_t far;                 // a bit for each peer that is farther than the nearest
    peer_t peers[WIRE_MAX_PEERS]; // by the bit in which the ids differ
} mesh_t;

typedef struct {
    uint64_t leases_seen;
    double expires_s, reported_s;
    double ends_s;                        // when the root expects to run out of items
    sched_ranges_t unstarted, done, back; // the last two are not yet told to the root
    double busy_s;
    bool must_report;
    int64_t told_idle; // -1 if it has not asked since the last lease
} loop_t;

typedef struct {
    wire_writer_t spare; // packets in no slot
    sched_quiet_node_t now, told;
    double hungry_s; // since when a task has had nothing, or 0
    bool root_is_hungry, root_owes_farewell;
} pool_t;

// For the timeline.
typedef struct {
    int tasks; // that are not waiting
    double began_s, counted_s;
    double span_s, task_s; // not yet told to the root
} busy_t;

typedef struct {
    bool open, over;
    uint64_t number;
    wire_call_t call;
    struct event *timer;
    double due_s;
    double bound, told_bound;
    // Not yet told to the root.
    void *values;
    uint64_t packets;
    double busy_s;
    busy_t busy;
} work_t;

typedef struct {
    relay_t *relay;
    task_t *source;            // if it is here
    uint64_t size, told_bytes; // the first is 0 between broadcasts
    double told_s;
    bool is_by_tree;
} cast_t;

// What a shared node does for its owner.
typedef struct {
    struct event *timer;
    wire_owner_t owner; // as the root has heard
    bool is_on;         // its tasks take no packets
    double since_s;
    double patience_s;     // with a stuck packet; INFINITY until the root recalls them
    wire_writer_t release; // of the last work, for late tasks
} rest_t;

struct node {
    struct event_base *base;
    const options_t *options;
    uplink_t *uplink;
    bool leaving, failed, user_knows, retired;
    char trouble[WIRE_TEXT_BYTES], failure[WIRE_TEXT_BYTES];

    task_t *tasks; // by local id
    uint32_t alive;
    uint32_t exited; // of the launcher's tasks, whether they ran a program or not
    bool first_has_exited;
    bool open, started; // from the first task's dwm_init, and from its release, until dwm_finalize
    wire_call_t call;
    uint32_t entered;
    int64_t source_rank; // of the last call, if that was a broadcast; else -1
    bool forwarded;      // the root knows that all have entered

    int64_t credit_bytes;
    uint64_t delivered_bytes;
    link_t *dispatcher;
    mesh_t mesh;
    work_t work;
    loop_t loop;
    pool_t pool;
    rest_t rest;
    cast_t cast;
};

// life.c: the stream to the root, and the lifeline.

// The first frees `body`.
void node_send(node_t *node, wire_type_t type, wire_writer_t *body);
void node_send_raw(node_t *node, wire_type_t type, const void *body, size_t size);
// Tells the root why no program can finish. Only the root knows whether one has yet to.
void node_trouble(node_t *node, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Tells the root that this node has no more part in the program.
void node_retire(node_t *node);

// tasks.c: who may attach, and their deaths.
void tasks_listen(node_t *node);
void tasks_show_life(node_t *node);
// The attached task after this one, or the first; NULL after the last.
task_t *tasks_next(node_t *node, task_t *task);
// Slurm has seen a task exit.
void tasks_note_exit(node_t *node, uint32_t rank);
void tasks_detach(node_t *node);

// calls.c: collective calls.
bool calls_enter(task_t *task, wire_reader_t *body);
// Passes the call to the root, if all living tasks are in it.
void calls_forward(node_t *node);
bool calls_release(node_t *node, wire_reader_t *body);

// mesh.c: the node's gate, and the links to its peers, which carry a pool's packets.
void mesh_listen(node_t *node);
void mesh_build(node_t *node);
bool mesh_take_endpoint(node_t *node, wire_reader_t *body, bool from_root);
void mesh_open_gate(node_t *node);

// cast.c: broadcasts.
void cast_init(node_t *node);
bool cast_from_root(node_t *node, wire_type_t type, wire_reader_t *body);
void cast_from_task(task_t *task, const wire_reader_t *packet);
// A task has taken what was queued for it, or has died.
void cast_regulate(node_t *node);
void cast_end(node_t *node);

// work.c: what loops and pools share.
void work_begin(node_t *node);
// Looks at a task's slot, or with NULL at what else has changed, and acts.
void work_tend(node_t *node, task_t *task);
void work_tend_after(node_t *node, double delay_s);
bool work_wait(task_t *task, wire_reader_t *body);
void work_wake(task_t *task);
// Never blocks. After a failure the work is tended again soon.
bool work_lock(task_t *task);
void work_unlock(task_t *task);
// Needs the lock. Moves the task's committed values to the node's.
void work_take_values(task_t *task);
void work_stop(node_t *node);
// Tells the root all that it has not heard. Every task must be dead or in its `end`.
void work_account(node_t *node);
// Takes over what a dead task had.
void work_inherit(task_t *task, sched_range_t *in_hand);
void work_close(node_t *node);

// busy.c: the node's timeline.
void busy_begin(node_t *node);
// Sends WIRE_BUSY, if a loop or pool is open.
void busy_tell(node_t *node);
// So many more tasks have work from now on.
void busy_change(node_t *node, int tasks);
// The packet that the task is in will not count.
void busy_waste(const task_t *task);

static inline void busy_count(node_t *node)
{
    busy_t *busy = &node->work.busy;
    double passed_s = node->work.over ? 0 : clock_now_s() - busy->counted_s;
    busy->counted_s += passed_s;
    busy->span_s += passed_s;
    busy->task_s += passed_s * busy->tasks;
}

// As WIRE_BUSY has it.
static inline uint8_t busy_take_share(node_t *node)
{
    busy_t *busy = &node->work.busy;
    busy_count(node);
    double share = busy->task_s > 0 ? busy->task_s / busy->span_s / node->options->tasks : 0;
    busy->span_s = busy->task_s = 0;
    return share < 1 ? share * UINT8_MAX + 0.5 : UINT8_MAX;
}

// results.c: results and bounds, which count only with their packet.
bool results_take(task_t *task, wire_type_t type, wire_reader_t *body);
// Passes on the task's held frames up to this one, and returns whether there were any.
bool results_release(task_t *task, uint64_t frames);
// Forgets those of a revoked packet.
void results_drop(task_t *task);
void results_lower_bound(node_t *node, double bound);
void results_tell_bound(node_t *node);
void results_deliver(node_t *node, const wire_reader_t *body);
void results_confirm(node_t *node);
void results_add_credit(node_t *node, int64_t bytes);

// mail.c: dispatched work.
bool mail_from_task(task_t *task, wire_type_t type, wire_reader_t *body);
bool mail_from_root(node_t *node, wire_type_t type, wire_reader_t *body);

// loop.c: leases, and what has been done of them.
void loop_begin(node_t *node);
bool loop_lease(node_t *node, wire_reader_t *body);
void loop_tend(node_t *node, task_t *task);
void loop_tick(node_t *node);
// The root refuses a whole report if one item in it has lost a race, and a cancelled loop runs nothing again.
void loop_report_apart(task_t *task);
void loop_account(node_t *node);
void loop_inherit(task_t *task, sched_range_t *in_hand);

// Needs the lock. Hands back the packet that the task is in, and returns whether there was one.
bool loop_revoke(task_t *task);
// Harvests, and moves the packets that the task has not started to `into`, unless that is NULL.
void loop_collect(task_t *task, sched_ranges_t *into);
// What it costs to pass on the reductions, as each report of repeatable work does.
double loop_values_s(const node_t *node);

// deal.c: which task gets how many of a loop's items.
// Returns whether the node needs more.
bool deal_to_all(node_t *node);

static inline bool task_is_idle(const task_t *task)
{
    return task->part.state == TASK_NEEDS_PACKET && task->slot.shared->count == 0;
}

static inline uint32_t tasks_count_idle(node_t *node)
{
    uint32_t idle = 0;
    EACH_TASK (task, node)
        idle += task_is_idle(task);
    return idle;
}

// rest.c: the owner's turn, and tasks that it leaves stuck.
void rest_watch_owner(node_t *node);
bool rest_message(node_t *node, wire_type_t type, wire_reader_t *body);
// Whether the work can end without the task.
bool rest_excuses(const task_t *task);

// pool.c: moves packets between tasks and peers.
void pool_begin(node_t *node);
void pool_tend(node_t *node, task_t *task);
void pool_account(task_t *task);
void pool_inherit(task_t *task);
// `peer` is NULL for the root.
bool pool_message(node_t *node, peer_t *peer, wire_type_t type, wire_reader_t *body);
// With no task left: hands all on, and then retires.
void pool_part(node_t *node);

#endif
