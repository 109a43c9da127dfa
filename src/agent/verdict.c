// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/verdict.h"

#include <math.h>

#include "probe/bench.h"

enum {
    WINDOW = 3,
    // A score that never settles would keep its node benchmarking, so after so many runs in an hour it rests.
    RESTLESS_RUNS = 30,
};
static const double HOUR_S = 3600, REST_S = 900;
// Repeated runs on a healthy node differ by about a tenth, and one kernel alone is noisier than the mix.
static const double MIXED_AGREES = 0.87, KERNEL_AGREES = 0.7;
// A new score is checked after this time, and then each time that its age has doubled.
static const double FIRST_CHECK_S = 60;
// A run that disagrees is repeated this soon: late enough not to meet the same short disturbance.
static const double DOUBT_S = 30;
static const double SETTLED_S = 240;
// CPU time that something unseen keeps taking, as a hypervisor's limit does, is lost to jobs too. It counts
// after this time, or so many intervals, and is looked at often enough to notice its end.
static const double LASTING_S = 600, LASTING_INTERVALS = 10, STARVED_CHECK_S = 240;

// The newest runs of some sort, newest first.
typedef struct {
    const history_run_t *runs[WINDOW];
    size_t count;
} window_t;

static void offer(window_t *window, const history_run_t *run)
{
    if (window->count < WINDOW)
        window->runs[window->count++] = run;
}

// Of two runs this takes the lower, so that a lucky one cannot make a node the fastest.
static void take_medians(const window_t *window, double speed[WIRE_PROFILE_COUNT])
{
    for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++) {
        double a = window->runs[0]->speed[profile], b = window->runs[window->count > 1]->speed[profile];
        speed[profile] = fmin(a, b);
        if (window->count == WINDOW)
            speed[profile] = fmax(speed[profile], fmin(fmax(a, b), window->runs[2]->speed[profile]));
    }
}

static bool agree(const double a[WIRE_PROFILE_COUNT], const double b[WIRE_PROFILE_COUNT])
{
    for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++) {
        double ratio = fmin(a[profile], b[profile]) / fmax(a[profile], b[profile]);
        if (ratio < (profile == WIRE_PROFILE_MIXED ? MIXED_AGREES : KERNEL_AGREES))
            return false;
    }
    return true;
}

static double between_s(const history_run_t *earlier, const history_run_t *later)
{
    return (double)later->at - (double)earlier->at;
}

// The runs that agree with a score, back to the last two in a row that did not.
typedef struct {
    window_t all, full;
    double span_s;
} support_t;

static support_t support_of(const history_t *history, const double speed[WIRE_PROFILE_COUNT])
{
    support_t support = {0};
    for (size_t i = history->count, against = 0; i-- > 0 && against < 2;) {
        const history_run_t *run = &history->runs[i];
        if (!agree(run->speed, speed)) {
            against++;
            continue;
        }
        against = 0;
        offer(&support.all, run);
        if (!run->is_short)
            offer(&support.full, run);
        support.span_s = between_s(run, support.all.runs[0]);
    }
    return support;
}

// The share of the CPU time that the last full runs got, if they have all been starved for so long; else 1.
static double lasting_share(const history_t *history, double lasting_s)
{
    window_t starved = {0};
    double span_s = 0, share = 0;
    for (size_t i = history->count; i-- > 0;) {
        const history_run_t *run = &history->runs[i];
        if (run->is_short)
            continue;
        if (run->share >= PROBE_STARVED_BELOW)
            break;
        offer(&starved, run);
        span_s = between_s(run, starved.runs[0]);
    }
    for (size_t i = 0; i < starved.count; i++)
        share = fmax(share, starved.runs[i]->share);
    return starved.count == WINDOW && span_s >= lasting_s ? share : 1;
}

verdict_t verdict_of(const history_t *history, double interval_s)
{
    const history_run_t *last = &history->runs[history->count - 1];
    window_t newest = {{last}, 1};
    for (size_t i = history->count - 1; i-- > 0;)
        offer(&newest, &history->runs[i]);
    verdict_t verdict;
    take_medians(&newest, verdict.speed);
    bool is_in_doubt = !agree(last->speed, verdict.speed);
    support_t support = support_of(history, verdict.speed);
    if (support.all.count)
        take_medians(support.full.count ? &support.full : &support.all, verdict.speed);
    verdict.is_confirmed = support.all.count > 1 || newest.count == WINDOW;
    verdict.is_short = support.all.count ? !support.full.count : last->is_short;
    verdict.is_provisional = verdict.is_short || support.span_s < fmin(SETTLED_S, interval_s);
    verdict.wait_s = is_in_doubt || support.all.count < 2 ? DOUBT_S : fmax(support.span_s, FIRST_CHECK_S);

    double share = lasting_share(history, fmin(LASTING_S, LASTING_INTERVALS * interval_s));
    for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++)
        verdict.speed[profile] = fmax(share * verdict.speed[profile], WIRE_SCORE_MIN);
    if (!last->is_short && last->share < PROBE_STARVED_BELOW) {
        verdict.wait_s = fmin(verdict.wait_s, STARVED_CHECK_S);
        verdict.is_provisional |= share == 1;
    }

    if (history->count >= RESTLESS_RUNS && between_s(last - (RESTLESS_RUNS - 1), last) < HOUR_S)
        verdict.wait_s = fmax(verdict.wait_s, REST_S);
    verdict.wait_s = fmin(verdict.wait_s, interval_s);
    return verdict;
}

bool verdict_is_below_last_full(const history_t *history, const history_run_t *run)
{
    for (size_t i = history->count; i-- > 0;) {
        const double *full = history->runs[i].speed;
        if (!history->runs[i].is_short)
            return !agree(run->speed, full) && run->speed[WIRE_PROFILE_MIXED] < full[WIRE_PROFILE_MIXED];
    }
    return false;
}

double verdict_usual_speed(const history_t *history, wire_profile_t profile)
{
    size_t earlier = history->count ? history->count - 1 : 0;
    double usual = NAN;
    for (const history_run_t *run = history->runs; run < history->runs + earlier; run++) {
        size_t full = 0, as_fast = 0, near = 0;
        for (const history_run_t *other = history->runs; other < history->runs + earlier; other++) {
            full += !other->is_short;
            as_fast += !other->is_short && other->speed[profile] >= run->speed[profile];
            near += other != run && other->speed[profile] >= MIXED_AGREES * run->speed[profile];
        }
        if (!run->is_short && near && 4 * as_fast >= full)
            usual = fmax(usual, run->speed[profile]);
    }
    return usual;
}
