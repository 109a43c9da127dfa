// SPDX-License-Identifier: GPL-2.0-or-later
// Lists of ids, and what `sdwm exec` takes of its standard input.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sdwm/queue/feed.h"
#include "sdwm/queue/ids.h"
#include "unit.h"

static void reads_ids_with_any_separator(void **state)
{
    wire_writer_t ids = {0};
    assert_null(ids_read(&ids, ",3,4 5:6\r\n7\n"));
    wire_reader_t list = wire_reader(ids.data, ids.size);
    for (uint64_t id = 3; id <= 7; id++)
        assert_int_equal(wire_get_u64(&list), id);
    assert_int_equal(list.left, 0);
    wire_writer_free(&ids);
}

static void refuses_what_is_no_list_of_ids(void **state)
{
    wire_writer_t ids = {0};
    assert_contains(ids_read(&ids, ""), "no id");
    assert_contains(ids_read(&ids, " ,\n"), "no id");
    for (const char *const *text =
             (const char *[]){"0", "-1", "+1", "1-3", "2x", "1.5", "afterok:1", "99999999999999999999", NULL};
         *text; text++)
        assert_contains(ids_read(&ids, *text), "not a list");
    wire_writer_free(&ids);
}

static void assert_gives(feed_t *input, const char *text)
{
    bytes_t data;
    assert_true(feed_next(input, &data));
    assert_int_equal(data.size, strlen(text));
    assert_true(data.size == 0 || memcmp(data.data, text, data.size) == 0);
}

static void assert_left(int fd, const char *text)
{
    char rest[64] = "";
    assert_true(read(fd, rest, sizeof rest - 1) >= 0);
    assert_string_equal(rest, text);
}

static void put(int fd, const char *text)
{
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
}

static void has_no_input_from_dev_null(void **state)
{
    int null = open("/dev/null", O_RDONLY);
    assert_null(feed_from(null));
    close(null);
}

static void moves_on_in_a_file_by_what_was_read(void **state)
{
    int file = memfd_create("input", 0);
    put(file, "zero one two");
    lseek(file, 5, SEEK_SET);
    feed_t *input = feed_from(file);
    assert_gives(input, "one two");
    assert_gives(input, "");
    assert_false(feed_next(input, &(bytes_t){0}));
    assert_int_equal(lseek(file, 0, SEEK_CUR), 5);
    feed_note_read(input, 4);
    feed_close(input);
    assert_left(file, "two");
    close(file);
}

static void check_stream(const int ends[2])
{
    feed_t *input = feed_from(ends[0]);
    assert_false(feed_next(input, &(bytes_t){0}));
    put(ends[1], "one ");
    assert_gives(input, "one ");
    assert_false(feed_next(input, &(bytes_t){0}));
    put(ends[1], "two ");
    assert_gives(input, "two ");
    feed_note_read(input, 6);
    put(ends[1], "three");
    close(ends[1]);
    assert_gives(input, "three");
    assert_gives(input, "");
    feed_note_read(input, 8);
    feed_close(input);
    assert_left(ends[0], "three");
    close(ends[0]);
}

static void leaves_in_a_pipe_what_was_not_read(void **state)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    check_stream(ends);
}

static void leaves_in_a_socket_what_was_not_read(void **state)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    check_stream(ends);
}

static void passes_a_long_stream_whole_and_in_order(void **state)
{
    enum {
        TOTAL = 3 << 20,
        PART = 3001
    };
    int ends[2];
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    feed_t *input = feed_from(ends[0]);
    size_t written = 0, given = 0, taken = 0;
    while (taken < TOTAL) {
        uint8_t part[PART];
        for (size_t i = 0; i < PART; i++)
            part[i] = (written + i) % 251;
        if (write(ends[1], part, PART) == PART)
            written += PART;
        for (bytes_t data; feed_next(input, &data); given += data.size)
            for (size_t i = 0; i < data.size; i++)
                if (((const uint8_t *)data.data)[i] != (given + i) % 251)
                    fail_msg("byte %zu is wrong", given + i);
        assert_true(given > taken);
        taken += (given - taken + 1) / 2;
        feed_note_read(input, taken);
    }
    feed_close(input);
    close(ends[0]);
    close(ends[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_ids_with_any_separator),
        cmocka_unit_test(refuses_what_is_no_list_of_ids),
        cmocka_unit_test(has_no_input_from_dev_null),
        cmocka_unit_test(moves_on_in_a_file_by_what_was_read),
        cmocka_unit_test(leaves_in_a_pipe_what_was_not_read),
        cmocka_unit_test(leaves_in_a_socket_what_was_not_read),
        cmocka_unit_test(passes_a_long_stream_whole_and_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
