// SPDX-License-Identifier: MIT
#include "report/delays.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/resources.h"
#include "report/rows.h"

// A plan must save this share of the run by the more cautious of its two estimates.
static const double LEAST_GAIN = 0.1;
// MPI_Init waits this long for its launcher, on nodes of any speed.
static const double FIXED_STARTUP_S = 0.3;

enum {
    WINDOWS = 6 // into which the run is cut to compare nodes; shorter ones have too few samples
};

static double speed_of(const report_pace_t *pace)
{
    return pace->speed * pace->load_share;
}

// Load takes nothing while the node has CPUs to spare, and then threads do not wait. Under a CPU quota they
// wait without any load, but lose only their part to it. So the greater share is right for both.
static double find_load_share(const report_t *report, const wire_resources_t *used)
{
    double threads = fmax(1, used->threads), load = 0, share = 0;
    int count = report_intervals(report);
    for (int i = 0; i < count; i++) {
        load += used->series[WIRE_SERIES_LOAD][i];
        share += threads / (threads + used->series[WIRE_SERIES_LOAD][i]) / count;
    }
    return fmax(1 - report_cpu_wait_share(used), load > 0 ? share : threads / (threads + used->mean_load));
}

report_pace_t report_pace_of(const report_t *report, const report_node_t *node)
{
    const wire_resources_t *used = report_used(node);
    report_pace_t pace = {.node = node, .ranks = used->ranks > 0 ? used->ranks : node->tasks};
    double cpus = fmax(1, used->cpus > 0 ? used->cpus : node->tasks);
    bool is_of_gpus = report->placement && strcmp(report->placement->profile, "gpu") == 0;
    pace.speed =
        is_of_gpus ? node->speed : fmin(node->speed, node->usable * (1 + fmax(0, node->load) / cpus));
    bool is_measured = !is_of_gpus && used->mean_load >= 0 && used->cpu_wait_s >= 0;
    pace.load_share = fmin(1, is_measured ? find_load_share(report, used) : node->usable / pace.speed);
    pace.load_share = fmax(1e-3, pace.load_share);
    return pace;
}

static double mpi_s_of(const report_t *report, const report_node_t *node)
{
    return fmin(report->elapsed_s, report_used(node)->mpi_s);
}

static void time_node(const report_t *report, const report_delays_t *delays, double least_speed,
                      report_pace_t *pace)
{
    const wire_resources_t *used = report_used(pace->node);
    double alive_s = mpi_s_of(report, pace->node);
    if (!delays->is_mpi) {
        report_spent_t spent = report_spent(report, pace->node, 1);
        alive_s = report->elapsed_s * (1 - spent.share[REPORT_IDLE] - spent.share[REPORT_STARTUP]);
        pace->busy_s = pace->busiest_s = alive_s;
    } else if (delays->is_from_speeds) {
        pace->busy_s = pace->busiest_s =
            (report->elapsed_s - delays->startup_s) * least_speed / speed_of(pace);
    } else {
        pace->busy_s = alive_s * (1 - used->mpi_wait);
        pace->busiest_s = alive_s * (1 - fmin(used->mpi_wait, used->least_mpi_wait));
    }
    pace->computing = fmin(1, report_computing_s(report, used) / alive_s);
}

// The least share of these intervals that any node's ranks were in MPI.
static double least_wait(const report_delays_t *delays, int first, int end)
{
    double least = 1;
    for (const report_pace_t *pace = delays->paces; pace < delays->paces + delays->count; pace++) {
        const wire_resources_t *used = report_used(pace->node);
        double sum = 0;
        for (int i = first; i < end; i++)
            sum += used->series[WIRE_SERIES_MPI_WAIT][i];
        least = fmin(least, sum / (end - first) * fmin(1, used->least_mpi_wait / used->mpi_wait));
    }
    return least;
}

