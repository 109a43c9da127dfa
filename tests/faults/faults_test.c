// SPDX-License-Identifier: GPL-2.0-or-later
// The real brokers under seeded faults. DWM_TEST_SEEDS is the number of schedules for each workload, and
// DWM_TEST_SEED the first one's seed; given alone, it replays that schedule with a trace.
#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "../unit/unit.h"
#include "schedules.h"

enum {
    USUAL_SCHEDULES = 600,
    TELLING_SCHEDULES = 200, // fewer say little about shares
};

static uint64_t setting(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    return text && *text ? strtoull(text, NULL, 10) : otherwise;
}

static void print_tally(const tally_t *tally)
{
    printf("%" PRIu64 " schedules, of which %" PRIu64 " succeed; %" PRIu64 " of %" PRIu64
           " outlive a loss that they may outlive\n",
           tally->schedules, tally->successes, tally->survived, tally->survivable);
    for (int kind = 0; kind < FAULT_KINDS; kind++)
        printf("%" PRIu64 " %s%s", tally->struck[kind], fault_name(kind),
               kind + 1 < FAULT_KINDS ? ", " : "\n");
}

// Brokers that failed all work would keep the promise too. So a schedule without a loss must succeed, and so
// must most of those whose loss the work can outlive. The rest lose a rank as the work begins or ends.
static void check(const workload_t *workload)
{
    uint64_t count = setting("DWM_TEST_SEEDS", getenv("DWM_TEST_SEED") ? 1 : USUAL_SCHEDULES);
    tally_t tally = schedules_run(workload, setting("DWM_TEST_SEED", 1), count, count == 1);
    print_tally(&tally);
    assert_int_equal(tally.failures, 0);
    if (count < TELLING_SCHEDULES)
        return;
    assert_true(tally.survivable > count / 20);
    assert_true(tally.survived > tally.survivable * 2 / 3);
}

static void a_program_counts_every_item_once_or_fails(void **state)
{
    check(&PROGRAM_WORKLOAD);
}

static void two_runs_end_every_command_once_or_fail(void **state)
{
    check(&RUNS_WORKLOAD);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_counts_every_item_once_or_fails),
        cmocka_unit_test(two_runs_end_every_command_once_or_fail),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return sodium_init() < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
