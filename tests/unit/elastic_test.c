// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include <math.h>
#include <unistd.h>

#include "sched/packing.h"
#include "sched/surplus.h"
#include "sdwm/elastic/resized.h"

// Takes NAME=VALUE strings, and then NULL.
static char *changes(const char *nodes, uint32_t gpus, char *const *variables)
{
    static char text[1024];
    char **before = environ;
    environ = (char **)variables;
    FILE *out = fmemopen(text, sizeof text, "w");
    *text = '\0';
    resized_print(&(resized_t){7, ",n1,n2,n10,n11,", nodes, "LIST", gpus}, out);
    fclose(out);
    environ = before;
    return text;
}

static void variables_follow_the_nodes_that_are_left(void **state)
{
    char *variables[] = {"SLURM_JOB_NODELIST=n[1-2,10-11]",
                         "SLURM_NODELIST=n[1-2,10-11]",
                         "SLURM_NNODES=4",
                         "SLURM_JOB_CPUS_PER_NODE=8(x3),16",
                         "SLURM_TASKS_PER_NODE=3,2(x2),1",
                         "SLURM_NTASKS=8",
                         "SLURM_GPUS=a100:8",
                         NULL};
    assert_string_equal(changes(",n1,n10,n11,", 6, variables),
                        "SLURM_DWM_SHRUNK=7\nSLURM_JOB_NODELIST=LIST\nSLURM_NODELIST=LIST\nSLURM_NNODES=3\n"
                        "SLURM_JOB_CPUS_PER_NODE=8(x2),16\nSLURM_TASKS_PER_NODE=3,2,1\nSLURM_NTASKS=6\n"
                        "SLURM_GPUS=a100:6\n");
    assert_string_equal(changes(",n1,n2,n10,n11,", 8, variables), "");
}

static void what_the_user_or_a_step_has_set_stays(void **state)
{
    char *variables[] = {"SLURM_JOB_NODELIST=n[1-2,10-11]",
                         "SLURM_NODELIST=n2",
                         "SLURM_NNODES=1",
                         "SLURM_TASKS_PER_NODE=2",
                         "SLURM_NTASKS=2",
                         "SLURM_GPUS=1",
                         "SLURM_JOB_CPUS_PER_NODE=4(x4000000000)",
                         NULL};
    assert_string_equal(changes(",n1,n2,", 2, variables), "SLURM_DWM_SHRUNK=7\nSLURM_JOB_NODELIST=LIST\n");
}

// Gives each node's verdict as a letter, by id. Node 0 is home, and each has two slots.
static const char *pack(const double speeds[4], const uint32_t busy[4], packing_demand_t demand)
{
    static char verdicts[5];
    packing_node_t nodes[4];
    for (uint32_t id = 0; id < 4; id++)
        nodes[id] = (packing_node_t){speeds[id], id, id == 0, 2, .busy = busy[id]};
    packing_rank(nodes, 4);
    packing_choose(nodes, 4, demand);
    for (int i = 0; i < 4; i++)
        verdicts[nodes[i].id] = "ors"[nodes[i].verdict];
    return verdicts;
}

static const double ALIKE[] = {1, 1.03, 1.02, 1.01}, UNLIKE[] = {1, 1, 3, 4};
static const uint32_t IDLE[] = {0, 0, 0, 0}, FULL[] = {2, 2, 2, 2};

static void few_commands_go_home_unless_another_node_is_twice_as_fast(void **state)
{
    assert_string_equal(pack(ALIKE, IDLE, (packing_demand_t){2, 8, false}), "osss");
    assert_string_equal(pack(UNLIKE, IDLE, (packing_demand_t){3, 8, false}), "ssoo");
}

