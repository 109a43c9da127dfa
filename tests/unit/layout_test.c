// SPDX-License-Identifier: GPL-2.0-or-later
// What a node offers, and which real CPUs and GPUs a booking gets. The machine has 16 CPUs.
#include "services/executors/layout.h"
#include "unit.h"

enum {
    MOST_TASKS = 8
};

static unsigned cores;
static layout_t *layout;

// Linux numbers the second thread of each core after all the first.
static unsigned core_of(unsigned cpu)
{
    return cpu % cores;
}

typedef struct {
    task_resources_t all;
    uint16_t masks[MOST_TASKS], allowed;
    const char *gpus[MOST_TASKS];
    uint64_t shares[MOST_TASKS];
    unsigned threads;
} job_t;

// A task without a mask has said nothing.
static const executor_offer_t *lay_out(uint32_t count, job_t job)
{
    task_resources_t tasks[MOST_TASKS];
    const task_resources_t *told[MOST_TASKS] = {0};
    uint8_t masks[MOST_TASKS][2], allowed[] = {job.allowed & 0xff, job.allowed >> 8};
    for (uint32_t i = 0; i < count; i++) {
        masks[i][0] = job.masks[i] & 0xff;
        masks[i][1] = job.masks[i] >> 8;
        tasks[i] = job.all;
        tasks[i].mask = (bytes_t){masks[i], 2};
        tasks[i].allowed = job.allowed ? (bytes_t){allowed, 2} : tasks[i].mask;
        tasks[i].gpus = job.gpus[i] ? job.gpus[i] : "";
        tasks[i].share = (gpuset_t){{job.shares[i]}};
        told[i] = job.masks[i] ? &tasks[i] : NULL;
    }
    cores = job.threads ? 16 / job.threads : 16;
    layout_destroy(layout);
    layout = layout_create(told, count, (layout_machine_t){16, core_of});
    return layout_offer(layout);
}
#define LAY_OUT(count, ...) lay_out(count, (job_t){__VA_ARGS__})

static unsigned bits_of(bytes_t mask)
{
    const uint8_t *bytes = mask.data;
    assert_true(mask.size <= 2);
    return (mask.size > 0 ? bytes[0] : 0) | (mask.size > 1 ? bytes[1] << 8 : 0);
}

static unsigned mask_for(uint8_t booked)
{
    uint8_t mask[EXECUTOR_MASK_BYTES];
    worker_binding_t bound = layout_bind(layout, 0, (binding_t){.cpus = {&booked, 1}}, mask);
    assert_int_equal(bound.cpus, __builtin_popcount(booked));
    return bits_of(bound.mask);
}

static unsigned mask_of_share(uint32_t task)
{
    uint8_t mask[EXECUTOR_MASK_BYTES];
    return bits_of(layout_bind_share(layout, task, mask).mask);
}

static void a_share_is_numbered_as_the_cpus_that_slurm_has_bound_its_task_to(void **state)
{
    const executor_offer_t *offer = LAY_OUT(2, .all = {4, 2, .memory_bytes = 9, .is_pinned = true},
                                            .masks = {0x300, 0x3}, .allowed = 0xffff);
    assert_true(offer->cpus == 4 && offer->task_cpus == 2 && offer->threads == 1 && offer->memory_bytes == 9);
    assert_int_equal(mask_for(0x3), 0x300);
    assert_int_equal(mask_for(0x4), 0x1);
    assert_int_equal(mask_of_share(1), 0);
}

static void the_threads_of_a_core_are_neighbours(void **state)
{
    assert_int_equal(LAY_OUT(1, .all.cpus = 4, .masks = {0x303}, .threads = 2)->threads, 2);
    assert_int_equal(mask_for(0x3), 0x101);
    assert_int_equal(mask_for(0xc), 0x202);
}

static void a_site_that_counts_cores_gives_a_command_all_threads_of_its_own(void **state)
{
    const executor_offer_t *offer = LAY_OUT(1, .all = {2, .is_pinned = true}, .masks = {0x303}, .threads = 2);
    assert_true(offer->cpus == 2 && offer->threads == 1);
    assert_int_equal(mask_for(0x2), 0x202);
}

