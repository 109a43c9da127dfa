// SPDX-License-Identifier: GPL-2.0-or-later
#include "world.h"

#include "common/clock.h"
#include "events.h"
#include "root.h"
#include "workers.h"

static const slots_t *slots;
static double began_s;

void world_begin(const world_node_t *nodes, uint32_t count, double hop_s)
{
    events_begin(hop_s);
    began_s = clock_now_s();
    slots = root_begin(nodes, count);
    workers_begin(slots);
}

run_t *world_start(plan_t plan)
{
    client_t *client = client_create(plan);
    root_open(client);
    return &client->run;
}

double world_now_s(void)
{
    return clock_now_s() - began_s;
}

void world_pass(double time_s)
{
    for (double until_s = clock_now_s() + time_s; events_step(until_s);)
        continue;
}

bool world_finish(const run_t *run, double patience_s)
{
    for (double until_s = clock_now_s() + patience_s; !run->is_over && events_step(until_s);)
        continue;
    return run->is_over;
}

void world_lose_worker(uint32_t node, uint32_t task, int signal)
{
    workers_kill(node, task, clock_now_s());
    root_note_loss((run_loss_t){node, task, .signal = signal});
}

void world_lose_node(uint32_t node)
{
    for (uint32_t task = 0; task < slots->nodes[node].tasks; task++)
        workers_kill(node, task, clock_now_s() + WORLD_SILENCE_S / 2);
    root_note_loss((run_loss_t){node, .is_of_node = true});
}

void world_set_owner(uint32_t node, bool is_needed)
{
    workers_set_crawling(node, is_needed);
    root_note_owner((run_owner_t){node, is_needed});
}
