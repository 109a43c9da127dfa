// SPDX-License-Identifier: GPL-2.0-or-later
// A node's executor: its offer, and the workers that it has forked. The test plays the root.
#include <signal.h>

#include "fake_workers.h"
#include "services/executors/messages.h"

enum {
    RUN = 1,
    FORKED = 2, // the first number beyond the tasks'
};

static link_t *root;

// Each task sees one GPU.
static void come(uint32_t task)
{
    worker[task] = fake_task(0, task);
    SAY(worker[task], task_resources, .cpus = 2, .mask = {"\3", 1}, .gpus = task ? "7" : "5", .share = {{1}});
    SAY(worker[task], worker_attach, .lifetime = WORKERS_FOR_JOB, .name = "");
}

static void open_node(uint32_t tasks)
{
    OPEN(1, 2, .halves = FAKE_NODES_ALONE);
    root = fake_roots_end(0);
    for (uint32_t task = 0; task < tasks; task++)
        come(task);
    SAY(root, run_setup, .run = RUN);
}

static void order(uint64_t gpus)
{
    SAY(root, run_orders, RUN, .task = FORKED, .commands = 1, .orders = bytes_of_text("a"),
        .binding = {{"\2", 1}, {{gpus}}, 500});
}

static link_t *be_forked(uint32_t task)
{
    link_t *link = fake_caller(0);
    SAY(link, worker_forked, HEAR(worker[task], worker_fork)->serial);
    HEAR(link, worker_welcome);
    return link;
}

static void finish(link_t *forked)
{
    HEAR(forked, run_orders);
    SAY(forked, run_replies, RUN, .finished = 1);
    assert_int_equal(HEAR(root, run_replies)->task, FORKED);
}

static void the_offer_comes_once_all_tasks_have_spoken_and_again_on_request(void **state)
{
    open_node(1);
    assert_null(TAKE(root, executor_offer));
    come(1);
    assert_int_equal(HEAR(root, executor_offer)->gpus, 2);
    SAY(root, executor_ask);
    assert_int_equal(COUNT(root, executor_offer), 1);
}

static void the_offer_does_not_wait_for_a_task_that_has_exited(void **state)
{
    open_node(1);
    fake_exit(1);
    assert_int_equal(HEAR(root, executor_offer)->gpus, 1);
}

static void a_worker_is_forked_once_and_gets_what_has_waited_for_it(void **state)
{
    open_node(2);
    order(0);
    link_t *forked = be_forked(0);
    assert_int_equal(HEAR(forked, run_setup)->run, RUN);
    assert_int_equal(HEAR(forked, worker_binding)->cpus, 1);
    finish(forked);
    order(0);
    finish(forked);
    assert_int_equal(COUNT(forked, run_setup) + COUNT(forked, worker_binding), 0);
    assert_int_equal(COUNT(worker[0], worker_fork) + COUNT(worker[1], worker_fork), 0);
}

static void a_worker_comes_from_a_task_that_can_use_the_gpus(void **state)
{
    open_node(2);
    order(0x1);
    link_t *first = be_forked(0);
    finish(first);
    order(0x2);
    HEAR(first, worker_dismiss);
    link_t *second = be_forked(1);
    const worker_binding_t *binding = HEAR(second, worker_binding);
    assert_true(binding->gpus.words[0] == 0x1 && binding->gpu_part == 500);
    fake_hang_up(first);
    finish(second);
    order(0x3);
    assert_int_equal(COUNT(root, executor_loss), 1);
}

static void orders_that_cross_a_loss_are_dropped(void **state)
{
    open_node(2);
    order(0);
    SAY(be_forked(0), worker_gone, .signal = SIGTERM);
    const executor_loss_t *loss = HEAR(root, executor_loss);
    assert_true(loss->worker == FORKED && loss->signal == SIGTERM);
    order(0);
    assert_null(TAKE(worker[0], worker_fork));
    fake_say(root, (message_t){&executor_loss_type, loss});
    order(0);
    assert_int_equal(COUNT(be_forked(0), run_orders), 1);
}

static void an_idle_worker_that_dies_is_no_loss(void **state)
{
    open_node(2);
    order(0);
    link_t *forked = be_forked(0);
    finish(forked);
    fake_hang_up(forked);
    order(0);
    finish(be_forked(0));
    assert_null(TAKE(root, executor_loss));
}

static void a_worker_goes_with_its_task_and_is_lost_only_once_it_has_ended(void **state)
{
    open_node(2);
    order(0);
    link_t *forked = be_forked(0);
    fake_hang_up(worker[0]);
    HEAR(forked, worker_dismiss);
    assert_null(TAKE(root, executor_loss));
    fake_hang_up(forked);
    fake_say(root, (message_t){&executor_loss_type, HEAR(root, executor_loss)});
    order(0);
    finish(be_forked(1));
}

static bool always(const void *unused)
{
    return true;
}

static void a_worker_that_does_not_come_is_lost_and_later_sent_away(void **state)
{
    open_node(2);
    static const node_service_t ticking = {.wants_watch = always};
    node_add_service(fake_node(0), &ticking, NULL);
    order(0);
    fake_pass(5 * FAKE_SILENCE_TICKS);
    HEAR(root, executor_loss);
    link_t *late = fake_caller(0);
    SAY(late, worker_forked, HEAR(worker[0], worker_fork)->serial);
    HEAR(late, worker_dismiss);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_offer_comes_once_all_tasks_have_spoken_and_again_on_request),
        cmocka_unit_test(the_offer_does_not_wait_for_a_task_that_has_exited),
        cmocka_unit_test(a_worker_is_forked_once_and_gets_what_has_waited_for_it),
        cmocka_unit_test(a_worker_comes_from_a_task_that_can_use_the_gpus),
        cmocka_unit_test(orders_that_cross_a_loss_are_dropped),
        cmocka_unit_test(an_idle_worker_that_dies_is_no_loss),
        cmocka_unit_test(a_worker_goes_with_its_task_and_is_lost_only_once_it_has_ended),
        cmocka_unit_test(a_worker_that_does_not_come_is_lost_and_later_sent_away),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