static void no_cpus_are_picked_where_slurm_does_not_say_which_are_the_jobs(void **state)
{
    assert_int_equal(LAY_OUT(1, .all.cpus = 8, .masks = {0xffff}, .threads = 2)->cpus, 8);
    assert_int_equal(mask_for(0x1), 0xffff);
    LAY_OUT(1, .all = {4, .is_pinned = true}, .masks = {0x3}, .allowed = 0xffff);
    assert_int_equal(mask_for(0x1), 0x3);
}

static void a_whole_node_is_offered_however_its_one_task_is_bound(void **state)
{
    const executor_offer_t *offer =
        LAY_OUT(1, .all = {16, .is_pinned = true}, .masks = {0x1}, .allowed = 0xffff);
    assert_true(offer->cpus == 16 && offer->task_cpus == 16);
    assert_int_equal(mask_for(0x80), 0x80);
}

static void shares_are_bound_if_slurm_was_not_told_their_size(void **state)
{
    const executor_offer_t *offer =
        LAY_OUT(2, .all = {16, 3, .is_pinned = true, .needs_binding = true}, .masks = {0xffff, 0xffff});
    assert_true(offer->cpus == 16 && offer->task_cpus == 3);
    assert_int_equal(mask_of_share(1), 0x38);
}

static void more_tasks_or_cpus_than_there_are_share_them_in_turn(void **state)
{
    const executor_offer_t *offer = LAY_OUT(3, .all.cpus = 2, .masks = {0x30, 0x30, 0x30});
    assert_true(offer->cpus == 3 && offer->task_cpus == 1);
    assert_int_equal(mask_for(0x4), 0x10);
    assert_int_equal(LAY_OUT(1, .all.cpus = 8, .masks = {0x3})->cpus, 8);
    assert_int_equal(mask_for(0x20), 0x2);
    assert_int_equal(mask_for(0xf), 0x3);
}

static void without_slurm_the_cpus_are_those_of_the_mask(void **state)
{
    assert_int_equal(LAY_OUT(2, .masks = {0, 0x1e})->cpus, 4);
    assert_int_equal(mask_for(0x9), 0x12);
}

static void gpus_are_the_same_if_their_names_are(void **state)
{
    const executor_offer_t *offer =
        LAY_OUT(3, .masks = {1, 1, 1}, .gpus = {"4,10", "10,1", ""}, .shares = {0x1, 0x2});
    assert_int_equal(offer->gpus, 3);
    wire_reader_t shares = bytes_reader(offer->shares);
    static const executor_share_t wanted[] = {{{{0x1}}, {{0x3}}}, {{{0x4}}, {{0x6}}}, {{{0}}, {{0}}}};
    for (int task = 0; task < 3; task++) {
        executor_share_t share;
        assert_true(message_next(&shares, &executor_share_type, &share));
        assert_memory_equal(&share, &wanted[task], sizeof share);
    }
    assert_true(layout_reaches(layout, 1, gpuset_range(1, 2)) &&
                !layout_reaches(layout, 0, gpuset_range(1, 2)));
    uint8_t mask[EXECUTOR_MASK_BYTES];
    assert_int_equal(layout_bind(layout, 1, (binding_t){.gpus = {{0x2}}}, mask).gpus.words[0], 0x1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_share_is_numbered_as_the_cpus_that_slurm_has_bound_its_task_to),
        cmocka_unit_test(the_threads_of_a_core_are_neighbours),
        cmocka_unit_test(a_site_that_counts_cores_gives_a_command_all_threads_of_its_own),
        cmocka_unit_test(no_cpus_are_picked_where_slurm_does_not_say_which_are_the_jobs),
        cmocka_unit_test(a_whole_node_is_offered_however_its_one_task_is_bound),
        cmocka_unit_test(shares_are_bound_if_slurm_was_not_told_their_size),
        cmocka_unit_test(more_tasks_or_cpus_than_there_are_share_them_in_turn),
        cmocka_unit_test(without_slurm_the_cpus_are_those_of_the_mask),
        cmocka_unit_test(gpus_are_the_same_if_their_names_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
