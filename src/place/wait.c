// SPDX-License-Identifier: GPL-2.0-or-later
// Says how its floor keeps a job waiting.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "place/floor.h"
#include "place/rank.h"

static void explain_out_of_reach(const place_t *place, char *text, size_t size)
{
    bool is_runtimes = place->job.floor > place_request_floor(&place->job.request, INFINITY);
    const char *cause = "too few of the nodes that it may use are fast enough for its floor, even when idle";
    if (place->job.is_outnumbered)
        cause = "each of its components needs nodes of its own, and too few are fast enough for their floors";
    else if (place->gpus == PLACE_GPUS_COUNT)
        cause = "too few of the GPUs that it may use are fast enough for its floor, even when idle";
    snprintf(text, size, "%s; %s", cause,
             is_runtimes ? "give it more time, or submit it again with a shorter --dwm-runtime"
                         : "submit it again with a lower --dwm-min-speed");
}

static void explain_unmeasured(const place_t *place, char *text, size_t size)
{
    bool any_measured = false, any_due = false, any_asleep = false;
    EACH_NODE (node, place) {
        any_measured |= !isnan(node->benchmark);
        any_due |= node->due != PLACE_NOT_DUE;
        any_asleep |= isnan(node->benchmark) && node->asleep && place_is_eligible(place, node);
    }
    const char *device = place->gpus == PLACE_GPUS_COUNT ? "GPU" : "node";
    const char *remedy = "run sdwm doctor to find out why";
    if (any_due)
        remedy = "the job starts by itself once they are measured";
    else if (any_asleep)
        remedy = "an admin must wake the sleeping nodes once, or state their speeds in dwm.conf";
    else if (place->gpus == PLACE_GPUS_COUNT)
        remedy = "ask an admin to set GpuSpeed=, or use --dwm-profile=mixed to apply the floor to CPUs";

    if (!any_measured)
        snprintf(text, size, "it has a floor, and no %s has a speed yet; %s", device, remedy);
    else if (place->awaits_reference)
        snprintf(text, size,
                 "its floor is a percentage of the fastest %s's speed, and some have no speed yet; %s",
                 device, remedy);
    else
        snprintf(text, size, "too few %ss are known to meet its floor, and some have no speed yet; %s",
                 device, remedy);
}

static bool explain_lack_of_room(const place_t *place, char *text, size_t size)
{
    const place_job_t *job = &place->job;
    uint64_t fit = 0, fit_cpus = 0, idle = 0, idle_cpus = 0;
    bool lacks_required = false, unheard = false;
    EACH_NODE (node, place) {
        bool has_room =
            node->offered && node->room_cpus >= (job->one_node ? job->cpus : 1) && node->room_cpus;
        bool fits = has_room && node->in_pool;
        idle += has_room;
        idle_cpus += has_room ? node->room_cpus : 0;
        fit += fits;
        fit_cpus += fits ? node->room_cpus : 0;
        lacks_required |= node->required && node->too_slow;
        unheard |= has_room && node->too_slow && node->unheard;
    }
    if (!lacks_required && (fit == idle || (fit >= job->nodes && fit_cpus >= job->cpus)))
        return false;
    if (unheard)
        snprintf(text, size, "it has a floor, so it waits a few seconds for the nodes' first reports");
    else if (lacks_required)
        snprintf(text, size, "a node in its --nodelist is under its floor");
    else if (place->gpus == PLACE_GPUS_COUNT)
        snprintf(text, size, "too few of the free GPUs meet its floor");
    else if (job->one_node && job->cpus > 1)
        snprintf(text, size, "it needs %u CPUs on one node, and those with room are under its floor",
                 job->cpus);
    else
        snprintf(text, size,
                 "it needs %u CPU%s on %u or more nodes; %" PRIu64 " of the %" PRIu64
                 " free CPUs are on nodes that meet its floor",
                 job->cpus, job->cpus == 1 ? "" : "s", job->nodes, fit_cpus, idle_cpus);
    return true;
}

bool place_explain_wait(const place_t *place, char *text, size_t size)
{
    place_outlook_t outlook = place_outlook(place);
    if (outlook == PLACE_WITHIN_REACH)
        return explain_lack_of_room(place, text, size);
    if (outlook == PLACE_OUT_OF_REACH)
        explain_out_of_reach(place, text, size);
    else
        explain_unmeasured(place, text, size);
    return true;
}
