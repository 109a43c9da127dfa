// SPDX-License-Identifier: GPL-2.0-or-later
// Each node has an executor, which owns the job's CPUs, memory and GPUs there and starts commands on them.
// The root's half has the list of nodes and the one ledger of what is booked, and alone decides between its
// users.
//
// A slot is a booking on a node, with a worker that runs commands in it, one at a time. A user either books
// slots itself, as the queue does, or claims a number of them and is granted those, as a run is.
//
// A user's functions are called from the event loop, and never from inside one of its own calls. Only a
// claim's `on_grant` is.
#ifndef DWM_SERVICES_EXECUTORS_EXECUTORS_H
#define DWM_SERVICES_EXECUTORS_EXECUTORS_H

#include "sched/grants.h"
#include "services/workers/workers.h"
#include "wire/orders.h"
#include "wire/origin.h"

#define EXECUTORS_NO_NODE CAPACITY_NO_NODE

typedef struct executors executors_t;

executors_t *executors_create(root_t *root, workers_t *workers, owners_t *owners);

// As workers_take and workers_release, in whose place they are called. Nodes, slots and channels are for the
// time between the two. A use that begins alone has the nodes' speeds of that moment.
bool executors_take(executors_t *executors);
void executors_release(executors_t *executors, bool has_failed);

// Nodes. The step's come first, with their ids, and then the lent ones. No id is used twice.

typedef enum {
    EXECUTOR_OPEN,
    EXECUTOR_DRAINING, // it gets no more commands
    EXECUTOR_REMOVED,  // given back, which is no loss
    EXECUTOR_LOST,
} executor_state_t;

typedef struct {
    const char *name;
    executor_state_t state;
    bool is_lent;
    bool is_needed;        // by its owner
    capacity_node_t has;   // with its speed and its end. If any speed of the step is unknown, all are 1.
    double measured_speed; // of a lent node; NAN if unknown
    uint32_t quota_cpus;   // rounded up; 0 if unknown
    uint32_t tasks_alive;
    uint64_t commands;   // that its workers have now
    double idle_since_s; // if that is none
    uint32_t leftovers;  // 0 unless commands have left processes there that still run
} executor_t;

uint32_t executors_count(const executors_t *executors);
// It lasts until a node is added.
const executor_t *executors_node(const executors_t *executors, uint32_t id);
bool executors_have_task(const executors_t *executors, uint32_t id, uint32_t task);
// How many are open.
uint32_t executors_open_count(const executors_t *executors);

typedef struct {
    uint32_t node, worker;
    bool is_of_node;  // all its workers are lost, and `worker` means nothing
    int signal;       // that made the worker quit, or 0
    const char *text; // such as "rank 3 on n2 died"
} executors_loss_t;

// All of it is optional.
typedef struct {
    // After the `on_lost` of each channel that had commands there.
    void (*on_loss)(void *listener, const executors_loss_t *loss);
    // A node has been added, or its state has changed, or its owner's need.
    void (*on_node)(void *listener, uint32_t id);
    // The last command has left a node.
    void (*on_idle)(void *listener, uint32_t id);
    // The answer of executors_runs_wait has changed.
    void (*on_review)(void *listener);
} executors_listener_t;

// There can be a few.
void executors_listen(executors_t *executors, const executors_listener_t *functions, void *listener);

// Whether a command can ever start.

// Returns NULL if an open node is large enough. Otherwise the reason is in `text`, such as "it needs 8 CPUs,
// and the job has at most 4 on one node".
const char *executors_misfit(const executors_t *executors, needs_t needs, char text[WIRE_TEXT_BYTES]);
// Likewise if it would end before the job's time limit, and before that of a node that is large enough. The
// first call asks Slurm for the limit. Until the answer has come, there is no reason and no room for a
// command with a time; then `on_room` is called.
const char *executors_lateness(executors_t *executors, needs_t needs, char text[WIRE_TEXT_BYTES]);

// Channels. A channel is what wire/orders.h calls a run: commands that share a caller and a credit.

typedef struct channel channel_t;

typedef struct {
    // The slot's count of commands is already down by those that have finished. It is NULL for one that is
    // not booked any more, and for a run's, whose number is in the replies.
    void (*on_replies)(void *owner, grant_t *slot, const run_replies_t *replies);
    // The slot had commands of this channel, and is gone with them when this returns.
    void (*on_lost)(void *owner, grant_t *slot, const executors_loss_t *loss);
    // These are optional. The second is for the user's eyes.
    void (*on_leftovers)(void *owner, bool are_running);
    void (*on_silence)(void *owner, const char *text);
} channel_user_t;

// It gives the setup its number, which channel_id tells. It costs nothing for nodes that the channel does not
// use.
channel_t *channel_open(executors_t *executors, run_setup_t setup, const channel_user_t *functions,
                        void *owner);
