// SPDX-License-Identifier: MIT
#include "unit.h"

#include "wire/auth.h"
#include "wire/call.h"
#include "wire/placement.h"
#include "wire/protocol.h"
#include "wire/score.h"

static void fields_round_trip_and_every_truncation_fails(void **state)
{
    wire_writer_t writer = {0};
    wire_put_u32(&writer, 0x01020304);
    wire_put_double(&writer, 1.5);
    wire_put_string(&writer, "n1");
    assert_memory_equal(writer.data, "\1\2\3\4", 4);
    for (size_t size = 0; size <= writer.size; size++) {
        wire_reader_t reader = wire_reader(writer.data, size);
        bool same = wire_get_u32(&reader) == 0x01020304;
        same &= wire_get_double(&reader) == 1.5;
        same &= strcmp(wire_get_string(&reader), "n1") == 0;
        assert_int_equal(same, size == writer.size);
        assert_int_equal(reader.failed, size < writer.size);
    }
    wire_writer_free(&writer);
}

static void a_string_without_its_terminator_is_refused(void **state)
{
    wire_reader_t reader = wire_reader("\0\0\0\2ab", 6);
    assert_string_equal(wire_get_string(&reader), "");
    assert_true(reader.failed);
}

static void a_placement_round_trips_with_separators_made_harmless(void **state)
{
    wire_placement_t in = {.job = 42, .policy = "fast", .reference = 0.4, .note = "a|b\n", .group_count = 1};
    in.groups[0] = (wire_placement_group_t){.count = 2, .nodes = "n[1-2]", .reason = "speed 25%"};
    char text[WIRE_PLACEMENT_MAX_TEXT];
    wire_placement_encode(&in, text);
    wire_placement_t out;
    assert_true(wire_placement_decode(text, &out));
    assert_int_equal(out.job, 42);
    assert_near(out.reference, 0.4, 1e-6);
    assert_string_equal(out.note, "a?b?");
    assert_string_equal(out.groups[0].reason, "speed 25%");
    text[0] = '3';
    assert_false(wire_placement_decode(text, &out));
    assert_false(wire_placement_decode("2|42|fast", &out));
    assert_false(wire_placement_decode(NULL, &out));
}

static void a_rate_allows_a_burst_and_then_refills(void **state)
{
    wire_rate_t rate = {.per_s = 1, .burst = 2};
    assert_true(wire_rate_allows(&rate, 10));
    assert_true(wire_rate_allows(&rate, 10));
    assert_false(wire_rate_allows(&rate, 10.5));
    assert_true(wire_rate_allows(&rate, 11));
}

static void load_counts_only_against_the_cores_that_tasks_need(void **state)
{
    assert_near(wire_core_share(WIRE_NO_OWNER, 1, 3, 1), 0.25, 0);
    assert_near(wire_core_share(WIRE_NO_OWNER, 64, 3, 8), 1, 0);
    assert_near(wire_core_share(WIRE_NO_OWNER, 64, 16, 64), 0.8, 1e-9);
    assert_near(wire_core_share(WIRE_NO_OWNER, 1, 0, 2), 1, 0);
    assert_near(wire_core_share(WIRE_OWNER_AWAY, 64, 16, 64), 0.75, 1e-9);
    assert_near(wire_core_share(WIRE_OWNER_AWAY, 64, 16, 48), 1, 0);
    assert_near(wire_core_share(WIRE_OWNER_AWAY, 1, 3, 1), WIRE_JOBS_FLOOR, 0);
    assert_near(wire_core_share(WIRE_OWNER_LACKS_MEMORY, 64, 0, 1), WIRE_JOBS_FLOOR, 0);
}

static void calls_that_differ_are_both_named(void **state)
{
    char reason[WIRE_TEXT_BYTES];
    wire_call_t all = {.kind = WIRE_CALL_LOOP, .second = 7, .marks = WIRE_LACKS_PMIX};
    assert_true(
        wire_call_merge(&all, &(wire_call_t){.kind = WIRE_CALL_LOOP, .second = 7}, reason, sizeof reason));
    assert_int_equal(all.marks, WIRE_LACKS_PMIX);
    assert_false(wire_call_merge(&all, &(wire_call_t){.kind = WIRE_CALL_FINALIZE}, reason, sizeof reason));
    assert_contains(reason, "dwm_loop_begin(0, 7, 0), another dwm_finalize");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_round_trip_and_every_truncation_fails),
        cmocka_unit_test(a_string_without_its_terminator_is_refused),
        cmocka_unit_test(a_placement_round_trips_with_separators_made_harmless),
        cmocka_unit_test(a_rate_allows_a_burst_and_then_refills),
        cmocka_unit_test(load_counts_only_against_the_cores_that_tasks_need),
        cmocka_unit_test(calls_that_differ_are_both_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
