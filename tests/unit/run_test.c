// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include <stdlib.h>

#include "sdwm/run/list.h"
#include "sdwm/run/words.h"

static const char *pack(const char *text, size_t size, wire_writer_t *packed, uint64_t *line)
{
    FILE *file = fmemopen((void *)text, size, "r");
    const char *error = list_pack(file, packed, line);
    fclose(file);
    return error;
}

static void a_list_from_any_editor_gives_its_commands_and_their_lines(void **state)
{
    static const char text[] = "\xef\xbb\xbftouch a\r\n  # comment\n\n \t\r\necho 'a # b'\nlast";
    wire_writer_t packed = {0};
    uint64_t line;
    assert_null(pack(text, sizeof text - 1, &packed, &line));
    size_t count;
    list_command_t *commands = list_unpack(packed.data, packed.size, &count);
    assert_int_equal(count, 3);
    assert_string_equal(commands[0].text, "touch a");
    assert_string_equal(commands[1].text, "echo 'a # b'");
    assert_string_equal(commands[2].text, "last");
    assert_int_equal(commands[2].line, 6);
    free(commands);
    wire_writer_free(&packed);
}

static void a_line_may_hold_1_MiB_and_no_more(void **state)
{
    static char text[LIST_MAX_LINE_BYTES + 100];
    memset(text, 'x', sizeof text);
    text[1] = '\n';
    wire_writer_t packed = {0};
    uint64_t line;
    assert_null(pack(text, 2 + LIST_MAX_LINE_BYTES, &packed, &line));
    assert_contains(pack(text, 3 + LIST_MAX_LINE_BYTES, &packed, &line), "over 1 MiB");
    assert_contains(pack(text, sizeof text, &packed, &line), "over 1 MiB");
    assert_int_equal(line, 2);
    wire_writer_free(&packed);
}

static void carriage_returns_alone_end_lines_too(void **state)
{
    wire_writer_t packed = {0};
    uint64_t line;
    size_t count;
    assert_null(pack("a\rb\r\nc\r", 7, &packed, &line));
    list_command_t *commands = list_unpack(packed.data, packed.size, &count);
    assert_int_equal(count, 3);
    assert_int_equal(commands[2].line, 3);
    free(commands);
    wire_writer_free(&packed);
}

static void a_nul_byte_is_refused_not_cut_at(void **state)
{
    wire_writer_t packed = {0};
    uint64_t line;
    assert_contains(pack("rm -r a\0/b\n", 11, &packed, &line), "NUL");
    assert_int_equal(packed.size, 0);
}

static void a_plain_command_is_split_at_blanks(void **state)
{
    char **words = words_split(" ./prog\t--size=3  a");
    assert_string_equal(words[0], "./prog");
    assert_string_equal(words[1], "--size=3");
    assert_string_equal(words[2], "a");
    assert_null(words[3]);
    free(words);
}

static void whatever_a_shell_would_change_goes_to_one(void **state)
{
    static const char *const commands[] = {"a | b", "a > f",  "a $X",  "a 'b'",     "a *",    "a ~", "a # b",
                                           "X=1 a", "cd dir", "a\\ b", "echo -e x", "exit 3", "! a", ""};
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        assert_null(words_split(commands[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_from_any_editor_gives_its_commands_and_their_lines),
        cmocka_unit_test(a_line_may_hold_1_MiB_and_no_more),
        cmocka_unit_test(carriage_returns_alone_end_lines_too),
        cmocka_unit_test(a_nul_byte_is_refused_not_cut_at),
        cmocka_unit_test(a_plain_command_is_split_at_blanks),
        cmocka_unit_test(whatever_a_shell_would_change_goes_to_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
