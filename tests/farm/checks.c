// SPDX-License-Identifier: GPL-2.0-or-later
#include "checks.h"

#include <stdlib.h>

#include "events.h"

static const double PATIENCE_S = 5000;

// A test can expect this with expect_assert_failure.
void world_fail(const char *reason)
{
    mock_assert(false, reason, __FILE__, __LINE__);
    abort();
}

void finish(const run_t *run)
{
    if (!world_finish(run, PATIENCE_S))
        fail_msg("the run hangs");
}

run_t *run_to_end(plan_t plan)
{
    run_t *run = world_start(plan);
    finish(run);
    return run;
}

void assert_settled_once(const run_t *run)
{
    for (uint64_t number = 1; number <= run->plan.commands; number++) {
        assert_int_equal(run->fates[number].settled, 1);
        assert_int_equal(run->fates[number].most_running, 1);
    }
}

void assert_ran_once(const run_t *run)
{
    assert_settled_once(run);
    assert_int_equal(count_starts(run), run->plan.commands);
}

uint64_t count_settled_on(const run_t *run, uint32_t node)
{
    uint64_t count = 0;
    for (uint64_t number = 1; number <= run->plan.commands; number++)
        count += run->fates[number].settled && run->fates[number].node == node;
    return count;
}

uint64_t count_starts(const run_t *run)
{
    uint64_t count = 0;
    for (uint64_t number = 1; number <= run->plan.commands; number++)
        count += run->fates[number].starts;
    return count;
}

run_close_t summary_of(const run_t *run)
{
    frame_t frame = events_frame(&run->summary);
    run_close_t summary;
    assert_true(message_get(&frame, &run_close_type, &summary));
    return summary;
}