// Time in which even the busiest rank is in MPI is its start-up, the network's, or another rank's turn.
static void divide_common_wait(const report_t *report, report_delays_t *delays)
{
    double common_s = mpi_s_of(report, delays->last->node) - delays->last->busiest_s;
    int count = report_intervals(report), first = count ? ceil(delays->startup_s / report->interval_s) : 0;
    bool has_series = false;
    for (int i = 0; i < count; i++)
        has_series |= report_used(delays->last->node)->series[WIRE_SERIES_MPI_WAIT][i] > 0;
    if (!has_series || count - first < WINDOWS) {
        delays->network_s = fmax(0, common_s - FIXED_STARTUP_S);
        return;
    }
    // MPI_Init shows as a first stretch with far more waiting than the second half has.
    double high = (1 + least_wait(delays, (first + count) / 2, count)) / 2, init_s = 0;
    for (; first < count / 2 && least_wait(delays, first, first + 1) > high; first++)
        init_s += report->interval_s;
    delays->startup_s += init_s;
    double all_s = 0;
    for (int window = 0; window < WINDOWS; window++) {
        int from = first + (count - first) * window / WINDOWS,
            to = first + (count - first) * (window + 1) / WINDOWS;
        if (to > from)
            all_s += least_wait(delays, from, to) *
                     (fmin(report->elapsed_s, to * report->interval_s) - from * report->interval_s);
    }
    delays->network_s = fmax(0, fmin(all_s, common_s - init_s));
    delays->turns_s = fmax(0, common_s - init_s - all_s);
}

static double without_load(const report_pace_t *pace, double time_s)
{
    return time_s * (1 - pace->computing * (1 - pace->load_share));
}

// First the load is taken away, then the difference in speed. What imbalance is left is the program's own.
static void divide_imbalance(report_delays_t *delays)
{
    const report_pace_t *end = delays->paces + delays->count, *last = delays->paces;
    for (const report_pace_t *pace = delays->paces; pace < end; pace++)
        if (without_load(pace, pace->busiest_s) > without_load(last, last->busiest_s))
            last = pace;
    double longest_s = without_load(last, last->busiest_s), mean_s = 0, by_speed = 0;
    for (const report_pace_t *pace = delays->paces; pace < end; pace++) {
        mean_s += without_load(pace, pace->busy_s) * pace->ranks / delays->ranks;
        by_speed += fmax(0, 1 - last->speed / pace->speed) * pace->ranks / delays->ranks;
    }
    delays->load_s = delays->last->busiest_s - longest_s;
    delays->slowness_s = fmin(longest_s - mean_s, longest_s * last->computing * by_speed);
    delays->unevenness_s = longest_s - mean_s - delays->slowness_s + delays->turns_s;
}

static int fastest_first(const void *left, const void *right)
{
    const report_pace_t *a = left, *b = right;
    return speed_of(a) != speed_of(b) ? (speed_of(a) < speed_of(b)) - (speed_of(a) > speed_of(b))
                                      : report_by_name(a->node, b->node);
}

static void gather(const report_t *report, report_delays_t *delays)
{
    EACH_NODE (node, report) {
        if (node->tasks == 0)
            continue;
        const report_pace_t *pace = &delays->paces[delays->count];
        delays->paces[delays->count++] = report_pace_of(report, node);
        delays->ranks += pace->ranks;
        delays->is_mpi &= report_used(node)->ranks > 0;
        delays->is_from_speeds |= isnan(report_used(node)->mpi_wait);
        delays->knows_speeds &= pace->speed > 0;
        delays->startup_s = fmax(delays->startup_s, report->elapsed_s - mpi_s_of(report, node));
    }
    delays->is_mpi &= delays->ranks > 1;
    delays->is_from_speeds &= delays->is_mpi;
    if (!delays->is_mpi)
        delays->startup_s = 0;
    else if (delays->is_from_speeds)
        delays->startup_s = fmin(report->elapsed_s, delays->startup_s + FIXED_STARTUP_S);
    for (size_t i = 0; i < delays->count && !delays->knows_speeds; i++)
        delays->paces[i].speed = 1;
    qsort(delays->paces, delays->count, sizeof *delays->paces, fastest_first);
}

bool report_find_delays(const report_t *report, report_delays_t *delays)
{
    *delays = (report_delays_t){
        .paces = calloc(report->node_count + 1, sizeof *delays->paces), .is_mpi = true, .knows_speeds = true};
    if (!delays->paces)
        return false;
    gather(report, delays);
    delays->last = delays->paces;
    for (report_pace_t *pace = delays->paces; pace < delays->paces + delays->count; pace++) {
        time_node(report, delays, speed_of(&delays->paces[delays->count - 1]), pace);
        if (pace->busiest_s > delays->last->busiest_s)
            delays->last = pace;
    }
    if (delays->is_mpi && !delays->is_from_speeds && delays->count > 1)
        divide_common_wait(report, delays);
    if (delays->count > 0)
        divide_imbalance(delays);
    return true;
}

