// SPDX-License-Identifier: GPL-2.0-or-later
// The records of one link, between its two ends.
#include "unit.h"

#include "overlay/seal.h"

// Each test takes copies of these.
static const seal_t SENDER = {.in.key = {1}, .out.key = {2}}, RECEIVER = {.in.key = {2}, .out.key = {1}};

typedef struct {
    uint8_t bytes[SEAL_RECORD_BYTES];
    size_t size;
} record_t;

static record_t first, second;
static uint8_t plain[SEAL_BODY_BYTES];
static size_t plain_size;

static void close_text(seal_t *seal, const char *text, record_t *record)
{
    size_t taken = 0;
    record->size = seal_close(seal, &(struct iovec){(void *)text, strlen(text)}, 1, record->bytes, &taken);
    assert_int_equal(taken, strlen(text));
}

static int close_two(void **state)
{
    if (sodium_init() < 0)
        return 1;
    seal_t seal = SENDER;
    close_text(&seal, "the same words", &first);
    close_text(&seal, "the same words", &second);
    return 0;
}

static bool opens(seal_t *seal, const record_t *record)
{
    wire_reader_t bytes = wire_reader(record->bytes, record->size);
    frame_t frame;
    return frame_cut(&bytes, SEAL_BODY_BYTES, &frame) == FRAME_WHOLE &&
           seal_open(seal, &frame, plain, &plain_size);
}

static void records_open_in_the_order_in_which_they_were_made(void **state)
{
    seal_t seal = RECEIVER;
    assert_true(opens(&seal, &first));
    assert_true(opens(&seal, &second));
    assert_int_equal(plain_size, 14);
    assert_memory_equal(plain, "the same words", 14);
}

static void neither_the_text_nor_its_repetition_shows(void **state)
{
    assert_null(memmem(first.bytes, first.size, "same", 4));
    assert_memory_not_equal(first.bytes + FRAME_HEADER_BYTES, second.bytes + FRAME_HEADER_BYTES, 14);
}

static void a_record_with_any_bit_changed_is_refused(void **state)
{
    for (size_t bit = 0; bit < 8 * first.size; bit++) {
        seal_t seal = RECEIVER;
        first.bytes[bit / 8] ^= 1 << bit % 8;
        assert_false(opens(&seal, &first));
        first.bytes[bit / 8] ^= 1 << bit % 8;
    }
}

static void a_shortened_record_is_refused(void **state)
{
    for (size_t size = 0; size < first.size - FRAME_HEADER_BYTES; size++) {
        seal_t seal = RECEIVER;
        frame_put_header(first.bytes, first.bytes[FRAME_HEADER_BYTES - 1], size);
        assert_false(opens(&seal, &first));
    }
}

static void a_repeated_record_is_refused(void **state)
{
    seal_t seal = RECEIVER;
    assert_true(opens(&seal, &first));
    assert_false(opens(&seal, &first));
}

static void a_record_out_of_turn_is_refused(void **state)
{
    seal_t seal = RECEIVER;
    assert_false(opens(&seal, &second));
}

static void a_record_that_is_sent_back_is_refused(void **state)
{
    seal_t seal = SENDER;
    assert_false(opens(&seal, &first));
}

static void a_record_takes_as_much_of_the_parts_as_fits(void **state)
{
    static uint8_t large[SEAL_PLAIN_BYTES];
    memset(large, 'x', sizeof large);
    const struct iovec parts[] = {{"ab", 2}, {NULL, 0}, {large, sizeof large}, {"c", 1}};
    seal_t sender = SENDER, receiver = RECEIVER;
    size_t taken = 5;
    first.size = seal_close(&sender, parts, 4, first.bytes, &taken);
    assert_int_equal(first.size, SEAL_RECORD_BYTES);
    assert_int_equal(taken, 5 + SEAL_PLAIN_BYTES);
    assert_true(opens(&receiver, &first));
    assert_int_equal(plain_size, SEAL_PLAIN_BYTES);
    assert_memory_equal(plain, "ab", 2);
    assert_memory_equal(plain + 2, large, SEAL_PLAIN_BYTES - 2);
}

#define TEST(name) cmocka_unit_test_setup(name, close_two)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(records_open_in_the_order_in_which_they_were_made),
        TEST(neither_the_text_nor_its_repetition_shows),
        TEST(a_record_with_any_bit_changed_is_refused),
        TEST(a_shortened_record_is_refused),
        TEST(a_repeated_record_is_refused),
        TEST(a_record_out_of_turn_is_refused),
        TEST(a_record_that_is_sent_back_is_refused),
        TEST(a_record_takes_as_much_of_the_parts_as_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
