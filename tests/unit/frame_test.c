// SPDX-License-Identifier: GPL-2.0-or-later
// How a stream is cut into frames.
#include "unit.h"

#include "common/frame.h"

// Type 7 with the body "abc", and type 9 with none.
static const uint8_t STREAM[] = {0, 0, 0, 3, 7, 'a', 'b', 'c', 0, 0, 0, 0, 9};
enum {
    FIRST_BYTES = FRAME_HEADER_BYTES + 3
};

static void a_header_is_a_big_endian_size_and_a_type(void **state)
{
    uint8_t header[FRAME_HEADER_BYTES];
    frame_put_header(header, 200, 0x01020304);
    assert_memory_equal(header, ((uint8_t[]){1, 2, 3, 4, 200}), sizeof header);
}

static void frames_come_off_a_stream_in_order(void **state)
{
    wire_reader_t bytes = wire_reader(STREAM, sizeof STREAM);
    frame_t frame;
    assert_int_equal(frame_cut(&bytes, 3, &frame), FRAME_WHOLE);
    assert_int_equal(frame.type, 7);
    assert_int_equal(frame.body.left, 3);
    assert_ptr_equal(frame.body.data, STREAM + FRAME_HEADER_BYTES);
    assert_int_equal(frame_cut(&bytes, 0, &frame), FRAME_WHOLE);
    assert_int_equal(frame.type, 9);
    assert_int_equal(frame.body.left, 0);
    assert_int_equal(frame_cut(&bytes, 3, &frame), FRAME_PARTIAL);
}

static void a_partial_frame_stays_in_the_stream(void **state)
{
    for (size_t size = 0; size < FIRST_BYTES; size++) {
        wire_reader_t bytes = wire_reader(STREAM, size);
        assert_int_equal(frame_bytes(bytes), size < FRAME_HEADER_BYTES ? 0 : FIRST_BYTES);
        assert_int_equal(frame_cut(&bytes, 3, &(frame_t){0}), FRAME_PARTIAL);
        assert_int_equal(bytes.left, size);
        assert_false(bytes.failed);
    }
}

static void a_frame_is_too_long_by_its_header_alone(void **state)
{
    wire_reader_t bytes = wire_reader(STREAM, FRAME_HEADER_BYTES);
    assert_int_equal(frame_cut(&bytes, 2, &(frame_t){0}), FRAME_TOO_LONG);
    static const uint8_t LONGEST[] = {255, 255, 255, 255, 7};
    bytes = wire_reader(LONGEST, sizeof LONGEST);
    assert_int_equal(frame_cut(&bytes, 1 << 20, &(frame_t){0}), FRAME_TOO_LONG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_header_is_a_big_endian_size_and_a_type),
        cmocka_unit_test(frames_come_off_a_stream_in_order),
        cmocka_unit_test(a_partial_frame_stays_in_the_stream),
        cmocka_unit_test(a_frame_is_too_long_by_its_header_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