// The usable speed of the slowest of a group that was passed over for its speed alone; else NAN.
static double spare_speed(const wire_placement_t *placement, const wire_placement_group_t *group)
{
    static const char PREFIX[] = "speed ";
    const char *remark = strchr(group->reason, ',');
    if (group->chosen || strncmp(group->reason, PREFIX, strlen(PREFIX)) != 0 ||
        (remark && !strstr(remark, "left for jobs")))
        return NAN;
    double speed = strtod(group->reason + strlen(PREFIX), NULL) / 100 * placement->reference;
    return speed > 0 ? speed : NAN;
}

// The speed of the fastest idle node that is left once so many are taken, or 0.
static double next_spare(const wire_placement_t *placement, size_t taken, const double *speeds)
{
    double best = 0;
    for (uint32_t i = 0; i < placement->group_count; i++) {
        double as_fast = 0;
        for (uint32_t other = 0; speeds[i] > best && other < placement->group_count; other++)
            as_fast += speeds[other] >= speeds[i] ? placement->groups[other].count : 0;
        if (as_fast > taken)
            best = speeds[i];
    }
    return best;
}

// Sums over the nodes of a plan.
typedef struct {
    double ranks, least_speed;
    double busiest_s;   // the longest that a rank computed
    double memory_room; // the least that a node's memory could have grown, as a factor
} tally_t;

// There are two estimates. One trusts the benchmarks, and turns the time that all ranks computed into work.
// The other trusts that all had equal work, and scales the time of the ranks that stay.
static double predict(const report_t *report, const report_delays_t *delays, double work,
                      const tally_t *tally, double *worst_s)
{
    const report_pace_t *last = delays->last;
    double growth = delays->ranks / tally->ranks;
    double by_speed_s = work * growth / tally->least_speed;
    double by_time_s = tally->busiest_s > 0 ? tally->busiest_s * growth : by_speed_s;
    double speed_up = fmin(1, speed_of(&delays->paces[delays->count - 1]) / tally->least_speed);
    double other_s = report->elapsed_s - last->busiest_s * last->computing -
                     fmax(0, delays->startup_s - FIXED_STARTUP_S) * (1 - speed_up);
    *worst_s = other_s + fmax(by_speed_s, by_time_s);
    return other_s + (by_speed_s + by_time_s) / 2;
}

// What a rank has to do, in seconds at a speed of 1. Tasks that are not MPI's keep theirs, so the most
// counts.
static double work_of_a_rank(const report_delays_t *delays)
{
    double mean = 0, most = 0;
    for (const report_pace_t *pace = delays->paces; pace < delays->paces + delays->count; pace++) {
        double work = pace->busiest_s * pace->computing * speed_of(pace);
        mean += work * pace->ranks / delays->ranks;
        most = fmax(most, work);
    }
    return delays->is_mpi ? mean : most;
}

report_plan_t report_best_plan(const report_t *report, const report_delays_t *delays, bool may_take_spares)
{
    report_plan_t plan = {0}, best = {.time_s = NAN};
    tally_t tally = {.memory_room = INFINITY};
    double work = work_of_a_rank(delays), spares[WIRE_PLACEMENT_MAX_GROUPS] = {0}, worst_s;
    for (uint32_t i = 0; may_take_spares && i < report->placement->group_count; i++)
        spares[i] = spare_speed(report->placement, &report->placement->groups[i]);
    for (size_t count = 1; count <= delays->count && delays->knows_speeds; count++) {
        const report_pace_t *pace = &delays->paces[plan.kept];
        double spare = may_take_spares ? next_spare(report->placement, plan.spares, spares) : 0;
        bool takes_spare = REPORT_ALIKE * spare > speed_of(pace);
        plan.spares += takes_spare;
        plan.kept += !takes_spare;
        tally.ranks += takes_spare ? delays->ranks / delays->count : pace->ranks;
        tally.least_speed =
            fmin(count > 1 ? tally.least_speed : INFINITY, takes_spare ? spare : speed_of(pace));
        tally.busiest_s =
            fmax(tally.busiest_s, takes_spare ? work / spare : pace->busiest_s * pace->computing);
        const wire_resources_t *used = report_used(pace->node);
        if (used->memory_bytes > 0)
            tally.memory_room = fmin(tally.memory_room, used->memory_bytes / used->max_rss_bytes);
        if (count == delays->count)
            tally.ranks = delays->ranks;
        plan.share = tally.ranks / delays->ranks;
        plan.time_s = predict(report, delays, work, &tally, &worst_s);
        bool is_possible = count == delays->count || (delays->is_mpi && tally.memory_room * plan.share >= 1);
        if (is_possible && worst_s <= (1 - LEAST_GAIN) * report->elapsed_s && !(plan.time_s >= best.time_s))
            best = plan;
    }
    return best;
}
