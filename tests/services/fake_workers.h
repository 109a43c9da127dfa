// SPDX-License-Identifier: GPL-2.0-or-later
// Workers and runs in a stand-in step, as far as the brokers see them.
#ifndef DWM_TESTS_SERVICES_FAKE_WORKERS_H
#define DWM_TESTS_SERVICES_FAKE_WORKERS_H

#include "fake.h"
#include "services/commands/messages.h"
#include "services/workers/messages.h"

enum {
    MOST_SLOTS = FAKE_MOST_NODES * FAKE_MOST_TASKS
};

// By rank, which is also the number of its slot.
extern link_t *worker[MOST_SLOTS];

// Unless they are the step's, they ask the root to listen on "name".
void worker_come(uint32_t rank, workers_lifetime_t lifetime);
void workers_come(workers_lifetime_t lifetime);
#define OPEN_WORKERS(lifetime, ...) (OPEN(__VA_ARGS__), workers_come(lifetime))

// Takes the worker's next orders, and answers that their commands have finished.
void worker_finish(uint32_t rank, const char *output);

// The client of `sdwm run`.
typedef struct {
    link_t *link;
    bool holds[MOST_SLOTS];
} client_t;

// Asks for a run, and does not wait for its roster.
client_t client_open(run_open_t request);
// Likewise, but expects the roster.
client_t client_begin(run_open_t request);
#define BEGIN_RUN(...) client_begin((run_open_t){.wanted_slots = __VA_ARGS__})
// Takes its news of grants, and returns how many slots it holds.
unsigned client_count_slots(client_t *client);
uint32_t client_first_slot(client_t *client);
// Sends one command.
void client_order(client_t *client, uint32_t slot, const char *text);
// Ends a run that is whole.
void client_close(client_t *client);
// Takes the `run_closed`, and gives the report in it.
const report_t *client_report(client_t *client);

// The brokers pass on orders and replies that they cannot read, so a text will do.
static inline bytes_t bytes_of_text(const char *text)
{
    return (bytes_t){text, strlen(text) + 1};
}

#endif
