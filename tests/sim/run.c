// SPDX-License-Identifier: GPL-2.0-or-later
// The clock, the network, and the verdict on each loop.
#include "run.h"

#include <math.h>
#include <stdlib.h>

#include "common/clock.h"

// Far more events than any loop here needs: one that goes on for longer never ends.
#define MAX_EVENTS_PER_NODE 2000000

run_t run;

double clock_now_s(void)
{
    return run.now_s;
}

uint64_t run_checksum(int64_t lo, int64_t hi)
{
    return sim_hash(hi) - sim_hash(lo);
}

void run_fail(const char *error)
{
    if (!run.result.error)
        run.result.error = error;
}

void run_send(uint32_t node, bool to_root, void (*arrive)(event_t *event), const message_t *message)
{
    double *last_s = &run.arrival_s[node][to_root];
    *last_s = fmax(*last_s, run.now_s + run.world->latency_s * (0.5 + sim_random(&run.random)));
    event_t event = {.at_s = *last_s, .happen = arrive, .node = node};
    if (message) {
        event.body = sim_need(calloc(1, sizeof *event.body));
        message_put(event.body, *message);
    }
    events_add(&run.events, event);
}

bool run_deliver(const event_t *event, const route_t *routes, void *service)
{
    wire_reader_t bytes = bytes_reader(bytes_of(event->body));
    frame_t frame;
    return message_next_frame(&bytes, &frame) &&
           route_deliver(route_find(routes, &frame), service, (sender_t){.id = event->node}, &frame);
}

static void run_loop(void)
{
    const sim_world_t *world = run.world;
    run.result = (sim_result_t){.counted_s = INFINITY};
    run.total = 0;
    run.now_s = 0;
    memset(run.arrival_s, 0, world->count * sizeof *run.arrival_s);
    nodes_begin();
    root_begin();
    uint64_t left = MAX_EVENTS_PER_NODE * world->count;
    for (event_t event; events_next(&run.events, &event);) {
        run.now_s = event.at_s;
        if (left-- == 0)
            run_fail("the loop goes on for ever");
        if (!run.result.error)
            event.happen(&event);
        if (event.body)
            wire_writer_free(event.body);
        free(event.body);
    }
    if (isinf(run.result.counted_s))
        run_fail("the loop hangs");
    if (run.total != run_checksum(world->first, world->first + world->items))
        run_fail("an item counted twice, or not at all");
}

static void put_in_the_past(double *at_s)
{
    *at_s = isinf(*at_s) ? *at_s : -INFINITY;
}

sim_result_t sim_run(const sim_world_t *world)
{
    run = (run_t){
        .world = world,
        .nodes = sim_need(calloc(world->count, sizeof *run.nodes)),
        .call = {.kind = WIRE_CALL_LOOP,
                 .first = world->first,
                 .second = world->first + world->items,
                 .flags = (world->single ? WIRE_SINGLE : 0) | (world->repeatable ? WIRE_REPEATABLE : 0),
                 .reductions = {1, {{1, WIRE_INT64, WIRE_SUM}}}},
        .random = world->seed,
        .arrival_s = sim_need(calloc(world->count, sizeof *run.arrival_s))};
    memcpy(run.nodes, world->nodes, world->count * sizeof *run.nodes);
    run.step.nodes = world->count;
    for (size_t i = 0; i < world->count; i++)
        run.step.ranks += world->nodes[i].tasks;
    nodes_create();
    root_create();
    for (int loop = 0; loop <= world->earlier_loops && !run.result.error; loop++) {
        run_loop();
        for (sim_node_t *node = run.nodes; node < run.nodes + world->count; node++) {
            put_in_the_past(&node->change_s);
            put_in_the_past(&node->silent_s);
            put_in_the_past(&node->back_s);
            put_in_the_past(&node->lost_s);
        }
    }
    root_destroy();
    nodes_destroy();
    free(run.events.each);
    free(run.arrival_s);
    free(run.nodes);
    return run.result;
}
