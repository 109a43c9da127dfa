// SPDX-License-Identifier: GPL-2.0-or-later
// What the files of the root's half share: root.c has the uses of the ledger, review.c its timing, roster.c
// the nodes, channel.c the orders and replies, held.c the commands of each worker, and pause.c the commands
// that wait for others.
#ifndef DWM_SERVICES_EXECUTORS_STATE_H
#define DWM_SERVICES_EXECUTORS_STATE_H

#include "services/executors/executors.h"
#include "services/executors/limit.h"

enum {
    EXECUTORS_MOST_LISTENERS = 4
};

typedef struct {
    uint64_t *numbers; // in the order in which they run
    size_t count, room;
} held_t;

typedef struct {
    executor_t shown;
    capacity_node_t offered; // a later offer counts only in the next ledger
    double usable;           // its speed as it was told
    bool *has_task;          // for a lent node
    void (*send)(void *lender, const frame_t *frame);
    void *lender;
    pause_t *pauses; // of its slots
    held_t *held;    // by worker
    size_t held_room;
} roster_node_t;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there is only one
struct executors {
    root_t *root;
    workers_t *workers;
    owners_t *owners;
    struct {
        const executors_listener_t *functions;
        void *listener;
    } listeners[EXECUTORS_MOST_LISTENERS + 1];
    uint32_t uses;

    roster_node_t *nodes;
    uint32_t count, open_count, needed_count;
    double usual_speed; // for a lent node that has told none; 0 if the step's are not all known

    capacity_t *capacity; // NULL before the first use
    grants_t *grants;
    bool is_outdated; // the nodes have changed in a way that only a new ledger can follow
    uint64_t commands;

    LIST_HEAD(, channel) channels;
    uint32_t last_channel;
    LIST_HEAD(, pause) resuming;

    void (*on_room)(void *booker);
    void *booker;
    bool is_booker_waiting;
    needs_t awaited;
    limit_t *limit;

    watch_t *timer;
    double due_s;
    bool is_bookers_turn;
    bool runs_wait; // as the listeners have heard
};

// NOLINTBEGIN(bugprone-macro-parentheses): the second argument is a name
#define TELL_LISTENERS(executors, event, ...)                                                                \
    for (int each = 0; (executors)->listeners[each].functions; each++)                                       \
        if ((executors)->listeners[each].functions->event)                                                   \
    (executors)->listeners[each].functions->event((executors)->listeners[each].listener, ##__VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

// Both have a review made from the event loop.
void executors_schedule(executors_t *executors, double due_s);
void executors_review_soon(executors_t *executors);

void roster_begin(executors_t *executors);
// Makes a new ledger, unless the last one still holds.
void roster_refresh(executors_t *executors);
bool roster_take_offer(void *executors, sender_t sender, const void *offer);
bool roster_take_loss(void *executors, sender_t sender, const void *loss);

// To any node, lent or not.
void channels_send(const executors_t *executors, uint32_t id, parcel_t *parcel);
bool channels_take_replies(void *executors, sender_t sender, const void *replies);
bool channels_take_leftovers(void *executors, sender_t sender, const void *news);
void channels_note_silence(void *executors, uint32_t node, uint32_t task, const char *text);
// The worker's slot is gone, with its commands.
void channels_lose(executors_t *executors, uint32_t worker, const executors_loss_t *loss);

void held_note_orders(executors_t *executors, const grant_t *slot, bytes_t orders);
void held_note_replies(executors_t *executors, const grant_t *slot, bytes_t replies);
void held_clear(executors_t *executors, const grant_t *slot);
bool held_has(const executors_t *executors, const grant_t *slot, uint64_t number);

// Some commands have left the slot, and their pauses end. `has_more` if others are still there.
void pauses_end(executors_t *executors, grant_t *slot, bool has_more);
// Tells of those that are over.
void pauses_review(executors_t *executors);

#endif
