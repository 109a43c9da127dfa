// SPDX-License-Identifier: GPL-2.0-or-later
#include "fake_workers.h"

#include "fake_parts.h"
#include "report/load.h"

link_t *worker[MOST_SLOTS];

void worker_come(uint32_t rank, workers_lifetime_t lifetime)
{
    worker[rank] = fake_task(rank / fake_step()->tasks, rank % fake_step()->tasks);
    SAY(worker[rank], worker_attach, .lifetime = lifetime,
        .name = lifetime == WORKERS_FOR_STEP ? "" : "name");
}

void workers_come(workers_lifetime_t lifetime)
{
    for (uint32_t rank = 0; rank < fake_step()->nodes * fake_step()->tasks; rank++)
        worker_come(rank, lifetime);
}

void worker_finish(uint32_t rank, const char *output)
{
    const run_orders_t *orders = HEAR(worker[rank], run_orders);
    SAY(worker[rank], run_replies, .run = orders->run, .finished = orders->commands,
        .replies = bytes_of_text(output));
}

client_t client_open(run_open_t request)
{
    client_t client = {.link = fake_client()};
    fake_say(client.link, (message_t){&run_open_type, &request});
    return client;
}

client_t client_begin(run_open_t request)
{
    client_t client = client_open(request);
    HEAR(client.link, run_roster);
    return client;
}

unsigned client_count_slots(client_t *client)
{
    for (const run_grants_t *grants; (grants = TAKE(client->link, run_grants));) {
        wire_reader_t changes = bytes_reader(grants->changes);
        for (run_grant_t grant; message_next(&changes, &run_grant_type, &grant);) {
            assert_true(grant.slot < MOST_SLOTS && client->holds[grant.slot] != grant.is_granted);
            client->holds[grant.slot] = grant.is_granted;
        }
    }
    unsigned count = 0;
    for (uint32_t slot = 0; slot < MOST_SLOTS; slot++)
        count += client->holds[slot];
    return count;
}

uint32_t client_first_slot(client_t *client)
{
    assert_true(client_count_slots(client) > 0);
    uint32_t slot = 0;
    while (slot < MOST_SLOTS && !client->holds[slot])
        slot++;
    return slot;
}

void client_order(client_t *client, uint32_t slot, const char *text)
{
    SAY(client->link, run_orders, .slot = slot, .commands = 1, .orders = bytes_of_text(text));
}

void client_close(client_t *client)
{
    SAY(client->link, run_close, .is_whole = true);
}

const report_t *client_report(client_t *client)
{
    wire_writer_t json = {0};
    for (const run_report_part_t *part; (part = TAKE(client->link, run_report_part));)
        wire_put_raw(&json, part->json.data, part->json.size);
    bytes_t last = HEAR(client->link, run_closed)->report;
    wire_put_raw(&json, last.data, last.size);
    report_loaded_t *loaded = fake_keep(sizeof *loaded);
    assert_true(report_load(loaded, (const char *)json.data, json.size));
    wire_writer_free(&json);
    return &loaded->report;
}
