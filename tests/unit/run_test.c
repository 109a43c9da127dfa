// SPDX-License-Identifier: GPL-2.0-or-later
// The parts of sdwm run that tests/cluster/run_*.bats cannot see from outside.
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sdwm/client/common.h"
#include "sdwm/run/ledger/results.h"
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

// `expected` is NULL if the argument must be refused.
static void assert_command(const char *text, const char *argument, const char *expected)
{
    template_t *template = template_command(text, "{}", &(values_t){0});
    wire_writer_t command = {0};
    assert_int_equal(template_fill(template, &(values_t){&argument, 1, 1}, 1, 1 << 20, &command), !!expected);
    if (expected)
        assert_string_equal(sdwm_text(&command), expected);
    wire_writer_free(&command);
    template_free(template);
}

// The command is BEFORE"ls {}".
static void assert_shells_after(const char *before, int shells)
{
    static const char *const ENDINGS[] = {"\"ls \"'a b'\"\"", "\"ls \"\"'\"'a b'\"'\"\"\""};
    char text[200], expected[200];
    snprintf(text, sizeof text, "%s\"ls {}\"", before);
    snprintf(expected, sizeof expected, "%s%s", before, ENDINGS[shells - 1]);
    assert_command(text, "a b", expected);
}

static void programs_that_hand_a_script_to_a_shell_are_known(void **state)
{
    static const char *const commands[] = {"zsh -fc ",
                                           "/bin/ksh93 -c ",
                                           "busybox ash -c ",
                                           "bash -lc ",
                                           "tcsh -c ",
                                           "srun -n1 bash -c ",
                                           "singularity exec a.sif sh -c ",
                                           "ssh n1 ",
                                           "ssh -p 22 -oBatchMode=yes me@n1 -t cd d '&&' ",
                                           "timeout 5 ssh n1 ",
                                           "sudo -u bob ssh n1 ",
                                           "flock lock ssh n1 ",
                                           "su -c ",
                                           "su - bob -lc",
                                           "su --command=",
                                           "runuser bob -c ",
                                           "sg staff -c ",
                                           "script -qec ",
                                           "sbatch -c 4 --wrap ",
                                           "sbatch -J x --wrap=",
                                           "trap ",
                                           "if true; then eval "};
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        assert_shells_after(commands[i], 2);
}

static void words_that_only_look_like_a_script_are_quoted_once(void **state)
{
    static const char *const commands[] = {"python3 -c ",
                                           "$PYTHON -c ",
                                           "./job.sh -c ",
                                           "bash job.sh -c ",
                                           "bash -c true ",
                                           "bash -c true >",
                                           "sh; grep -c ",
                                           "grep sh -c ",
                                           "echo bash -c ",
                                           "rsync -e ssh a ",
                                           "env -i rsync -e ssh a ",
                                           "./train --mode eval ",
                                           "srun -n 1 ./train eval ",
                                           "srun --exclusive ./train eval ",
                                           "$PYTHON eval ",
                                           "srun $PYTHON eval ",
                                           "ssh -i ",
                                           "ssh n1 ls 2>",
                                           "flock lock wc -c ",
                                           "sbatch -c ",
                                           "sbatch --wrap true -J ",
                                           "trap true "};
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        assert_shells_after(commands[i], 1);
}

static void a_remote_command_is_code_only_in_its_first_word(void **state)
{
    assert_command("ssh n1 {}", "a b", "ssh n1 'a b'");
    assert_command("ssh n1 ls", "a b", "ssh n1 ls \"'\"'a b'\"'\"");
}

static void what_csh_and_fish_read_differently_is_refused(void **state)
{
    assert_command("tcsh -c 'ls {}'", "a!b", NULL);
    assert_command("fish -c 'ls {}'", "a\\", NULL);
}

static void shells_without_end_are_refused(void **state)
{
    assert_command("eval eval eval eval eval eval eval eval eval ls x{}", "a b", NULL);
}

// A resume matches the log by these.
static void an_argument_that_no_second_shell_would_change_gets_no_more_quotes(void **state)
{
    assert_command("sh -c 'ls {}'", "d/a.txt", "sh -c 'ls d/a.txt'");
    assert_command("sh -c 'ls {}'", "rate=0,1", "sh -c 'ls ''rate=0,1'''");
    assert_command("sh -c \"ls $(echo {})\"", "é", "sh -c \"ls $(echo 'é')\"");
}

static void a_million_results_are_told_apart_in_little_memory(void **state)
{
    const int count = 1000000;
    results_t results = {0};
    wire_writer_t folder = {0};
    for (int i = 0; i < count + 1000; i++) {
        char value[16];
        snprintf(value, sizeof value, "%d", i % count);
        folder.size = 0;
        results_name_folder(&results, &(values_t){0}, &(values_t){(const char *[]){value}, 1, 1}, 1, i + 1,
                            &folder);
        assert_int_equal(strchr(sdwm_text(&folder), '#') != NULL, i >= count);
    }
    assert_true(results.capacity * sizeof *results.digests <= 16 << 20);
    results_free(&results);
    wire_writer_free(&folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(interleaved_runs_come_back_whole_from_memory_and_file),
        cmocka_unit_test(a_plain_command_is_split_at_blanks),
        cmocka_unit_test(whatever_a_shell_would_change_goes_to_one),
        cmocka_unit_test(programs_that_hand_a_script_to_a_shell_are_known),
        cmocka_unit_test(words_that_only_look_like_a_script_are_quoted_once),
        cmocka_unit_test(a_remote_command_is_code_only_in_its_first_word),
        cmocka_unit_test(what_csh_and_fish_read_differently_is_refused),
        cmocka_unit_test(shells_without_end_are_refused),
        cmocka_unit_test(an_argument_that_no_second_shell_would_change_gets_no_more_quotes),
        cmocka_unit_test(a_million_results_are_told_apart_in_little_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
