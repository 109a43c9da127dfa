// SPDX-License-Identifier: GPL-2.0-or-later
// Runs the real farm and grants in the simulated job of tests/farm. Both sizes get as many commands for each
// slot, so that the end game is the same share of the run, and the small one is repeated to give as many in
// all.
#include <stdlib.h>
#include <time.h>

#include "../../tests/farm/world.h"

enum {
    MOST_SLOTS = 10000,
    TASKS_A_NODE = 10,
    COMMANDS_A_SLOT = 8, // few enough for the backlog to stay in memory at both sizes
    STRAGGLER_IN = 100,
    FAILURE_IN = 50,
};

static const double WORK_S = 10, STRAGGLER_FACTOR = 30, HOP_S = 1e-4, PATIENCE_S = 1e5;

typedef struct {
    const char *name;
    uint32_t runs;
    bool is_mixed, has_faults;
} case_t;

static const case_t CASES[] = {
    {"equal", .runs = 1},
    {"mixed", 1, .is_mixed = true},
    {"shared", 2, .is_mixed = true},
    {"faults", 1, true, .has_faults = true},
};

static const case_t *chosen;
static unsigned short seed[3];

void world_fail(const char *reason)
{
    fprintf(stderr, "speculate: %s\n", reason);
    exit(EXIT_FAILURE);
}

static conduct_t conduct(start_t start)
{
    if (chosen->has_faults && start.node == 0)
        return (conduct_t){0.01, .status = 1};
    bool straggles = start.earlier_starts == 0 && nrand48(seed) % STRAGGLER_IN == 0;
    return (conduct_t){WORK_S * (0.5 + erand48(seed)) * (straggles ? STRAGGLER_FACTOR : 1),
                       .status = chosen->has_faults && nrand48(seed) % FAILURE_IN == 0};
}

static void run_job(uint32_t slots)
{
    static const double speeds[] = {1, 0.7, 1.4, 0.5};
    static world_node_t nodes[MOST_SLOTS / TASKS_A_NODE];
    for (uint32_t id = 0; id < slots / TASKS_A_NODE; id++)
        nodes[id] = (world_node_t){TASKS_A_NODE, .speed = speeds[chosen->is_mixed ? id % 4 : 0]};
    world_begin(nodes, slots / TASKS_A_NODE, HOP_S);
    const run_t *runs[2];
    uint32_t count = chosen->runs;
    for (uint32_t i = 0; i < count; i++)
        runs[i] = world_start((plan_t){slots * COMMANDS_A_SLOT / count, .conduct = conduct,
                                       .options = {.speculate = true, .tries = chosen->has_faults ? 3 : 1}});
    for (uint32_t i = 0; i < count; i++)
        if (!world_finish(runs[i], PATIENCE_S))
            world_fail("a run hangs");
}

static double cpu_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

// Prints the number of commands, and the CPU time that they took.
int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 3 && i < sizeof CASES / sizeof *CASES; i++)
        if (strcmp(CASES[i].name, argv[1]) == 0)
            chosen = &CASES[i];
    unsigned long slots = chosen ? strtoul(argv[2], NULL, 10) : 0;
    if (slots == 0 || slots % TASKS_A_NODE != 0 || MOST_SLOTS % slots != 0)
        world_fail("usage: speculate-driver equal|mixed|shared|faults 100|1000|10000");
    double began_s = cpu_s();
    for (uint32_t i = 0; i < MOST_SLOTS / slots; i++)
        run_job(slots);
    printf("%d %f\n", MOST_SLOTS * COMMANDS_A_SLOT, cpu_s() - began_s);
    return EXIT_SUCCESS;
}
