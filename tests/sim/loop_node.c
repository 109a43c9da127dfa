// SPDX-License-Identifier: GPL-2.0-or-later
// The node's half of the loop service, included so that its private state can be freed.
#include "services/loop/node.c" // NOLINT(bugprone-suspicious-include)

#include "run.h"

void loop_free_node(void *service)
{
    loop_t *loop = service;
    sched_ranges_free(&loop->stock.unstarted);
    sched_ranges_free(&loop->hands.done);
    sched_ranges_free(&loop->back);
    free(loop->hands.each);
    free(loop);
}
