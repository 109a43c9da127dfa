// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiwait/summary.h"

#include <math.h>
#include <stdbool.h>

enum {
    LEAST_SAMPLES = 40,
    LEAST_SAMPLES_OF_RANK = 10,
};

static const double MOST_UNKNOWN = 0.1;

void tally_add(tally_t *sum, tally_t part)
{
    sum->wait_s += part.wait_s;
    sum->measured_s += part.measured_s;
    sum->unknown_s += part.unknown_s;
    sum->samples += part.samples;
}

// Sums and differences can round to just outside the range.
static double ratio(double part, double whole)
{
    return fmin(fmax(part / whole, 0), 1);
}

static bool is_enough(tally_t tally, double samples)
{
    return tally.samples >= samples && tally.measured_s > 0 &&
           tally.unknown_s <= MOST_UNKNOWN * tally.measured_s;
}

// The lowest of many equal shares is low by chance. So each is first raised by as many standard errors as the
// lowest of that many is expected to lack.
void summary_add(mpiwait_summary_t *summary, const tally_t *ranks, size_t count)
{
    tally_t sum = {0};
    bool has_all = true;
    double least = INFINITY, errors = count > 1 ? 1.1 * sqrt(log((double)count)) : 0;
    for (size_t i = 0; i < count; i++) {
        tally_add(&sum, ranks[i]);
        has_all &= ranks[i].unknown_s <= ranks[i].measured_s;
        if (is_enough(ranks[i], LEAST_SAMPLES_OF_RANK)) {
            double share = ratio(ranks[i].wait_s, ranks[i].measured_s);
            least = fmin(least, share + errors * sqrt(share * (1 - share) / ranks[i].samples));
        }
    }
    tally_add(&summary->sum, sum);
    if (has_all && isfinite(least)) {
        summary->least_wait_s += fmin(least * sum.measured_s, sum.wait_s);
        summary->least_measured_s += sum.measured_s;
    }
}

void summary_add_change(mpiwait_summary_t *part, const mpiwait_summary_t *before,
                        const mpiwait_summary_t *after)
{
    tally_t old = before->sum;
    tally_add(&part->sum, after->sum);
    tally_add(&part->sum, (tally_t){-old.wait_s, -old.measured_s, -old.unknown_s, -old.samples});
    part->least_wait_s += after->least_wait_s - before->least_wait_s;
    part->least_measured_s += after->least_measured_s - before->least_measured_s;
}

double summary_share(const mpiwait_summary_t *summary)
{
    return is_enough(summary->sum, LEAST_SAMPLES) ? ratio(summary->sum.wait_s, summary->sum.measured_s) : NAN;
}

double summary_least(const mpiwait_summary_t *summary)
{
    double share = summary_share(summary);
    return isfinite(share) && summary->least_measured_s > summary->sum.measured_s / 2
               ? fmin(share, ratio(summary->least_wait_s, summary->least_measured_s))
               : NAN;
}
