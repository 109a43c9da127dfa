// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include "conf/deadline.h"

static const deadline_pace_t SLOW = {.spent_s = 100, .done = 10, .waiting = 90, .left_s = 900};

static void a_late_pace_warns_once_and_says_by_how_much(void **state)
{
    deadline_t deadline = {.end_s = 700, .due_s = INFINITY};
    const char *warning = deadline_warning(&deadline, SLOW, 100);
    assert_contains(warning, "about 15 min more, and will miss the job's time limit by 5 min");
    assert_null(deadline_warning(&deadline, SLOW, 100));
}

static void the_deadline_is_named_if_it_comes_first(void **state)
{
    assert_contains(deadline_warning(&(deadline_t){.end_s = 5000, .due_s = 970}, SLOW, 100),
                    "deadline by 30 s");
}

static void doubt_gives_no_warning(void **state)
{
    deadline_t deadline = {.end_s = 700, .due_s = INFINITY};
    const deadline_pace_t paces[] = {
        {100, 0, 90, 900}, {100, 1, 90, 500}, {100, 50, 50, 900}, {5, 1, 900, 4500}};
    for (size_t i = 0; i < sizeof paces / sizeof *paces; i++)
        assert_null(deadline_warning(&deadline, paces[i], 100));
    assert_null(deadline_warning(&(deadline_t){.end_s = INFINITY, .due_s = INFINITY}, SLOW, 100));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_late_pace_warns_once_and_says_by_how_much),
        cmocka_unit_test(the_deadline_is_named_if_it_comes_first),
        cmocka_unit_test(doubt_gives_no_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
