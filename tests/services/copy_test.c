// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>

#include "fake_workers.h"
#include "services/copy/messages.h"

static link_t *offer(void)
{
    link_t *client = fake_client();
    SAY(client, copy_offer, .destination = "/to", .size = 5);
    return client;
}

static link_t *open_copy(void)
{
    OPEN_WORKERS(WORKERS_FOR_CLIENT, 3, 1);
    return offer();
}

static void expect_verdict(link_t *client, uint32_t node, copy_state_t state)
{
    const copy_verdict_t *verdict = HEAR(client, copy_verdict);
    assert_int_equal(verdict->node, node);
    assert_int_equal(verdict->state, state);
}

static void the_offer_waits_for_the_workers_and_then_reaches_each_once(void **state)
{
    OPEN(2, 1);
    worker_come(0, WORKERS_FOR_CLIENT);
    link_t *client = offer();
    assert_null(TAKE(client, copy_roster));
    worker_come(1, WORKERS_FOR_CLIENT);
    wire_reader_t nodes = bytes_reader(HEAR(client, copy_roster)->nodes);
    for (uint32_t id = 0; id < 2; id++) {
        copy_node_t node;
        assert_true(message_next(&nodes, &copy_node_type, &node));
        assert_string_equal(node.name, id ? "n1" : "n0");
        assert_string_equal(HEAR(worker[id], copy_offer)->destination, "/to");
        assert_null(TAKE(worker[id], copy_offer));
    }
}

static void a_verdict_bears_the_node_that_it_came_from(void **state)
{
    link_t *client = open_copy();
    SAY(worker[2], copy_verdict, 0, COPY_FAILED, "the disk is full");
    const copy_verdict_t *verdict = HEAR(client, copy_verdict);
    assert_int_equal(verdict->node, 2);
    assert_string_equal(verdict->why, "the disk is full");
}

static void the_sum_reaches_every_worker(void **state)
{
    SAY(open_copy(), copy_sum, 1, 2);
    for (uint32_t id = 0; id < 3; id++)
        assert_int_equal(HEAR(worker[id], copy_sum)->high, 2);
}

static void a_sum_without_an_offer_is_refused(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_CLIENT, 1, 1);
    link_t *client = fake_client();
    SAY(client, copy_sum);
    assert_true(fake_is_cut(client));
}

static void a_dead_worker_fails_its_node_and_a_lost_node_is_told_apart(void **state)
{
    link_t *client = open_copy();
    fake_hang_up(worker[1]);
    expect_verdict(client, 1, COPY_FAILED);
    fake_lose(2, true);
    expect_verdict(client, 2, COPY_LOST);
    assert_null(TAKE(client, copy_verdict));
}

static void losses_before_the_offer_are_told_too(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_CLIENT, 3, 1);
    fake_hang_up(worker[0]);
    fake_lose(2, false);
    link_t *client = offer();
    expect_verdict(client, 0, COPY_FAILED);
    expect_verdict(client, 2, COPY_LOST);
    HEAR(worker[1], copy_offer);
}

static void a_node_that_cannot_listen_fails_its_copy(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_CLIENT, 2, 1);
    fake_outside.listen_error = EMFILE;
    assert_contains(HEAR(offer(), copy_verdict)->why, "its broker cannot listen");
    assert_null(TAKE(worker[0], copy_offer));
}

static void a_silent_worker_is_named_to_the_client(void **state)
{
    link_t *client = open_copy();
    link_pause(worker[1], true);
    fake_pass(2 * FAKE_SILENCE_TICKS);
    assert_contains(HEAR(client, client_note)->text, "rank 1 on n1");
}

static void a_client_hears_why_no_workers_will_come(void **state)
{
    OPEN(2, 1);
    worker_come(0, WORKERS_FOR_CLIENT);
    link_t *client = offer();
    fake_trouble("a node has no broker");
    assert_string_equal(HEAR(client, refusal)->reason, "a node has no broker");
}

static void a_second_offer_is_refused_and_the_first_goes_on(void **state)
{
    link_t *client = open_copy();
    assert_true(fake_is_cut(offer()));
    SAY(worker[0], copy_verdict, .state = COPY_READY);
    expect_verdict(client, 0, COPY_READY);
}

static void the_clients_end_dismisses_the_workers(void **state)
{
    fake_hang_up(open_copy());
    for (uint32_t id = 0; id < 3; id++)
        assert_false(HEAR(worker[id], worker_dismiss)->has_failed);
    assert_true(fake_is_cut(offer()));
    assert_int_equal(fake_timers(), 0);
}

static void another_clients_sum_is_refused(void **state)
{
    open_copy();
    link_t *other = fake_client();
    SAY(other, copy_sum);
    assert_true(fake_is_cut(other));
    assert_null(TAKE(worker[0], copy_sum));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_offer_waits_for_the_workers_and_then_reaches_each_once),
        cmocka_unit_test(a_verdict_bears_the_node_that_it_came_from),
        cmocka_unit_test(the_sum_reaches_every_worker),
        cmocka_unit_test(a_sum_without_an_offer_is_refused),
        cmocka_unit_test(a_dead_worker_fails_its_node_and_a_lost_node_is_told_apart),
        cmocka_unit_test(losses_before_the_offer_are_told_too),
        cmocka_unit_test(a_node_that_cannot_listen_fails_its_copy),
        cmocka_unit_test(a_silent_worker_is_named_to_the_client),
        cmocka_unit_test(a_client_hears_why_no_workers_will_come),
        cmocka_unit_test(a_second_offer_is_refused_and_the_first_goes_on),
        cmocka_unit_test(the_clients_end_dismisses_the_workers),
        cmocka_unit_test(another_clients_sum_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
