// SPDX-License-Identifier: GPL-2.0-or-later
// Seeded jobs with concurrent runs, random options and random faults. DWM_SEED=N repeats one of them.
#include <stdlib.h>

#include "checks.h"

enum {
    SEEDS = 1000,
    MOST_NODES = 5,
    MOST_RUNS = 4,
    STEPS = 12,
};

static struct {
    uint32_t seed;
    unsigned short random[3];
    world_node_t nodes[MOST_NODES];
    uint32_t node_count, broken_node;
    double scale_s, failing_share;
    bool has_lost_attempts;
    run_t *runs[MOST_RUNS];
    uint32_t run_count;
} job;

#define CHECK(condition)                                                                                     \
    if (!(condition))                                                                                        \
    fail_msg("seed %u: %s", job.seed, #condition)

static double uniform(void)
{
    return erand48(job.random);
}

static uint32_t below(uint32_t count)
{
    return count * uniform();
}

static conduct_t conduct(start_t start)
{
    if (start.node == job.broken_node)
        return (conduct_t){0.002, .status = 1};
    return (conduct_t){job.scale_s * (below(20) ? 0.5 + uniform() : 30),
                       .status = uniform() < job.failing_share, .sleeps = below(3) == 0};
}

static void begin(uint32_t seed)
{
    job = (typeof(job)){seed, .random = {0x330e, seed, seed >> 16}};
    job.node_count = 1 + below(MOST_NODES);
    for (uint32_t id = 0; id < job.node_count; id++)
        job.nodes[id] = (world_node_t){1 + below(4), below(2) ? 1 : 0.1 + uniform(), .cpus = below(3)};
    job.broken_node = below(2 * MOST_NODES);
    job.scale_s = pow(10, -2.5 + 3 * uniform());
    job.failing_share = below(2) ? 0 : uniform();
    world_begin(job.nodes, job.node_count, pow(10, -4 + 2.5 * uniform()));
}

static void start_run(void)
{
    plan_t plan = {.commands = 1 + below(below(2) ? 8 : 80), .conduct = conduct, .prints = true};
    plan.options.slots = below(2) ? 0 : 1 + below(4);
    plan.options.tries = 1 + below(3);
    plan.options.speculate = below(3) == 0;
    plan.arrival_s = below(4) ? 0 : job.scale_s * uniform();
    job.runs[job.run_count++] = world_start(plan);
}

static void take_step(void)
{
    uint32_t node = below(job.node_count), kind = below(12);
    job.has_lost_attempts |= kind <= 3;
    if (kind == 0)
        world_lose_node(node);
    else if (kind == 1)
        world_lose_worker(node, below(job.nodes[node].tasks), 0);
    else if (kind <= 3)
        world_set_owner(node, below(3));
    else if (kind <= 5)
        world_freeze(job.runs[below(job.run_count)], 2 * uniform());
    else if (kind <= 8 && job.run_count < MOST_RUNS)
        start_run();
    world_pass(3 * job.scale_s * uniform());
}

static void check_fate(const run_t *run, const fate_t *fate)
{
    const options_t *options = &run->plan.options;
    CHECK(fate->settled == 1 || (fate->settled == 0 && farm_state(run->farm).usable_slots == 0));
    CHECK(options->speculate || fate->most_running <= 1);
    if (!job.has_lost_attempts)
        CHECK(fate->failures <= options->tries * (options->speculate ? JOB_MOST_HOLDERS : 1));
    if (!job.has_lost_attempts && !options->speculate)
        CHECK(fate->kills == 0 && fate->starts <= fate->failures + 1);
    if (fate->settled && fate->ending.exit_status)
        CHECK(fate->failures >= options->tries);
    if (fate->settled && !fate->ending.signal)
        CHECK(strlen(fate->printed) == 2 && fate->printed[1] == (char)('0' + fate->node));
}

static void check_run(const run_t *run)
{
    CHECK(world_finish(run, 1e5));
    for (uint64_t number = 1; number <= run->plan.commands; number++)
        check_fate(run, &run->fates[number]);
    uint32_t limit = run->plan.options.slots;
    CHECK(!limit || run->most_job_slot <= limit);
    CHECK(!limit || job.has_lost_attempts || run->most_running <= limit);
}

static void every_run_ends_and_settles_each_command_once(void **state)
{
    const char *chosen = getenv("DWM_SEED");
    uint32_t first = chosen ? strtoul(chosen, NULL, 10) : 0;
    for (uint32_t seed = first; seed < first + (chosen ? 1 : SEEDS); seed++) {
        begin(seed);
        start_run();
        for (int step = below(STEPS); step > 0; step--)
            take_step();
        // Some owners stay, so that runs must end in spite of them; but a job that only crawls takes too
        // long.
        world_pass(30 * job.scale_s);
        for (uint32_t id = 0; id < job.node_count; id++)
            if (job.scale_s > 0.01)
                world_set_owner(id, false);
        for (uint32_t i = 0; i < job.run_count; i++)
            check_run(job.runs[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_run_ends_and_settles_each_command_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
