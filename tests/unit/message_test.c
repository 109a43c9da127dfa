// SPDX-License-Identifier: GPL-2.0-or-later
// Structs to frames and back, by their lists of fields.
#include "unit.h"

#include "common/message.h"

typedef struct {
    bool flag;
    uint8_t small;
    int32_t medium;
    int64_t large;
    double real;
    bytes_t bytes;
    const char *text;
} every_t;
MESSAGE(every, 1, flag, small, medium, large, real, bytes, text);

typedef struct {
    bytes_t tail;
    uint32_t id;
} tailed_t;
MESSAGE(tailed, 2, id, tail);

MESSAGE_WITHOUT_FIELDS(bare, 3);

typedef struct {
    uint16_t value;
} custom_t;

static void put_custom(wire_writer_t *writer, const void *custom)
{
    wire_put_u32(writer, ((const custom_t *)custom)->value);
}

static void get_custom(wire_reader_t *reader, void *custom)
{
    ((custom_t *)custom)->value = wire_get_u32(reader);
}

MESSAGE_WITH_CODEC(custom, 4, put_custom, get_custom);

static const every_t EVERY = {true, 200, -2, INT64_MIN, -1.5, {"a\0b", 3}, "n1"};

static wire_writer_t writer;

static int free_writer(void **state)
{
    wire_writer_free(&writer);
    writer = (wire_writer_t){0};
    return 0;
}

// It lasts until the next call.
static frame_t frame_of(message_t message)
{
    writer.size = 0;
    message_put(&writer, message);
    wire_reader_t bytes = bytes_reader(bytes_of(&writer));
    frame_t frame;
    assert_true(message_next_frame(&bytes, &frame));
    assert_int_equal(bytes.left, 0);
    return frame;
}

static void every_kind_of_field_round_trips(void **state)
{
    frame_t frame = frame_of((message_t){&every_type, &EVERY});
    every_t got;
    assert_true(message_get(&frame, &every_type, &got));
    assert_true(got.flag);
    assert_int_equal(got.small, 200);
    assert_int_equal(got.medium, -2);
    assert_int_equal(got.large, INT64_MIN);
    assert_near(got.real, -1.5, 0);
    assert_int_equal(got.bytes.size, 3);
    assert_memory_equal(got.bytes.data, "a\0b", 3);
    assert_string_equal(got.text, "n1");
}

static void fields_that_are_left_out_arrive_empty(void **state)
{
    frame_t frame = frame_of(MSG(every, .small = 1));
    every_t got = EVERY;
    assert_true(message_get(&frame, &every_type, &got));
    assert_false(got.flag);
    assert_int_equal(got.bytes.size, 0);
    assert_string_equal(got.text, "");
}

static void a_body_that_is_cut_short_or_too_long_is_refused(void **state)
{
    const message_t messages[] = {{&every_type, &EVERY}, MSG(bare, 0), MSG(custom, 7)};
    for (size_t i = 0; i < sizeof messages / sizeof *messages; i++) {
        frame_t frame = frame_of(messages[i]);
        size_t whole = frame.body.left;
        wire_put_u8(&writer, 0);
        for (size_t size = 0; size <= whole + 1; size++) {
            frame.body = wire_reader(writer.data + FRAME_HEADER_BYTES, size);
            assert_int_equal(message_get(&frame, messages[i].type, &(message_room_t){0}), size == whole);
        }
    }
}

static void a_frame_of_another_type_is_refused(void **state)
{
    frame_t frame = frame_of(MSG(custom, 7));
    custom_t got;
    assert_false(message_get(&frame, &tailed_type, &(tailed_t){0}));
    assert_true(message_get(&frame, &custom_type, &got));
    assert_int_equal(got.value, 7);
}

static void last_bytes_take_the_rest_with_no_length_and_no_copy(void **state)
{
    const tailed_t sent = {{"xyz", 3}, 5};
    assert_ptr_equal(message_put_head(&writer, (message_t){&tailed_type, &sent}).data, sent.tail.data);
    assert_int_equal(writer.size, 4);
    frame_t frame = frame_of((message_t){&tailed_type, &sent});
    assert_int_equal(frame.body.left, 7);
    assert_memory_equal(frame.body.data, "\0\0\0\5xyz", 7);
    tailed_t got;
    assert_true(message_get(&frame, &tailed_type, &got));
    assert_ptr_equal(got.tail.data, frame.body.data + 4);
    assert_int_equal(got.tail.size, 3);
    frame.body.left = 3;
    assert_false(message_get(&frame, &tailed_type, &got));
}

static void a_list_fails_unless_it_ends_between_frames(void **state)
{
    const size_t each_bytes = FRAME_HEADER_BYTES + 4;
    for (uint16_t value = 0; value < 3; value++)
        message_put(&writer, MSG(custom, value));
    for (size_t size = 0; size <= writer.size; size++) {
        wire_reader_t list = wire_reader(writer.data, size);
        size_t count = 0;
        for (custom_t got; message_next(&list, &custom_type, &got); count++)
            assert_int_equal(got.value, count);
        assert_int_equal(count, size / each_bytes);
        assert_int_equal(list.failed, size % each_bytes != 0);
    }
}

static void a_list_stays_failed_after_a_frame_of_another_type(void **state)
{
    message_put(&writer, MSG(bare, 0));
    message_put(&writer, MSG(custom, 7));
    wire_reader_t list = bytes_reader(bytes_of(&writer));
    for (int i = 0; i < 2; i++) {
        assert_false(message_next(&list, &custom_type, &(custom_t){0}));
        assert_true(list.failed);
    }
}

#define TEST(name) cmocka_unit_test_teardown(name, free_writer)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_kind_of_field_round_trips),
        TEST(fields_that_are_left_out_arrive_empty),
        TEST(a_body_that_is_cut_short_or_too_long_is_refused),
        TEST(a_frame_of_another_type_is_refused),
        TEST(last_bytes_take_the_rest_with_no_length_and_no_copy),
        TEST(a_list_fails_unless_it_ends_between_frames),
        TEST(a_list_stays_failed_after_a_frame_of_another_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
