// SPDX-License-Identifier: GPL-2.0-or-later
// The root's half of the loop service, included so that its private state can be freed.
#include "services/loop/root.c" // NOLINT(bugprone-suspicious-include)

#include "run.h"

void loop_free_root(void *service)
{
    loops_t *loops = service;
    sched_destroy(loops->sched);
    free(loops->leases);
    free(loops);
}
