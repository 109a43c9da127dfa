// SPDX-License-Identifier: GPL-2.0-or-later
// usage: simulate [small|large [CASE]]
// Prints the simulated figures of docs/benchmarks.md.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim.h"

enum {
    LARGE_NODES = 10000,
};

typedef enum {
    NOTHING,
    WRONG_SPEEDS,
    SLOWDOWN,
    FAULTS,
} trouble_t;

typedef struct {
    const char *name;
    double ideal_s, item_s;
    sim_shape_t shape;
    bool single;
    trouble_t trouble;
    uint32_t tasks, seeds;
} case_t;

static const case_t SMALL[] = {
    {"equal", 6, 0.012, SIM_EQUAL, true, NOTHING, 1, 1000},
    {"lognormal", 6, 0.012, SIM_LOGNORMAL, true, NOTHING, 1, 1000},
    {"long", 6, 0.2, SIM_UNIFORM, true, NOTHING, 1, 1000},
    {"wrong", 6, 0.012, SIM_EQUAL, true, WRONG_SPEEDS, 1, 1000},
    {"slowdown", 20, 1e-4, SIM_EQUAL, false, SLOWDOWN, 1, 20},
    {"ramp", 20, 0.004, SIM_RAMP, false, NOTHING, 1, 20},
    {"waves", 20, 2e-5, SIM_WAVES, false, NOTHING, 1, 20},
};

static const case_t LARGE[] = {
    {"fine", 60, 1e-5, SIM_EQUAL, false, NOTHING, 1, 1},
    {"unequal", 60, 0.2, SIM_UNIFORM, false, NOTHING, 1, 1},
    {"ramp", 60, 0.2, SIM_RAMP, false, NOTHING, 1, 1},
    {"tasks", 60, 0.5, SIM_UNIFORM, false, NOTHING, 4, 1},
    {"wrong", 60, 0.2, SIM_UNIFORM, false, WRONG_SPEEDS, 1, 1},
    {"slowdown", 60, 0.2, SIM_UNIFORM, false, SLOWDOWN, 1, 1},
    {"faults", 60, 0.2, SIM_UNIFORM, false, FAULTS, 1, 1},
};

static sim_world_t make_world(const case_t *row, sim_node_t *nodes, size_t count, uint64_t seed)
{
    double power = 0;
    for (size_t i = 0; i < count; i++)
        power += nodes[i].speed * nodes[i].tasks;
    sim_world_t world = {.seed = seed,
                         .nodes = nodes,
                         .count = count,
                         .latency_s = 100e-6,
                         .receive_s = 10e-6,
                         .send_s = 5e-6,
                         .items = llround(row->ideal_s * power / row->item_s),
                         .item_s = row->item_s,
                         .shape = row->shape,
                         .single = row->single,
                         .repeatable = row->trouble == FAULTS};
    sim_prepare(&world);
    return world;
}

static sim_result_t run_checked(const sim_world_t *world)
{
    sim_result_t result = sim_run(world);
    if (result.error) {
        fprintf(stderr, "simulate: with seed %ju, %s\n", (uintmax_t)world->seed, result.error);
        exit(EXIT_FAILURE);
    }
    return result;
}

static sim_world_t small_world(const case_t *row, uint64_t seed)
{
    static const double SPEEDS[] = {0.1, 0.1, 0.2, 0.4};
    sim_node_t *nodes = sim_need(calloc(4, sizeof *nodes));
    uint64_t random = seed;
    for (int i = 0; i < 4; i++) {
        // No real node is exact, and exact ones would fall into step.
        nodes[i] = sim_node(row->tasks, SPEEDS[i] * (0.98 + 0.04 * sim_random(&random)));
        nodes[i].stated =
            SPEEDS[row->trouble == WRONG_SPEEDS ? 3 - i : i] * (0.9 + 0.2 * sim_random(&random));
    }
    if (row->trouble == SLOWDOWN) {
        nodes[3].change_s = row->ideal_s * (0.2 + 0.8 * sim_random(&random));
        nodes[3].later_speed /= 2;
    }
    sim_world_t world = make_world(row, nodes, 4, seed);
    // A broker that shares a throttled node waits for the CPU.
    world.latency_s = 500e-6;
    return world;
}

