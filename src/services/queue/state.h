// SPDX-License-Identifier: GPL-2.0-or-later
// What the files of the queue share. Each calls only those that come before it here.
#ifndef DWM_SERVICES_QUEUE_STATE_H
#define DWM_SERVICES_QUEUE_STATE_H

#include <sys/queue.h>

#include "sched/planner.h"
#include "services/queue/account.h"
#include "services/queue/callers.h"
#include "services/queue/queue.h"
#include "services/queue/spool.h"

enum {
    QUEUE_LISTENERS = 4
};

typedef struct attempt attempt_t;
typedef struct attempts attempts_t;
typedef struct client client_t;
typedef struct family family_t;
typedef struct input input_t;
typedef struct nodes nodes_t;
typedef struct stalls stalls_t;
typedef struct wait wait_t;
typedef struct waits waits_t;

// A submitted command stays after its end, if it has anything to tell, until a wait has confirmed that.
typedef struct command {
    uint32_t id;
    needs_t needs;
    uint32_t text_size; // of the text or the words. The names of its two files follow.
    bool is_argv, is_attached, has_input, is_open_ended, joins_streams;
    bool has_ended, is_unfinished; // the second, at the script's end
    bool has_started;
    uint8_t deaths;              // of its workers
    uint32_t node;               // of its last attempt
    TAILQ_ENTRY(command) entry;  // among the queue's unended ones, and later in a list of news
    LIST_ENTRY(command) sibling; // among its client's, or later among its family's news

    caller_t *caller;
    const char *unrepeatable; // why it must not start again, or NULL
    attempt_t *attempt;
    client_t *client; // if it is attached, and that is still there
    input_t *input;
    uint32_t input_pipe, output_pipe; // as in its queue_add

    // For the waits.
    family_t *family, *children;
    LIST_HEAD(, watcher) watchers;
    wait_t *teller;
    uint64_t told_bytes; // its news is confirmed once that wait's client has taken so much

    // Its end.
    spooled_t output;
    int exit_status, signal;
    uint32_t cause; // for which it was skipped
    float run_s;
    char *reason;

    char text[];
} command_t;

typedef TAILQ_HEAD(command_list, command) command_list_t;

// One try of a command on a node.
struct attempt {
    command_t *command;
    uint64_t serial;
    grant_t *slot; // NULL once it has left
    struct conduit *conduit;
    double began_s;
    uint64_t peak_bytes;
    uint32_t pauses;
    bool has_paused, is_cancelled, is_evicted;
    int spool_error;
    // After a loss.
    double held_until_s;
    char *loss;
    char *tail; // of its standard error, or NULL
    LIST_ENTRY(attempt) entry;
};

// What is kept of each id for good.
typedef struct {
    command_t *command;
    uint8_t result; // once it has ended
} entry_t;

struct client {
    queue_t *queue;
    uint32_t id;
    char *within, *folder;
    bool gives_way, is_crowded;
    double called_s;
    wire_writer_t early; // the frames that it has sent before the workers had come
    caller_t *caller;
    LIST_HEAD(, command) commands;
    uint64_t unstarted; // of those
    wait_t *wait;
    uint64_t sent_bytes, taken_bytes;

    // If it is part of a command.
    pause_t *pause;
    uint64_t paused_attempt; // if that is the queue's
    uint32_t paused_id;
    parcel_t *last_word; // waits until the command has its CPUs back
    const message_type_t *last_type;
    LIST_ENTRY(client) entry;
};

struct queue {
    root_t *root;
    workers_t *workers;
    executors_t *executors;
    planner_t *planner;
    callers_t *callers;
    account_t *account;
    attempts_t *attempts;
    nodes_t *nodes;
    waits_t *waits;
    stalls_t *stalls;
    spool_t spool;

    entry_t *entries; // by id
    size_t entry_room;
    uint32_t last_id;
    command_list_t unended;
    uint64_t unended_count, submitted, succeeded;
    double busy_s, busy_since_s;

    client_t **clients; // by id
    size_t client_room;
    LIST_HEAD(, client) client_list;

    watch_t *review, *wake, *linger;
    uint32_t roomless;    // the command that the executors are told of, or 0
    double stuck_since_s; // or 0
    bool has_executors;
    char *refusal;
    FILE *last_out, *last_err; // for what no wait has taken when the root ends

    struct {
        void (*on_change)(void *listener);
        void *listener;
    } listeners[QUEUE_LISTENERS + 1];
    queue_follow_f *follow;
    void *follower;
};

// NULL if it has ended, and has nothing more to tell.
static inline command_t *queue_find(const queue_t *queue, uint64_t id)
{
    return id > 0 && id <= queue->last_id ? queue->entries[id].command : NULL;
}

static inline void queue_review_soon(queue_t *queue)
{
    watch_after(queue->review, 0);
}

// command.c: one command's texts and memory.

typedef struct {
    char reason[WIRE_TEXT_BYTES];
    report_brief_t command;
} ended_texts_t;

// Enters it under the next id.
command_t *command_create(queue_t *queue, const queue_add_t *add, caller_t *caller);
void command_destroy(queue_t *queue, command_t *command);
report_brief_t command_brief(const command_t *command);
// The name of the file for this stream, or "", is appended to the writer with its NUL.
void command_put_file(const command_t *command, int stream, wire_writer_t *name);
// Only once it has ended. The strings lie in `texts`, or last as long.
queue_ended_t command_describe(const queue_t *queue, const command_t *command, ended_texts_t *texts);
void queue_tell_listeners(const queue_t *queue);

// client.c: the links of clients, and the pauses of the commands that they are part of.

