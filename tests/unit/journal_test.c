// SPDX-License-Identifier: GPL-2.0-or-later
// What one end of a stream keeps for sending again, and when it acknowledges.
#include "unit.h"

#include "overlay/journal.h"
#include "wire/protocol.h"

static void a_journal_keeps_what_is_unacknowledged_in_order(void **state)
{
    journal_t journal = {0};
    for (uint8_t number = 0; number < 200; number++) {
        parcel_t *parcel = parcel_of_frame(&(frame_t){.body = wire_reader(&number, 1)});
        journal_keep(&journal, parcel);
        parcel_drop(parcel);
        assert_true(journal_acknowledge(&journal, number / 3));
        for (uint64_t kept = number / 3; kept <= number; kept++)
            assert_int_equal(journal_at(&journal, kept)->body[0], kept);
    }
    assert_false(journal_acknowledge(&journal, 201));
    journal_clear(&journal);
}

static void a_large_message_is_acknowledged_at_once(void **state)
{
    journal_t journal = {0};
    assert_false(journal_receive(&journal, 16));
    assert_true(journal_receive(&journal, WIRE_DATA_BYTES));
    assert_false(journal_receive(&journal, 16));
    assert_int_equal(journal.received, 3);
}

static void small_messages_are_acknowledged_in_batches(void **state)
{
    journal_t journal = {0};
    int acknowledgements = 0;
    for (int i = 0; i < 10000; i++)
        acknowledgements += journal_receive(&journal, 0);
    assert_in_range(acknowledgements, 10, 1000);
}

static void a_parcel_is_held_until_each_journal_has_let_it_go(void **state)
{
    journal_t first = {0}, second = {0};
    parcel_t *parcel = parcel_of_message(MSG(client_attach, 0));
    journal_keep(&first, parcel);
    journal_keep(&second, parcel);
    assert_int_equal(parcel->holders, 3);
    assert_true(journal_acknowledge(&first, 1));
    // An acknowledgement may come twice, or late.
    assert_true(journal_acknowledge(&first, 1));
    assert_true(journal_acknowledge(&first, 0));
    assert_int_equal(first.acknowledged, 1);
    assert_int_equal(parcel->holders, 2);
    journal_clear(&first);
    journal_clear(&second);
    assert_int_equal(parcel->holders, 1);
    parcel_drop(parcel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_journal_keeps_what_is_unacknowledged_in_order),
        cmocka_unit_test(a_large_message_is_acknowledged_at_once),
        cmocka_unit_test(small_messages_are_acknowledged_in_batches),
        cmocka_unit_test(a_parcel_is_held_until_each_journal_has_let_it_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
