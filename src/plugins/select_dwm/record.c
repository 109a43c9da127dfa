// SPDX-License-Identifier: GPL-2.0-or-later
#include "record.h"

#include <math.h>
#include <stdio.h>

#include "table.h"

static struct {
    double took_s;
    bool is_placed;
    place_policy_t policy;
    uint32_t free_nodes;
    double speed, free_speed; // NAN if unknown
} start;

// Under the table's lock.
static wire_placed_t totals;

void record_decision(double took_s)
{
    start.took_s = took_s;
}

void record_choice(const place_t *place)
{
    start.is_placed = place;
    if (!place)
        return;
    double chosen_sum = 0, free_sum = 0;
    uint32_t chosen = 0;
    start.free_nodes = 0;
    for (const place_node_t *node = place->nodes; node < place->nodes + place->count; node++) {
        if (node->chosen) {
            chosen_sum += node->usable;
            chosen++;
        }
        // A job that preempts gets nodes that had no room.
        if (node->chosen || (node->offered && node->room_cpus)) {
            free_sum += node->usable;
            start.free_nodes++;
        }
    }
    start.policy = place->job.request.policy;
    bool is_known = chosen && place->outcome != PLACE_NO_DATA && place->reference > 0;
    start.speed = is_known ? chosen_sum / chosen / place->reference : NAN;
    start.free_speed = is_known ? free_sum / start.free_nodes / place->reference : NAN;
}

void record_start(const job_record_t *job)
{
    if (!start.is_placed)
        return;
    start.is_placed = false;
    bool is_rated = isfinite(start.speed) && isfinite(start.free_speed);
    table_lock();
    totals.jobs++;
    totals.deciding_s += start.took_s;
    totals.longest_s = fmax(totals.longest_s, start.took_s);
    if (is_rated) {
        totals.rated++;
        totals.speed_sum += start.speed;
        totals.free_speed_sum += start.free_speed;
    }
    table_unlock();

    char speeds[64] = "Speed=unknown FreeSpeed=unknown";
    if (is_rated)
        snprintf(speeds, sizeof speeds, "Speed=%.0f%% FreeSpeed=%.0f%%", 100 * start.speed,
                 100 * start.free_speed);
    // Slurm's log writes %pJ as JobId=12, or JobId=10_2(12) for a task of an array.
    slurm_info("dwm: placed %pJ Partition=%s Policy=%s NodeList=%s %s FreeNodes=%u usec=%.0f",
               (const void *)job, job->part_ptr ? job->part_ptr->name : "", place_policy_name(start.policy),
               job->nodes ? job->nodes : "", speeds, start.free_nodes, 1e6 * start.took_s);
}

wire_placed_t record_totals(void)
{
    table_lock();
    wire_placed_t copy = totals;
    table_unlock();
    copy.since = slurmctld_config.boot_time;
    return copy;
}
