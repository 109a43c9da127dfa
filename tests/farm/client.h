// SPDX-License-Identifier: GPL-2.0-or-later
// Stands in for the dispatcher, and for all that the farm calls in its process.
#ifndef DWM_TESTS_FARM_CLIENT_H
#define DWM_TESTS_FARM_CLIENT_H

#include "sched/grants.h"
#include "sched/slots.h"
#include "world.h"

typedef struct client {
    run_t run; // first, so that a run is its client
    backlog_t backlog;
    uint64_t read, taken_bytes;
    double opened_s, due_s, frozen_until_s, gives_up_s;
    bool is_stopping;
    wire_writer_t unread; // frames that have come while it was frozen

    // The root's.
    claim_t *claim;
    uint64_t commands;
    bool is_closed;
    wire_writer_t grants;

    struct client *earlier;
} client_t;

client_t *client_create(plan_t plan);
// An event_f for the root's messages.
void client_take(void *client, const frame_t *frame);

#endif
