// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiwait/summary.h"

#include <math.h>

enum {
    LEAST_SAMPLES = 40,
    LEAST_SAMPLES_OF_RANK = 10,
};

static const double MOST_UNKNOWN = 0.1;

static bool is_enough(tally_t tally, double samples)
{
    return tally.samples >= samples && tally.measured_s > 0 &&
           tally.unknown_s <= MOST_UNKNOWN * tally.measured_s;
}

// The lowest of many equal shares is low by chance. So each is first raised by as many standard errors as the
// lowest of that many is expected to lack.
void summary_add(summary_t *summary, const tally_t *ranks, size_t count)
{
    tally_t sum = {0};
    double least = INFINITY, errors = count > 1 ? 1.1 * sqrt(log((double)count)) : 0;
    for (size_t i = 0; i < count; i++) {
        tally_add(&sum, ranks[i]);
        if (is_enough(ranks[i], LEAST_SAMPLES_OF_RANK)) {
            double share = fmin(1, ranks[i].wait_s / ranks[i].measured_s);
            least = fmin(least, share + errors * sqrt(share * (1 - share) / ranks[i].samples));
        }
    }
    tally_add(&summary->sum, sum);
    if (isfinite(least)) {
        summary->least_wait_s += fmin(least * sum.measured_s, sum.wait_s);
        summary->least_measured_s += sum.measured_s;
    }
}

double summary_share(const summary_t *summary)
{
    return is_enough(summary->sum, LEAST_SAMPLES) ? fmin(1, summary->sum.wait_s / summary->sum.measured_s)
                                                  : NAN;
}

double summary_least(const summary_t *summary)
{
    double share = summary_share(summary);
    return isfinite(share) && summary->least_measured_s > 0
               ? fmin(share, summary->least_wait_s / summary->least_measured_s)
               : NAN;
}
