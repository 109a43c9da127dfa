// SPDX-License-Identifier: GPL-2.0-or-later
// The ledger by itself. contest_test.c has it under random work.
#include "sched/capacity.h"

#include "../unit/unit.h"
#include "sched/split.h"

enum {
    GPU = NEEDS_WHOLE_GPU
};

static capacity_t *ledger;

static int begin(void **state)
{
    ledger = capacity_create();
    return !ledger;
}

static int end(void **state)
{
    capacity_destroy(ledger);
    return 0;
}

static void add(capacity_node_t node)
{
    node.speed = node.speed ? node.speed : 1;
    node.end_s = node.end_s ? node.end_s : INFINITY;
    node.tasks = node.tasks ? node.tasks : 1;
    node.task_cpus = node.cpus / node.tasks;
    assert_true(capacity_add_node(ledger, &node));
}

// NULL if there is no room.
static booking_t *book(needs_t needs)
{
    capacity_request_t request = {.needs = needs};
    uint32_t node = capacity_find(ledger, &request, 0);
    return node == CAPACITY_NO_NODE ? NULL : capacity_book(ledger, &request, node);
}

static needs_t read_need(need_kind_t kind, const char *text)
{
    needs_t needs = {0};
    assert_true(needs_read(&needs, kind, text));
    return needs;
}

static void needs_are_read_in_slurms_units(void **state)
{
    assert_int_equal(read_need(NEED_CPUS, " 4\r").cpus, 4);
    assert_int_equal(read_need(NEED_CPUS, "4.0").cpus, 4);
    assert_int_equal(read_need(NEED_MEM, "500").mem_mib, 500);
    assert_int_equal(read_need(NEED_MEM, "1.5g").mem_mib, 1536);
    assert_int_equal(read_need(NEED_MEM, "2 GiB").mem_mib, 2048);
    assert_int_equal(read_need(NEED_MEM, "1K").mem_mib, 1);
    assert_int_equal(read_need(NEED_GPUS, "2").gpu_parts, 2 * GPU);
    assert_int_equal(read_need(NEED_GPUS, ".25").gpu_parts, GPU / 4);
    assert_int_equal(read_need(NEED_GPUS, "1/3").gpu_parts, GPU / 3);
    assert_int_equal(read_need(NEED_TIME, "90").time_s, 5400);
    assert_int_equal(read_need(NEED_TIME, "1:30").time_s, 90);
    assert_int_equal(read_need(NEED_TIME, "1:30:05").time_s, 5405);
    assert_int_equal(read_need(NEED_TIME, "2-12").time_s, 216000);
    assert_int_equal(read_need(NEED_TIME, "1-0:30").time_s, 88200);
}

static void other_texts_are_refused(void **state)
{
    static const char *const BAD[NEED_KINDS][8] = {
        {"", "0", "-1", "1.5", "four", "1e3", "99999999999", "2 3"},
        {"", "0", "G", "4X", "4GG", "1,5G", "9999999T", "-1"},
        {"", "1.5", "1/0", "0/0", "0.0001", "a100:1", "257", "."},
        {"", "1h", "1:", "1:2:3:4", "-5", "1.5", "1-", "99999-0"}};
    for (need_kind_t kind = 0; kind < NEED_KINDS; kind++)
        for (int i = 0; i < 8; i++)
            if (needs_read(&(needs_t){0}, kind, BAD[kind][i]))
                fail_msg("%s takes \"%s\"", needs_option(kind), BAD[kind][i]);
}

static void the_fastest_node_with_room_comes_first(void **state)
{
    add((capacity_node_t){.speed = 1, .cpus = 8});
    add((capacity_node_t){.speed = 3, .cpus = 2});
    add((capacity_node_t){.speed = 2, .cpus = 4});
    assert_int_equal(book((needs_t){.cpus = 3})->node, 2);
    assert_int_equal(book((needs_t){.cpus = 2})->node, 1);
    assert_int_equal(book((needs_t){.cpus = 2})->node, 0);
    assert_int_equal(book((needs_t){.cpus = 1})->node, 2);
    add((capacity_node_t){.speed = 9, .cpus = 1});
    assert_int_equal(book((needs_t){.cpus = 1})->node, 3);
}

static void commands_share_a_core_only_when_they_must(void **state)
{
    add((capacity_node_t){.cpus = 6, .threads = 2});
    assert_int_equal(book((needs_t){.cpus = 1})->cpus[0], 0);
    const booking_t *pair = book((needs_t){.cpus = 2});
    assert_int_equal(pair->cpus[0], 2);
    assert_int_equal(pair->cpus[1], 3);
    assert_int_equal(book((needs_t){.cpus = 1})->cpus[0], 4);
    assert_int_equal(book((needs_t){.cpus = 1})->cpus[0], 1);
}

static void fractions_fill_one_gpu_and_leave_the_other_whole(void **state)
{
    add((capacity_node_t){.cpus = 8, .gpus = 2, .shares = &(capacity_task_t){{{3}}, {{3}}}});
    for (int i = 0; i < 3; i++)
        assert_int_equal(book((needs_t){1, .gpu_parts = GPU / 3})->gpus.words[0], 1);
    assert_int_equal(book((needs_t){1, .gpu_parts = GPU})->gpus.words[0], 2);
    assert_null(book((needs_t){1, .gpu_parts = GPU / 3}));
    assert_null(book((needs_t){0}));
}

