// SPDX-License-Identifier: GPL-2.0-or-later
// The parts of sdwm run that tests/cluster/run_*.bats cannot see from outside.
#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "sdwm/run/spool.h"
#include "sdwm/run/worker/words.h"

static bool is_the_next_part(const char *data, size_t size, void *next)
{
    for (size_t i = 0; i < size; i++)
        if ((uint8_t)data[i] != (*(size_t *)next)++ % 251)
            return false;
    return true;
}

static void interleaved_runs_come_back_whole_from_memory_and_file(void **state)
{
    spool_t spool = {0};
    wire_writer_t runs[2] = {{0}};
    size_t sizes[2] = {0};
    for (size_t part = 0; part < 400; part++) {
        uint8_t data[40000];
        size_t size = part * 7919 % sizeof data, run = part % 3 == 0;
        for (size_t i = 0; i < size; i++)
            data[i] = sizes[run]++ % 251;
        spool_append(&spool, &runs[run], data, size);
    }
    assert_non_null(spool.file);
    for (int run = 0; run < 2; run++) {
        size_t next = 0;
        assert_true(spool_replay(&spool, &runs[run], is_the_next_part, &next));
        assert_int_equal(next, sizes[run]);
        assert_int_equal(spool_drop_all(&spool, &runs[run]), sizes[run]);
    }
    assert_null(spool.file);
    spool_close(&spool);
}

static void a_plain_command_is_split_at_blanks(void **state)
{
    char **words = words_split(" ./prog\t--size=3  a' $b'c ''");
    assert_string_equal(words[0], "./prog");
    assert_string_equal(words[1], "--size=3");
    assert_string_equal(words[2], "a $bc");
    assert_string_equal(words[3], "");
    assert_null(words[4]);
    free(words);
}

static void whatever_a_shell_would_change_goes_to_one(void **state)
{
    static const char *const commands[] = {"a | b", "a > f",  "a $X",  "a 'b",      "a *",    "a ~", "a # b",
                                           "X=1 a", "cd dir", "a\\ b", "echo -e x", "exit 3", "! a", ""};
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        assert_null(words_split(commands[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(interleaved_runs_come_back_whole_from_memory_and_file),
        cmocka_unit_test(a_plain_command_is_split_at_blanks),
        cmocka_unit_test(whatever_a_shell_would_change_goes_to_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