static void print_small(const case_t *row)
{
    double sums[5] = {0};
    for (uint64_t seed = 0; seed < row->seeds; seed++) {
        sim_world_t world = small_world(row, seed);
        double ideal_s = sim_ideal_s(&world);
        for (sim_peer_t peer = SIM_SPLIT; peer <= SIM_COUNTER; peer++)
            sums[peer] += sim_peer_s(&world, peer) / ideal_s;
        sums[3] += run_checked(&world).ended_s / ideal_s;
        world.repeatable = world.polls = true;
        sums[4] += run_checked(&world).ended_s / ideal_s;
        sim_free(&world);
    }
    printf("%-10s", row->name);
    for (int i = 0; i < 5; i++)
        printf(" %8.3f", sums[i] / row->seeds);
    putchar('\n');
}

static void add_trouble(sim_node_t *node, trouble_t trouble, uint64_t *random)
{
    double lot = sim_random(random), at_s = 60 * sim_random(random);
    if (trouble == WRONG_SPEEDS) {
        node->stated *= pow(4, 2 * lot - 1);
    } else if (trouble == SLOWDOWN && lot < 0.25) {
        node->change_s = at_s;
        node->later_speed /= 2;
    } else if (trouble == FAULTS && lot < 0.01) {
        node->kill_s[0] = at_s;
    } else if (trouble == FAULTS && lot < 0.02) {
        node->silent_s = node->lost_s = at_s;
    } else if (trouble == FAULTS && lot < 0.03) {
        node->silent_s = at_s / 2;
        node->lost_s = node->silent_s + 30;
    }
}

static void print_large(const case_t *row)
{
    static const double GENERATIONS[] = {0.5, 0.7, 1, 1.4};
    sim_node_t *nodes = sim_need(calloc(LARGE_NODES, sizeof *nodes));
    uint64_t random = 1;
    for (sim_node_t *node = nodes; node < nodes + LARGE_NODES; node++) {
        double stated = GENERATIONS[(int)(4 * sim_random(&random))];
        *node = sim_node(row->tasks, stated * (0.9 + 0.2 * sim_random(&random)));
        node->stated = stated;
        add_trouble(node, row->trouble, &random);
    }
    sim_world_t world = make_world(row, nodes, LARGE_NODES, 1);
    double ideal_s = sim_ideal_s(&world);
    printf("%-10s", row->name);
    for (sim_peer_t peer = SIM_SPLIT; peer <= SIM_GUIDED; peer++)
        if (row->trouble == FAULTS)
            printf(" %8s", "-");
        else
            printf(" %8.3f", sim_peer_s(&world, peer) / ideal_s);
    sim_result_t result = run_checked(&world);
    printf(" %8.3f %11.0f %9.0f%% %8.2f\n", result.ended_s / ideal_s, result.messages / result.ended_s,
           100 * result.root_busy_s / result.ended_s, result.root_cpu_s);
    sim_free(&world);
}

static bool print_cases(const case_t *cases, size_t count, void (*print)(const case_t *row), const char *name)
{
    bool found = false;
    for (const case_t *row = cases; row < cases + count; row++) {
        if (!name || strcmp(name, row->name) == 0) {
            print(row);
            found = true;
        }
    }
    return found;
}

int main(int argc, char **argv)
{
    bool small = argc == 1 || strcmp(argv[1], "small") == 0,
         large = argc == 1 || strcmp(argv[1], "large") == 0;
    if (argc > 3 || !(small || large)) {
        fputs("usage: simulate [small|large [CASE]]\n", stderr);
        return 2;
    }
    const char *name = argc == 3 ? argv[2] : NULL;
    bool found = false;
    setlinebuf(stdout);
    if (small) {
        puts("4 nodes: time / ideal, mean over the seeds");
        puts("case          split   guided  counter      dwm   copies");
        found |= print_cases(SMALL, sizeof SMALL / sizeof *SMALL, print_small, name);
    }
    if (large) {
        printf("%d nodes: time / ideal, and the root under dwm\n", LARGE_NODES);
        puts("case          split   guided      dwm  messages/s  root busy    CPU s");
        found |= print_cases(LARGE, sizeof LARGE / sizeof *LARGE, print_large, name);
    }
    if (!found)
        fprintf(stderr, "simulate: that table has no case %s\n", name);
    return found ? 0 : 2;
}