static void a_misfit_is_told_what_is_lacking(void **state)
{
    char text[256];
    add((capacity_node_t){.cpus = 8, .mem_mib = 1024});
    add((capacity_node_t){.cpus = 2,
                          .mem_mib = 4096,
                          .gpus = 2,
                          .tasks = 2,
                          .shares = (capacity_task_t[]){{{{1}}, {{1}}}, {{{2}}, {{2}}}}});
    assert_null(capacity_misfit(ledger, (needs_t){2, 4096, .gpu_parts = GPU}, text, sizeof text));
    assert_string_equal(capacity_misfit(ledger, (needs_t){.cpus = 9}, text, sizeof text),
                        "it needs 9 CPUs, and there are at most 8 on one node");
    assert_string_equal(capacity_misfit(ledger, (needs_t){4, .mem_mib = 2048}, text, sizeof text),
                        "it needs 4 CPUs and 2 GiB, and no single node has all of that");
    assert_non_null(strstr(capacity_misfit(ledger, (needs_t){1, .gpu_parts = 2 * GPU}, text, sizeof text),
                           "at most 1 of the GPUs"));
    capacity_set_open(ledger, 1, false);
    assert_non_null(
        strstr(capacity_misfit(ledger, (needs_t){1, .gpu_parts = 1}, text, sizeof text), "there is no GPU"));
}

static void a_node_that_ends_too_soon_is_passed_over(void **state)
{
    add((capacity_node_t){.speed = 2, .end_s = 60, .cpus = 2});
    add((capacity_node_t){.cpus = 1});
    assert_int_equal(book((needs_t){1, .time_s = 61})->node, 1);
    assert_null(book((needs_t){1, .time_s = 61}));
    assert_int_equal(book((needs_t){1, .time_s = 60})->node, 0);
}

static void a_wait_for_a_gpu_keeps_no_more_cpus_idle_than_it_needs(void **state)
{
    add((capacity_node_t){.cpus = 5, .gpus = 1, .shares = &(capacity_task_t){{{1}}, {{1}}}});
    booking_t *first = book((needs_t){1, .gpu_parts = GPU / 2});
    capacity_request_t waiting = {.needs = {2, .gpu_parts = GPU}};
    assert_int_equal(capacity_reserve(ledger, &waiting, 0, 1), 0);
    assert_null(book((needs_t){1, .gpu_parts = GPU / 2}));
    assert_non_null(book((needs_t){.cpus = 2}));
    assert_null(book((needs_t){.cpus = 1}));
    capacity_release(ledger, first);
    assert_int_equal(capacity_find(ledger, &waiting, 1), 0);
}

static void a_paused_command_lends_its_cpus_and_gets_the_same_back(void **state)
{
    add((capacity_node_t){.cpus = 2, .mem_mib = 100});
    booking_t *parent = book((needs_t){2, .mem_mib = 60});
    capacity_pause(ledger, parent);
    assert_null(book((needs_t){1, .mem_mib = 50}));
    assert_false(capacity_can_drain(ledger, (needs_t){1, .mem_mib = 50}));
    booking_t *child = book((needs_t){1, .mem_mib = 40});
    capacity_resume(ledger, parent);
    assert_int_equal(parent->state, BOOKING_RESUMING);
    assert_null(book((needs_t){.cpus = 1}));
    capacity_release(ledger, child);
    assert_int_equal(parent->state, BOOKING_ACTIVE);
}

static uint64_t looks;

static bool counts_looks(const void *unused, uint32_t node)
{
    looks++;
    return false;
}

static void a_search_among_10000_nodes_looks_at_one(void **state)
{
    for (int id = 0; id < 10000; id++)
        add((capacity_node_t){.speed = 1 + id % 7, .cpus = 4, .tasks = 4});
    for (uint32_t cpus = 3, found = 0; found < 20000; found++, cpus = found < 10000 ? 3 : 0) {
        capacity_request_t request = {.needs.cpus = cpus, .avoids = counts_looks};
        assert_non_null(capacity_book(ledger, &request, capacity_find(ledger, &request, 0)));
    }
    assert_null(book((needs_t){.cpus = 1}));
    assert_int_equal(looks, 20000);
}

static void tasks_are_split_into_the_largest_equal_parts(void **state)
{
    capacity_node_t nodes[2] = {{.cpus = 8, .tasks = 1}, {.cpus = 8, .tasks = 1}};
    assert_int_equal(split_tasks(nodes, 2, 2).cpus, 0);
    assert_int_equal(split_tasks(nodes, 2, 4).cpus, 4);
    assert_int_equal(split_tasks(nodes, 2, 5).cpus, 2);
    assert_int_equal(split_tasks(nodes, 2, 99).cpus, 1);
    nodes[0].gpus = 2;
    nodes[0].shares = &(capacity_task_t){{{3}}, {{3}}};
    assert_int_equal(split_tasks(nodes, 1, 2).gpu_parts, GPU);
    assert_int_equal(split_tasks(nodes, 1, 6).gpu_parts, GPU / 3);
    assert_int_equal(split_tasks(nodes, 2, 6).cpus, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(needs_are_read_in_slurms_units),
        TEST(other_texts_are_refused),
        TEST(the_fastest_node_with_room_comes_first),
        TEST(commands_share_a_core_only_when_they_must),
        TEST(fractions_fill_one_gpu_and_leave_the_other_whole),
        TEST(a_misfit_is_told_what_is_lacking),
        TEST(a_node_that_ends_too_soon_is_passed_over),
        TEST(a_wait_for_a_gpu_keeps_no_more_cpus_idle_than_it_needs),
        TEST(a_paused_command_lends_its_cpus_and_gets_the_same_back),
        TEST(a_search_among_10000_nodes_looks_at_one),
        TEST(tasks_are_split_into_the_largest_equal_parts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