uint32_t channel_id(const channel_t *channel);
// Sends orders to a slot, among which are so many commands. A slot has those of one channel at a time.
// Returns false, and sends nothing, if there are commands and the slot is revoked.
bool channel_order(channel_t *channel, grant_t *slot, uint32_t commands, bytes_t orders);
// While it is held, the nodes get no more credit for its output, and its commands soon block.
void channel_hold(channel_t *channel, bool is_held);
// Those that have not had their last reply.
uint64_t channel_commands(const channel_t *channel);
// Has the nodes end its commands, whose replies still come. No more can be sent.
void channel_stop(channel_t *channel);
// Also stops it. Its functions are not called again. It may be called from them.
void channel_close(channel_t *channel);

// Booking for oneself. There is one such user.

// `on_room` is called when it is the user's turn and what it waits for may fit, or may have become hopeless.
// It may book at any other time too.
void executors_set_booker(executors_t *executors, void (*on_room)(void *booker), void *booker);
// Says what the first of its waiting commands needs, or NULL if none waits for room. Runs then give up slots
// that they do not use, and those beyond an equal share. If the same needs stay first for long, and none such
// is booked, a node is drained for them. To say the same again changes nothing.
void executors_wait(executors_t *executors, const needs_t *needs);
// The fastest node with room, or EXECUTORS_NO_NODE. Nodes that their owners need come last. `avoids` may be
// NULL; it is asked only about nodes with room, the fastest first.
uint32_t executors_find(executors_t *executors, needs_t needs,
                        bool (*avoids)(const void *owner, uint32_t node), const void *owner);
// NULL if the node has no room. The slot's `owner` is the user's to set, and sched/grants.h has its other
// fields.
grant_t *executors_book(executors_t *executors, needs_t needs, uint32_t node);
// The user is done with it; its room is free once it has no commands. A slot may take one command after
// another, but must be given up as soon as it is idle, and gets no more once `is_revoked`.
void executors_unbook(executors_t *executors, grant_t *slot);
// Whether what the user waits for has no room although no command runs: all are paused, and keep memory or
// GPUs that it needs. Only a refusal ends that.
bool executors_are_stuck(executors_t *executors);

// Whether a run has commands for more slots than it has.
bool executors_runs_wait(const executors_t *executors);

// Commands that wait for others, whoever has sent them.

typedef struct pause pause_t;

// That command's slot, or NULL once it has left that.
grant_t *executors_slot(const executors_t *executors, const origin_t *origin);
// The slot's command of that number gives up its CPUs, until each of its pauses is over. The slot is revoked.
// A pause outlasts its slot.
pause_t *executors_pause(executors_t *executors, grant_t *slot, uint64_t number);
// The pause is over. Calls the function once the command may go on: when it has its CPUs back, or is still
// paused for another reason, or has gone.
void pause_resume(pause_t *pause, void (*on_resumed)(void *owner), void *owner);
// Frees it, at any time. If it was not over, it is now.
void pause_free(pause_t *pause);

// Being granted slots.

// As in sched/grants.h, which has the other functions. Call executors_review after those.
claim_t *executors_claim(executors_t *executors, const claim_terms_t *terms);
void executors_review(executors_t *executors);

// Nodes that come and go.

typedef struct {
    const char *name;
    double speed; // as `usable` in its facts; 0 if unknown
    double end_s; // on this root's clock; may be INFINITY
    uint32_t tasks, quota_cpus;
    executor_offer_t offer;
    bool is_needed; // by its owner
    // For what wire/orders.h has the root send to a node.
    void (*send)(void *lender, const frame_t *frame);
    void *lender;
} executors_lent_t;

// At any time, also between uses. It copies all. Returns the id, or EXECUTORS_NO_NODE if the offer is
// malformed.
uint32_t executors_add_node(executors_t *executors, const executors_lent_t *lent);
// What wire/orders.h has a node send to the root. Returns false if it is malformed or out of place.
bool executors_take_from_lent(executors_t *executors, uint32_t id, const frame_t *frame);
// A lent node, or one of its tasks, is lost. After the node's loss or removal, `send` is not called again.
void executors_note_loss(executors_t *executors, const executors_loss_t *loss);
// Whether a lent node's owner needs it.
void executors_note_owner(executors_t *executors, uint32_t id, bool is_needed);
// Any node, lent or not. Its commands run to their end, and `on_idle` tells when they have.
void executors_set_draining(executors_t *executors, uint32_t id, bool is_draining);
// Only once it has no commands. Whatever then becomes of its broker is no loss.
void executors_remove_node(executors_t *executors, uint32_t id);
// Whether any user has commands that no slot has yet, and that this node is large enough for.
bool executors_is_wanted(const executors_t *executors, uint32_t id);
// Whether anybody is between executors_take and executors_release.
bool executors_are_used(const executors_t *executors);

#endif
