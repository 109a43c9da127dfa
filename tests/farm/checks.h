// SPDX-License-Identifier: GPL-2.0-or-later
// What the tests of the farm share.
#ifndef DWM_TESTS_FARM_CHECKS_H
#define DWM_TESTS_FARM_CHECKS_H

#include "../unit/unit.h"
#include "world.h"

#define NODE(count, of_speed)                                                                                \
    {                                                                                                        \
        .tasks = (count), .speed = (of_speed)                                                                \
    }
// As in BEGIN(NODE(2, 1), NODE(2, 0.5)).
#define BEGIN(...)                                                                                           \
    world_begin((world_node_t[]){__VA_ARGS__}, sizeof(world_node_t[]){__VA_ARGS__} / sizeof(world_node_t),   \
                1e-4)

// Both fail the test if the run hangs.
void finish(const run_t *run);
run_t *run_to_end(plan_t plan);

// Each command has been settled once, and never ran twice at once.
void assert_settled_once(const run_t *run);
// And it has started only once.
void assert_ran_once(const run_t *run);

uint64_t count_settled_on(const run_t *run, uint32_t node);
uint64_t count_starts(const run_t *run);
run_close_t summary_of(const run_t *run);

#endif