client_t *client_create(queue_t *queue, uint32_t id, const queue_open_t *open);
void client_destroy(client_t *client);
// NULL unless it has opened the queue.
client_t *client_find(const queue_t *queue, uint32_t id);
// `bytes` is what it will confirm for the message.
void client_send(client_t *client, message_t message, size_t bytes);
bool client_is_behind(const client_t *client);
// The running command of the queue that it is part of, or NULL.
command_t *client_parent(const client_t *client);
// An attempt that has its slot gets one pause more, or one fewer.
void client_count_pause(queue_t *queue, attempt_t *attempt, int change);
// It begins to wait for commands.
void client_block(client_t *client);
// For the end of an attached command, or of a wait, which must no longer be among the client's.
void client_send_end(client_t *client, message_t message, size_t bytes);

// input.c: the standard input of an attached command, which is kept until the command has read some.

// Returns false if the client has sent too much. `orders` gets what is to be passed on, if it is not NULL.
bool input_add(command_t *command, bytes_t data, wire_writer_t *orders);
// Puts the orders that give a new attempt all of it.
void input_replay(const command_t *command, wire_writer_t *orders);
void input_note_read(command_t *command, uint64_t bytes);
uint64_t input_read_bytes(const command_t *command);
// Whether the command has read all that has come, and more may.
bool input_is_used_up(const command_t *command);
void input_drop(command_t *command);

// waits.c: who waits for what, and who is told.

waits_t *waits_create(void);
// For each submitted command. `parent` may be NULL.
void waits_note_added(queue_t *queue, command_t *command, command_t *parent);
// For each command. It is destroyed now, or once it has been told.
void waits_note_end(queue_t *queue, command_t *command);
// Returns NULL, or why the client cannot name them, or wait for them or for all, in `text`.
const char *waits_check(const client_t *client, bytes_t ids, bool will_wait, char text[WIRE_TEXT_BYTES]);
void waits_begin(client_t *client, bytes_t ids, bool is_cancel, bool is_last);
// What it has not confirmed is for a later wait.
void waits_abandon(client_t *client);
// Sends what is due. Returns when to look again.
double waits_tend(queue_t *queue);
// Whether the script has ended, and its wait is not over.
bool waits_are_closing(const queue_t *queue);
// Whether a command that waits is about to go on.
bool waits_are_ending(const queue_t *queue);
// Ends the wait of one of the queue's commands with an error.
void waits_break_circle(queue_t *queue);
void waits_count(const queue_t *queue, queue_counts_t *counts);
// Of the list of those whose news no wait has.
command_t *waits_first_untold(const queue_t *queue);

// endings.c: all that follows from a command's end.

// Words the reason, unless it has succeeded.
queue_result_t endings_judge(const queue_t *queue, const command_t *command, const ending_t *ending,
                             char reason[WIRE_TEXT_BYTES]);
// It must have no attempt. `ending` is NULL unless it has run to its end; the last two may be NULL.
void endings_conclude(queue_t *queue, command_t *command, queue_result_t result, const ending_t *ending,
                      const char *reason, const char *error_tail);
// For the planner.
void endings_skip(void *queue, uint32_t id, uint32_t cause);

// attempts.c: commands on their nodes.

attempts_t *attempts_create(void);
// For the planner.
bool attempts_start(void *queue, uint32_t id, uint32_t node);
void attempts_look(void *queue, uint32_t id);
// For a command in any state but ended.
void attempts_cancel(queue_t *queue, command_t *command);
void attempts_signal(queue_t *queue, command_t *command, uint8_t signal);
bool attempts_give_input(queue_t *queue, command_t *command, bytes_t data);
// Kills it, to run again elsewhere.
void attempts_evict(queue_t *queue, attempt_t *attempt);
// The client is no longer behind.
void attempts_let_flow(const client_t *client);
// Those that were held after a loss may now start again. Returns when the next may.
double attempts_release(queue_t *queue);
// Call it after dealing.
void attempts_sweep(queue_t *queue);
attempt_t *attempts_first_running(const queue_t *queue);
void attempts_count(const queue_t *queue, queue_counts_t *counts);
// For a command in any state but ended, when the root ends.
void attempts_abandon(queue_t *queue, command_t *command, const char *reason);

// nodes.c: the executors' nodes.

nodes_t *nodes_create(void);
// Takes the executors if need be, and returns whether the queue has them.
bool nodes_take(queue_t *queue);
void nodes_note_change(void *queue, uint32_t node);
// Returns NULL, or why such a command could never start.
const char *nodes_refusal(queue_t *queue, needs_t needs, char text[WIRE_TEXT_BYTES]);
uint32_t nodes_places(const queue_t *queue, needs_t needs);
// Moves commands that are stuck behind a node's owner. Returns when to look again.
double nodes_tend(queue_t *queue);
// For the planner.
void nodes_visit_room(void *queue, needs_t needs, planner_visit_f *visit, const void *visitor);
bool nodes_suit(void *queue, uint32_t id, uint32_t node);
bool nodes_give_up(void *queue, uint32_t id);

// deadlock.c

// Call it after dealing, with whether an attempt is held after a loss. Returns when to look again.
double deadlock_tend(queue_t *queue, bool has_held);

// stalls.c: pipes of attached commands that have more stages than room.

stalls_t *stalls_create(void);
// Call it after dealing. Returns when to look again.
double stalls_tend(queue_t *queue);

// requests.c: what clients ask.

extern const route_t QUEUE_REQUESTS[];
// The workers have come.
void requests_take_early(void *queue);
void requests_note_close(void *queue, uint32_t client);
void requests_turn_away(client_t *client, const char *reason);

#endif