static void no_node_is_spared_while_commands_may_need_it(void **state)
{
    assert_string_equal(pack(UNLIKE, IDLE, (packing_demand_t){UINT64_MAX, 8, false}), "oooo");
    assert_string_equal(pack(UNLIKE, FULL, (packing_demand_t){1, 8, false}), "oooo");
    assert_string_equal(pack(UNLIKE, FULL, (packing_demand_t){1, 8, true}), "rrro");
    assert_string_equal(pack(UNLIKE, IDLE, (packing_demand_t){UINT64_MAX, 3, false}), "ssoo");
    assert_string_equal(pack(UNLIKE, (uint32_t[]){0, 1, 0, 0}, (packing_demand_t){0, 8, false}), "ooss");
}

static void only_short_commands_are_waited_for(void **state)
{
    assert_true(packing_patience(1, 100).each_s == 2 && packing_patience(1, 100).total_s == 8);
    assert_true(packing_patience(20, 100).total_s == 50);
    assert_true(packing_patience(50, 100).total_s == 0);
    packing_node_t nodes[] = {{.slots = 1, .busy = 1, .held_up = 1}, {.slots = 1, .busy = 1}, {.slots = 1}};
    packing_choose(nodes, 3, (packing_demand_t){1, 3, true});
    assert_true(nodes[1].verdict == PACKING_OPEN && nodes[2].verdict == PACKING_RESERVE);
}

// Nodes 0 to 3 get faster. The first is pinned and idle, and node 1 alone has a GPU.
static const char *surplus(uint32_t busy, const needs_t *waiting, size_t count)
{
    static char ids[5];
    capacity_node_t has[4];
    surplus_node_t nodes[4];
    for (uint32_t id = 0; id < 4; id++) {
        has[id] = (capacity_node_t){1 + id, INFINITY, 4, 1, 1000, id == 1, 1, 4, .shares = NULL};
        nodes[id] = (surplus_node_t){&has[id], id, id == busy, .is_pinned = id == 0};
    }
    has[1].shares = &(const capacity_task_t){{{1}}, {{1}}};
    uint32_t found[4];
    size_t size = surplus_choose(nodes, 4, waiting, count, found);
    for (size_t i = 0; i < size; i++)
        ids[i] = '0' + found[i];
    ids[size] = '\0';
    return ids;
}

static void the_slowest_nodes_go_and_room_stays_for_what_waits(void **state)
{
    assert_string_equal(surplus(9, NULL, 0), "123");
    assert_string_equal(surplus(3, NULL, 0), "12");
    assert_string_equal(surplus(9, (needs_t[]){{.cpus = 2}, {.cpus = 2}}, 2), "123");
    assert_string_equal(surplus(9, (needs_t[]){{.cpus = 3}, {.cpus = 2}}, 2), "12");
    assert_string_equal(surplus(3, (needs_t[]){{.cpus = 3}, {.cpus = 2}}, 2), "1");
    assert_string_equal(surplus(9, (needs_t[]){{.cpus = 1, .gpu_parts = NEEDS_WHOLE_GPU}}, 1), "23");
}

static void a_single_resize_waits_for_more_nodes_only_while_that_pays(void **state)
{
    assert_true(surplus_is_due(&(surplus_wait_t){0}, 3, 0, 100));
    surplus_wait_t wait = {0};
    assert_false(surplus_is_due(&wait, 0, 0, 90));
    assert_false(surplus_is_due(&wait, 1, 8, 100));
    assert_false(surplus_is_due(&wait, 1, 8, 120));
    assert_false(surplus_is_due(&wait, 7, 2, 121));
    assert_true(surplus_is_due(&wait, 7, 2, 125));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(variables_follow_the_nodes_that_are_left),
        cmocka_unit_test(what_the_user_or_a_step_has_set_stays),
        cmocka_unit_test(few_commands_go_home_unless_another_node_is_twice_as_fast),
        cmocka_unit_test(no_node_is_spared_while_commands_may_need_it),
        cmocka_unit_test(only_short_commands_are_waited_for),
        cmocka_unit_test(the_slowest_nodes_go_and_room_stays_for_what_waits),
        cmocka_unit_test(a_single_resize_waits_for_more_nodes_only_while_that_pays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
