// SPDX-License-Identifier: GPL-2.0-or-later
// The usual ways to share a loop, in the same world.
#include <math.h>
#include <stdlib.h>

#include "events.h"
#include "sim.h"

double sim_peer_s(const sim_world_t *world, sim_peer_t peer)
{
    // Each event is a task's request, as it reaches the root. The first come at once, in random order.
    events_t requests = {0};
    uint64_t random = ~world->seed;
    for (uint32_t node = 0; node < world->count; node++)
        for (uint32_t task = 0; task < world->nodes[node].tasks; task++)
            events_add(&requests, (event_t){.at_s = -sim_random(&random), .node = node});
    int64_t tasks = requests.count, served = 0, lo = world->first, end = lo + world->items;
    double latency_s = peer == SIM_GUIDED ? world->latency_s : 0, root_s = 0, ended_s = 0;
    for (event_t request; lo < end && events_next(&requests, &request); served++) {
        int64_t shares = peer == SIM_SPLIT ? tasks - served : peer == SIM_GUIDED ? tasks : end - lo;
        int64_t hi = shares > 1 ? lo + (end - lo + shares - 1) / shares : end;
        root_s = fmax(root_s, request.at_s) + (peer == SIM_GUIDED ? world->receive_s + world->send_s : 0);
        double done_s =
            sim_finish_s(&world->nodes[request.node], root_s + latency_s, sim_work_s(world, lo, hi));
        request.at_s = done_s + latency_s;
        ended_s = fmax(ended_s, request.at_s);
        events_add(&requests, request);
        lo = hi;
    }
    free(requests.each);
    return ended_s;
}
