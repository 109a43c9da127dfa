// SPDX-License-Identifier: GPL-2.0-or-later
#include "meter/ranks.h"

#include <math.h>
#include <stdlib.h>

void ranks_sample(ranks_t *ranks, const tree_t *tree)
{
    pids_t pids = {0};
    for (size_t i = 0; i < tree->count; i++)
        if (tree_counts(tree->members[i], TREE_ALL))
            pids_add(&pids, tree->members[i]->pid);
    mpiwait_sample(ranks->watch, pids.each, pids.count);
    free(pids.each);
    ranks->before = ranks->now;
    ranks->now = mpiwait_totals(ranks->watch);
}

unsigned ranks_count(const ranks_t *ranks, const tree_t *tree, unsigned claim)
{
    unsigned count = 0;
    for (size_t i = 0; ranks->now.ranks && i < tree->count; i++)
        count += tree_counts(tree->members[i], claim) && mpiwait_is_rank(ranks->watch, tree->members[i]->pid);
    return count;
}

double ranks_add(const ranks_t *ranks, ranks_tally_t *tally, unsigned count, double from_s, double to_s)
{
    // Ranks that came or went did so halfway, on average.
    double part = ((tally->count > 0) + (count > 0)) / 2.0;
    tally->length_s += part * (to_s - from_s);
    tally->count = count;
    if (!tally->most)
        tally->since_s = to_s;
    if (count > tally->most)
        tally->most = count;
    double measured_s = ranks->now.measured_s - fmax(ranks->before.measured_s, 0);
    double wait_s = ranks->now.wait_s - fmax(ranks->before.wait_s, 0);
    if (!(part > 0 && measured_s > 0))
        return NAN;
    tally->measured_s += measured_s;
    tally->wait_s += wait_s;
    return fmin(wait_s / measured_s, 1);
}

void ranks_read(const ranks_t *ranks, const ranks_tally_t *tally, wire_resources_t *resources)
{
    resources->ranks = tally->most;
    resources->mpi_s = tally->length_s;
    if (!(tally->measured_s > 0))
        return;
    // The least is known only of all ranks together.
    bool has_all = tally->measured_s > 0.99 * ranks->now.measured_s;
    resources->mpi_wait = has_all ? ranks->now.share : fmin(tally->wait_s / tally->measured_s, 1);
    if (has_all)
        resources->least_mpi_wait = ranks->now.least;
    else if (tally->most == 1)
        resources->least_mpi_wait = resources->mpi_wait;
}
