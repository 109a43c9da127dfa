// SPDX-License-Identifier: GPL-2.0-or-later
// Where the queue keeps its commands' environments and output.
#include "unit.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "services/queue/callers.h"
#include "services/queue/spool.h"

enum {
    CALLERS = 2000
};

// Some 4 KiB. Scripts have little in common; within one, a variable changes, and another comes and goes.
static bytes_t describe(wire_writer_t *writer, unsigned script, unsigned number)
{
    char entry[96];
    writer->size = 0;
    for (unsigned i = 0; i < 80; i++) {
        if (i == 60 && number % 3)
            continue;
        unsigned value = i == 20 ? number : (script * 80 + i) * 2654435761U;
        snprintf(entry, sizeof entry, "VARIABLE_%u=%u/%x/%o", i, value, value, i == 20 ? 0 : value);
        wire_put_string(writer, entry);
    }
    return bytes_of(writer);
}

static size_t bytes_a_caller(unsigned scripts, unsigned numbers)
{
    static caller_t *kept[CALLERS];
    callers_t *callers = callers_create();
    wire_writer_t writer = {0};
    for (unsigned i = 0; i < CALLERS; i++)
        kept[i] = callers_keep(callers, describe(&writer, i % scripts, i % numbers));
    size_t bytes = callers_bytes(callers);
    for (unsigned i = 0; i < CALLERS; i++) {
        bytes_t wanted = describe(&writer, i % scripts, i % numbers), got = caller_bytes(kept[i]);
        assert_int_equal(got.size, wanted.size);
        assert_memory_equal(got.data, wanted.data, wanted.size);
        caller_drop(kept[i]);
    }
    assert_int_equal(callers_bytes(callers), 0);
    callers_destroy(callers);
    wire_writer_free(&writer);
    return bytes / CALLERS;
}

static void equal_callers_are_kept_once(void **state)
{
    assert_true(bytes_a_caller(1, 1) <= 3);
}

static void callers_that_differ_in_a_few_variables_take_little(void **state)
{
    assert_true(bytes_a_caller(1, CALLERS) < 160);
    assert_true(bytes_a_caller(4, CALLERS) < 200);
}

static void callers_that_have_nothing_in_common_come_back_whole(void **state)
{
    assert_true(bytes_a_caller(CALLERS, CALLERS) > 1000);
}

static void a_later_call_tries_a_node_that_has_refused_an_earlier_one(void **state)
{
    callers_t *callers = callers_create();
    wire_writer_t writer = {0};
    caller_t *first = callers_keep(callers, describe(&writer, 0, 0));
    caller_shun(first, 7, "no folder");
    caller_t *second = callers_keep(callers, bytes_of(&writer));
    assert_true(caller_shuns(first, 7) && !caller_shuns(first, 6) && !caller_shuns(second, 7));
    assert_string_equal(caller_trouble(first), "no folder");
    caller_drop(first);
    caller_drop(second);
    callers_destroy(callers);
    wire_writer_free(&writer);
}

static void each_output_comes_back_in_its_own_order(void **state)
{
    static uint8_t large[2 * SPOOL_PIECE_BYTES + 5], data[SPOOL_PIECE_BYTES];
    memset(large, 'x', sizeof large);
    spool_t spool = {0};
    spooled_t first = {0}, second = {0};
    assert_int_equal(spool_add(&spool, &first, 0, (bytes_t){large, sizeof large}), 0);
    assert_int_equal(spool_add(&spool, &second, 1, (bytes_t){"ab", 2}), 0);
    assert_int_equal(spool_add(&spool, &first, 1, (bytes_t){large, sizeof large}), 0);
    assert_int_equal(spool_add(&spool, &second, 0, (bytes_t){"c", 1}), 0);

    size_t sizes[2] = {0};
    uint8_t stream;
    for (off_t place = first.first; place;) {
        ssize_t size = spool_read(&spool, &place, &stream, data);
        assert_memory_equal(data, large, size);
        sizes[stream] += size;
    }
    assert_true(sizes[0] == sizeof large && sizes[1] == sizeof large);
    spool_drop(&spool, &first);

    off_t place = second.first;
    assert_true(spool_read(&spool, &place, &stream, data) == 2 && stream == 1 && !memcmp(data, "ab", 2));
    assert_true(spool_read(&spool, &place, &stream, data) == 1 && stream == 0 && *data == 'c' && !place);
    spool_drop(&spool, &second);
    assert_false(spool.is_open);
}

static void output_that_does_not_fit_is_an_error(void **state)
{
    static uint8_t large[1000];
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    spool_t spool = {0};
    spooled_t output = {0};
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1500, before.rlim_max});
    int errors[2];
    for (int i = 0; i < 2; i++)
        errors[i] = spool_add(&spool, &output, 0, (bytes_t){large, sizeof large});
    setrlimit(RLIMIT_FSIZE, &before);
    assert_true(errors[0] == 0 && errors[1] == EFBIG);
    spool_drop(&spool, &output);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_callers_are_kept_once),
        cmocka_unit_test(callers_that_differ_in_a_few_variables_take_little),
        cmocka_unit_test(callers_that_have_nothing_in_common_come_back_whole),
        cmocka_unit_test(a_later_call_tries_a_node_that_has_refused_an_earlier_one),
        cmocka_unit_test(each_output_comes_back_in_its_own_order),
        cmocka_unit_test(output_that_does_not_fit_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
