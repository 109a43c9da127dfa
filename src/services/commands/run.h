// SPDX-License-Identifier: GPL-2.0-or-later
// One run as the root has it: what it tells the run's client and the nodes.
#ifndef DWM_SERVICES_COMMANDS_RUN_H
#define DWM_SERVICES_COMMANDS_RUN_H

#include <sys/queue.h>

#include "services/commands/messages.h"
#include "services/commands/outbox.h"
#include "services/commands/outcome.h"
#include "services/executors/executors.h"

typedef enum {
    RUN_WAITING, // for the workers
    RUN_OPEN,
    RUN_CLOSING, // until its commands have left their slots
} run_state_t;

// The service, which looks at all runs when one has news.
typedef struct {
    void (*on_finished)(void *service); // some of its commands have, or it can keep no more output
    watch_t *news;                      // to be set off for anything else
    void *service;
} run_listener_t;

typedef struct run {
    root_t *root;
    executors_t *executors;
    const run_listener_t *listener;
    uint32_t id;
    run_state_t state;
    bool has_client;
    outbox_t outbox;
    parcel_t *request; // its `run_open`
    double opened_s;

    // From its beginning.
    claim_t *claim;
    channel_t *channel;
    record_t *record;
    needs_t needs;          // as in its roster
    uint32_t nodes;         // that it has been told of
    uint64_t untaken_bytes; // of replies
    wire_writer_t grants;   // not yet told

    outcome_t outcome;
    uint32_t workers_with_leftovers;
    bool is_starving;
    bool is_draining; // its commands go on, however little of their output the client takes
    LIST_ENTRY(run) entry;
} run_t;

run_t *run_create(root_t *root, executors_t *executors, const run_listener_t *listener, uint32_t id,
                  uint32_t client, const run_open_t *request);
void run_destroy(run_t *run);
// When a closing run may end; INFINITY while its commands are in their slots.
double run_end_s(const run_t *run);
// Whether it waits for processes that its commands have left in the background.
bool run_lingers(const run_t *run);
// Until when a new run waits for this one, whose client has gone while commands ran; -INFINITY for any other.
double run_orphans_s(const run_t *run);
// Its strings lie in the run.
run_open_t run_request(const run_t *run);
// Does nothing once the client has gone.
void run_tell(run_t *run, message_t message);

// `streams` are for its roster.
void run_begin(run_t *run, record_t *record, const char *streams[WIRE_STREAM_COUNT]);
// Changes of its grants wait until this call, or until anything else is told.
void run_tell_grants(run_t *run);

void run_send_orders(run_t *run, const run_orders_t *orders);
// The client has taken so much of the replies.
void run_confirm(run_t *run, uint64_t bytes);
// Call it after each change, with whether another run is starving. It may close the run.
void run_review_output(run_t *run, bool must_drain);
void run_note_loss(run_t *run, const executors_loss_t *loss);
// The node is new, or has changed.
void run_note_node(run_t *run, uint32_t id);

// Has the nodes end what still runs.
void run_close(run_t *run);

#endif
