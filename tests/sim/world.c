// SPDX-License-Identifier: GPL-2.0-or-later
// What items cost, and what nodes can do.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "sim.h"

// Random costs repeat after this many items.
enum {
    MAX_DRAWN = 1000003
};

sim_node_t sim_node(uint32_t tasks, double speed)
{
    sim_node_t node = {tasks, speed, speed, INFINITY, speed, INFINITY, INFINITY, INFINITY, {0}};
    for (int i = 0; i < SIM_MAX_TASKS; i++)
        node.kill_s[i] = INFINITY;
    return node;
}

// SplitMix64.
uint64_t sim_hash(uint64_t value)
{
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

double sim_random(uint64_t *state)
{
    return (sim_hash(*state += 0x9e3779b97f4a7c15) >> 11) * 0x1p-53;
}

void *sim_need(void *memory)
{
    if (!memory) {
        fputs("simulator: out of memory\n", stderr);
        abort();
    }
    return memory;
}

static int64_t drawn_items(const sim_world_t *world)
{
    return world->items < MAX_DRAWN ? world->items : MAX_DRAWN;
}

void sim_prepare(sim_world_t *world)
{
    if (world->shape != SIM_UNIFORM && world->shape != SIM_LOGNORMAL)
        return;
    uint64_t state = sim_hash(world->seed);
    int64_t count = drawn_items(world);
    double *sums = world->sums = sim_need(calloc(count + 1, sizeof *sums));
    for (int64_t i = 0; i < count; i++) {
        double u = sim_random(&state), normal = sqrt(-2 * log(1 - u)) * cos(2 * M_PI * sim_random(&state));
        sums[i + 1] = sums[i] + (world->shape == SIM_UNIFORM ? 0.5 + u : exp(1.5 * normal));
    }
    for (int64_t i = 1; i <= count; i++)
        sums[i] *= count / sums[count];
}

void sim_free(sim_world_t *world)
{
    free(world->sums);
    free(world->nodes);
}

// In mean items.
static double cost_before(const sim_world_t *world, int64_t index)
{
    if (world->shape == SIM_EQUAL || index == 0)
        return index;
    if (world->shape == SIM_RAMP)
        return (double)index * index / world->items;
    double radian = world->items / (50 * 2 * M_PI);
    if (world->shape == SIM_WAVES)
        return index - 0.95 * radian * sin(index / radian);
    int64_t rest = index % drawn_items(world);
    return index - rest + world->sums[rest];
}

double sim_work_s(const sim_world_t *world, int64_t lo, int64_t hi)
{
    return fmax(0, cost_before(world, hi - world->first) - cost_before(world, lo - world->first)) *
           world->item_s;
}

// The speed at `now_s`, and until when it holds.
static double speed_at(const sim_node_t *node, double now_s, double *until_s)
{
    if (now_s >= node->silent_s && now_s < node->back_s) {
        *until_s = node->back_s;
        return 0;
    }
    *until_s = fmin(now_s < node->change_s ? node->change_s : INFINITY,
                    now_s < node->silent_s ? node->silent_s : INFINITY);
    return now_s < node->change_s ? node->speed : node->later_speed;
}

double sim_finish_s(const sim_node_t *node, double start_s, double work_s)
{
    while (isfinite(start_s)) {
        double until_s, speed = speed_at(node, start_s, &until_s);
        if (speed > 0 && start_s + work_s / speed < until_s)
            return start_s + work_s / speed;
        work_s -= speed > 0 ? speed * (until_s - start_s) : 0;
        start_s = until_s;
    }
    return INFINITY;
}

static double work_by_s(const sim_node_t *node, double end_s)
{
    double work_s = 0, now_s = 0;
    while (now_s < end_s) {
        double until_s, speed = speed_at(node, now_s, &until_s);
        work_s += speed * (fmin(until_s, end_s) - now_s);
        now_s = until_s;
    }
    return work_s;
}

double sim_ideal_s(const sim_world_t *world)
{
    double low_s = 1e-9, high_s = 1e9, work_s = sim_work_s(world, world->first, world->first + world->items);
    while (high_s > low_s * (1 + 1e-6)) {
        double middle_s = sqrt(low_s * high_s), done_s = 0;
        for (const sim_node_t *node = world->nodes; node < world->nodes + world->count; node++)
            for (uint32_t task = 0; task < node->tasks; task++)
                done_s += work_by_s(node, fmin(middle_s, node->kill_s[task]));
        *(done_s < work_s ? &low_s : &high_s) = middle_s;
    }
    return high_s;
}
