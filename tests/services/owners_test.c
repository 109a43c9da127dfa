// SPDX-License-Identifier: GPL-2.0-or-later
#include "fake.h"
#include "services/owners/messages.h"

static struct {
    unsigned changes, looks;
    uint32_t id;
    bool holds_back;
} listener;

static void on_change(void *unused, uint32_t id)
{
    listener.changes++;
    listener.id = id;
}

static bool holds_back(const void *unused)
{
    return listener.holds_back;
}

static void on_look(void *unused)
{
    listener.looks++;
}

static owners_t *open_root(void)
{
    OPEN(2, 1, .halves = FAKE_ROOT_ALONE, .is_bare = true);
    memset(&listener, 0, sizeof listener);
    owners_t *owners = owners_create(fake_root());
    owners_listen(owners, on_change, NULL);
    return owners;
}

static lookout_t *open_shared_node(void)
{
    static const lookout_listener_t functions = {holds_back, on_look};
    OPEN(1, 1, .halves = FAKE_NODES_ALONE, .is_bare = true, .is_shared = true);
    memset(&listener, 0, sizeof listener);
    lookout_t *lookout = lookout_create(fake_node(0));
    lookout_listen(lookout, &functions, NULL);
    assert_int_equal(HEAR(fake_roots_end(0), owner_news)->owner, WIRE_OWNER_AWAY);
    return lookout;
}

static void listeners_hear_whose_owner_has_come(void **state)
{
    owners_t *owners = open_root();
    SAY(fake_nodes_end(1), owner_news, WIRE_OWNER_BUSY);
    assert_int_equal(listener.changes, 1);
    assert_int_equal(listener.id, 1);
    assert_int_equal(owners_state(owners, 1), WIRE_OWNER_BUSY);
    assert_int_equal(owners_state(owners, 0), WIRE_NO_OWNER);
}

static void an_unknown_state_is_refused(void **state)
{
    open_root();
    SAY(fake_nodes_end(1), owner_news, WIRE_OWNER_COUNT);
    assert_true(fake_is_cut(fake_nodes_end(1)));
    assert_int_equal(listener.changes, 0);
}

static void a_node_that_has_left_yields_no_more(void **state)
{
    owners_t *owners = open_root();
    SAY(fake_nodes_end(1), owner_news, WIRE_OWNER_LACKS_MEMORY);
    fake_leave(1);
    fake_leave(0);
    assert_int_equal(owners_state(owners, 1), WIRE_OWNER_AWAY);
    assert_int_equal(owners_state(owners, 0), WIRE_NO_OWNER);
}

static void a_node_that_is_not_shared_never_looks(void **state)
{
    OPEN(1, 1, .halves = FAKE_NODES_ALONE);
    fake_outside.owners[0] = WIRE_OWNER_BUSY;
    assert_int_equal(fake_timers(), 0);
    fake_pass(10);
    assert_null(TAKE(fake_roots_end(0), owner_news));
}

static void a_shared_node_tells_each_change_once(void **state)
{
    lookout_t *lookout = open_shared_node();
    fake_outside.owners[0] = WIRE_OWNER_BUSY;
    fake_pass(5);
    assert_int_equal(HEAR(fake_roots_end(0), owner_news)->owner, WIRE_OWNER_BUSY);
    assert_null(TAKE(fake_roots_end(0), owner_news));
    assert_int_equal(lookout_state(lookout), WIRE_OWNER_BUSY);
}

static void without_an_agent_the_owner_counts_as_away(void **state)
{
    lookout_t *lookout = open_shared_node();
    fake_outside.owners[0] = WIRE_OWNER_BUSY;
    fake_pass(1);
    fake_outside.owners[0] = WIRE_NO_OWNER;
    fake_pass(1);
    assert_int_equal(lookout_state(lookout), WIRE_OWNER_AWAY);
}

static void a_listener_can_hold_a_change_back(void **state)
{
    lookout_t *lookout = open_shared_node();
    listener.holds_back = true;
    fake_outside.owners[0] = WIRE_OWNER_BUSY;
    fake_pass(1);
    assert_true(listener.looks > 0);
    assert_null(TAKE(fake_roots_end(0), owner_news));
    assert_int_equal(lookout_state(lookout), WIRE_OWNER_AWAY);
    listener.holds_back = false;
    fake_pass(1);
    assert_int_equal(HEAR(fake_roots_end(0), owner_news)->owner, WIRE_OWNER_BUSY);
}

static bool wants_watch(const void *is_wanted)
{
    return *(const bool *)is_wanted;
}

static void a_sleeping_lookout_looks_as_soon_as_work_opens(void **state)
{
    static const node_service_t work = {.wants_watch = wants_watch};
    static bool is_open;
    lookout_sleep_when_idle(open_shared_node());
    node_add_service(fake_node(0), &work, &is_open);
    fake_pass(1);
    assert_int_equal(fake_timers(), 0);
    fake_outside.owners[0] = WIRE_OWNER_BUSY;
    is_open = true;
    fake_settle();
    assert_int_equal(HEAR(fake_roots_end(0), owner_news)->owner, WIRE_OWNER_BUSY);
    is_open = false;
    fake_pass(1);
    assert_int_equal(fake_timers(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(listeners_hear_whose_owner_has_come),
        cmocka_unit_test(an_unknown_state_is_refused),
        cmocka_unit_test(a_node_that_has_left_yields_no_more),
        cmocka_unit_test(a_node_that_is_not_shared_never_looks),
        cmocka_unit_test(a_shared_node_tells_each_change_once),
        cmocka_unit_test(without_an_agent_the_owner_counts_as_away),
        cmocka_unit_test(a_listener_can_hold_a_change_back),
        cmocka_unit_test(a_sleeping_lookout_looks_as_soon_as_work_opens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
