// SPDX-License-Identifier: GPL-2.0-or-later
#include "meter/ranks.h"

#include <math.h>
#include <stdlib.h>

void ranks_sample(ranks_t *ranks, const family_t *family)
{
    pids_t pids = {0};
    for (size_t i = 0; i < family->count; i++)
        if (family_counts(family->members[i], FAMILY_ALL))
            pids_add(&pids, family->members[i]->pid);
    mpiwait_sample(ranks->watch, pids.each, pids.count);
    free(pids.each);
    ranks->before = ranks->now;
    ranks->now = mpiwait_totals(ranks->watch);
}

unsigned ranks_count(const ranks_t *ranks, const family_t *family, unsigned claim)
{
    unsigned count = 0;
    for (size_t i = 0; ranks->now.ranks && i < family->count; i++)
        count += family_counts(family->members[i], claim) &&
                 mpiwait_is_rank(ranks->watch, family->members[i]->pid);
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
    if (part == 0)
        return NAN;
    summary_add_change(&tally->summary, &ranks->before.summary, &ranks->now.summary);
    return measured_s > 0 ? fmin(wait_s / measured_s, 1) : NAN;
}

void ranks_read(const ranks_t *ranks, const ranks_tally_t *tally, wire_resources_t *resources)
{
    resources->ranks = tally->most;
    resources->mpi_s = tally->length_s;
    resources->mpi_wait = summary_share(&tally->summary);
    resources->least_mpi_wait = summary_least(&tally->summary);
}
