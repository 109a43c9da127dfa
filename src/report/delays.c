// SPDX-License-Identifier: MIT
#include "report/delays.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/resources.h"
#include "report/rows.h"

// A plan must save this share of the run by the more cautious of its two estimates.
static const double LEAST_GAIN = 0.1;
// How far a benchmark may be from a program's speed, and a sampled share of time from the true one.
static const double SPEED_ERROR = 0.1, SHARE_ERROR = 0.05;
// More time in messages than this share of the computing is the network's, whatever the CPUs do.
static const double MOST_MESSAGES = 0.5;
// A node with fewer threads than this that want a CPU does nothing.
static const double LEAST_THREADS = 0.2;

enum {
    WINDOWS = 6 // into which the run is cut to compare nodes; shorter ones have too few samples
};

static double speed_of(const report_pace_t *pace)
{
    return pace->speed * pace->load_share;
}

static double threads_at(const wire_resources_t *used, int interval)
{
    return used->series[WIRE_SERIES_CPU][interval] + used->series[WIRE_SERIES_CPU_WAIT][interval];
}

// Load takes nothing while the node has CPUs to spare, and then threads do not wait. Under a CPU quota they
// wait without any load, but lose only their part to it. So the greater share is right for both.
static double find_load_share(const report_t *report, const wire_resources_t *used)
{
    double threads = fmax(1, used->threads), wanted = 0, got = 0;
    for (int i = 0; i < report_intervals(report); i++) {
        wanted += threads_at(used, i);
        got += threads_at(used, i) * threads / (threads + used->series[WIRE_SERIES_LOAD][i]);
    }
    double share = got < wanted ? got / wanted : threads / (threads + used->mean_load);
    return fmax(1 - report_cpu_wait_share(used), share);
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

// When the node last computed; the run's end if that is unknown.
static double find_end_s(const report_t *report, const wire_resources_t *used)
{
    int end = report_intervals(report);
    while (end > 0 && threads_at(used, end - 1) < LEAST_THREADS)
        end--;
    return end ? fmin(report->elapsed_s, end * report->interval_s) : report->elapsed_s;
}

static void time_tasks(const report_t *report, report_pace_t *pace)
{
    report_spent_t spent = report_spent(report, pace->node, 1);
    pace->busy_s = pace->busiest_s =
        report->elapsed_s * (1 - spent.share[REPORT_IDLE] - spent.share[REPORT_STARTUP]);
    pace->computing = fmin(1, report_computing_s(report, report_used(pace->node)) / pace->busy_s);
}

// All ranks leave MPI_Init together, once the last has come. A wait in MPI_Finalize is no part of the
// measured share, but shows as a node that stopped computing early. Ranks that were not measured are taken to
// have had as much work as those that were.
static void time_ranks(const report_t *report, report_delays_t *delays)
{
    report_pace_t *end = delays->paces + delays->count;
    double end_s = 0, work = 0, measured = 0;
    for (const report_pace_t *pace = delays->paces; pace < end; pace++)
        end_s = fmax(end_s, find_end_s(report, report_used(pace->node)) - report->interval_s);
    for (report_pace_t *pace = delays->paces; pace < end; pace++) {
        const wire_resources_t *used = report_used(pace->node);
        pace->early_s = fmax(0, end_s - find_end_s(report, used));
        delays->startup_s = fmax(delays->startup_s, report->elapsed_s - used->mpi_s - pace->early_s);
    }
    double run_s = report->elapsed_s - delays->startup_s;
    for (report_pace_t *pace = delays->paces; pace < end; pace++) {
        const wire_resources_t *used = report_used(pace->node);
        double own_s = fmax(0, run_s - pace->early_s);
        pace->computing = fmin(1, report_computing_s(report, used) / own_s);
        if (isnan(used->mpi_wait))
            continue;
        pace->busy_s = own_s * (1 - used->mpi_wait);
        pace->busiest_s = own_s * (1 - fmin(used->mpi_wait, used->least_mpi_wait));
        work += pace->busy_s * speed_of(pace);
        measured++;
    }
    work = fmin(measured > 0 ? work / measured : INFINITY, run_s * speed_of(end - 1));
    for (report_pace_t *pace = delays->paces; pace < end; pace++)
        if (isnan(report_used(pace->node)->mpi_wait))
            pace->busy_s = pace->busiest_s = work / speed_of(pace);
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
    double common_s = report->elapsed_s - delays->startup_s - delays->last->busiest_s;
    int count = report_intervals(report), first = count ? ceil(delays->startup_s / report->interval_s) : 0;
    bool has_series = false;
    for (int i = 0; i < count; i++)
        has_series |= report_used(delays->last->node)->series[WIRE_SERIES_MPI_WAIT][i] > 0;
    if (!has_series || count - first < WINDOWS) {
        delays->network_s = common_s;
        return;
    }
    // The making of connections shows as a first stretch with far more waiting than the second half has.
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
        delays->lacks_waits |= isnan(report_used(node)->mpi_wait);
        delays->knows_speeds &= pace->speed > 0;
    }
    delays->is_mpi &= delays->ranks > 1;
    delays->lacks_waits &= delays->is_mpi;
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
    if (delays->is_mpi)
        time_ranks(report, delays);
    delays->last = delays->paces;
    for (report_pace_t *pace = delays->paces; pace < delays->paces + delays->count; pace++) {
        if (!delays->is_mpi)
            time_tasks(report, pace);
        if (pace->busiest_s > delays->last->busiest_s)
            delays->last = pace;
    }
    if (delays->is_mpi && !delays->lacks_waits && delays->count > 1)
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
        (remark && !strstr(remark, "left for jobs") && !strstr(remark, "about as fast")))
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

// A rank's computing, in seconds at a speed of 1.
static double work_of(const report_pace_t *pace)
{
    return pace->busiest_s * pace->computing * speed_of(pace);
}

// What a run's time is made of.
typedef struct {
    double work;       // of a rank, going by the node that set the pace
    double by_speed_s; // besides that: time that shrinks with the slowest node's speed
    double fixed_s;    // and time that does not
    double least_speed;
} makeup_t;

// Start-up computes, but for the time in which the slowest node had nothing to run. Messages take as long on
// any CPU, but those of a node that is loaded or under a quota also wait for their ranks to get one.
static makeup_t find_makeup(const report_t *report, const report_delays_t *delays)
{
    const report_pace_t *last = delays->last, *slowest = &delays->paces[delays->count - 1];
    const wire_resources_t *used = report_used(slowest->node);
    makeup_t makeup = {.work = work_of(last), .least_speed = speed_of(slowest)};
    for (size_t i = 0; i < delays->count && !delays->is_mpi; i++)
        makeup.work = fmax(makeup.work, work_of(&delays->paces[i]));
    report_spent_t spent = report_spent(report, slowest->node, 1);
    // Slurm's own work, before the tasks and after them.
    double launch_s =
        report->elapsed_s * (spent.share[REPORT_STARTUP] + (delays->is_mpi ? spent.share[REPORT_IDLE] : 0));
    double asleep_s =
        fmax(0, report->elapsed_s - launch_s - report_computing_s(report, used) - slowest->early_s);
    double messages_s = fmax(0, report->elapsed_s - delays->startup_s - last->busiest_s);
    double starved =
        1 - (1 - report_cpu_wait_share(used)) / (1 - report_cpu_wait_share(report_used(delays->paces->node)));
    // Its tasks then also wait for Slurm's daemons, which are as short of CPU as they were during the launch.
    if (starved > 1 - REPORT_ALIKE)
        asleep_s = fmax(0, asleep_s - launch_s);
    else
        messages_s = 0;
    makeup.by_speed_s = !delays->is_mpi ? launch_s
                                        : fmax(0, delays->startup_s - asleep_s) +
                                              fmin(messages_s, MOST_MESSAGES * last->busiest_s);
    makeup.fixed_s = report->elapsed_s - last->busiest_s * last->computing - makeup.by_speed_s;
    return makeup;
}

// Sums over the nodes of a plan.
typedef struct {
    double ranks, least_speed;
    double kept, kept_work, kept_s; // of those that ran: their number, and their ranks' work and busy time
    double memory_room;             // the least that a node's memory could have grown, as a factor
} tally_t;

// A rank's work has two estimates, which count by their precision. The node that set the pace gives one, if
// the benchmarks are right. The nodes that stay give another, from what may be a small share of their time.
static double predict(const report_t *report, const report_delays_t *delays, const makeup_t *makeup,
                      const tally_t *tally, double *worst_s)
{
    double kept_work = makeup->work, weight = 0;
    if (delays->is_mpi && tally->kept_s > 0) {
        double error = SHARE_ERROR * report->elapsed_s * tally->kept / tally->kept_s;
        weight = 1 / (1 + pow(error / SPEED_ERROR, 2));
        kept_work = tally->kept_work / tally->kept;
    }
    double scale = delays->ranks / tally->ranks / tally->least_speed;
    *worst_s = makeup->fixed_s + makeup->by_speed_s + scale * fmax(kept_work, makeup->work);
    return makeup->fixed_s + makeup->by_speed_s * fmin(1, makeup->least_speed / tally->least_speed) +
           scale * (weight * kept_work + (1 - weight) * makeup->work);
}

static void keep(tally_t *tally, const report_pace_t *pace)
{
    tally->kept++;
    tally->kept_work += work_of(pace);
    tally->kept_s += pace->busiest_s;
}

report_plan_t report_best_plan(const report_t *report, const report_delays_t *delays, bool may_take_spares)
{
    report_plan_t plan = {0}, best = {.time_s = NAN};
    tally_t tally = {.memory_room = INFINITY};
    makeup_t makeup = find_makeup(report, delays);
    double spares[WIRE_PLACEMENT_MAX_GROUPS] = {0}, worst_s;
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
        if (!takes_spare)
            keep(&tally, pace);
        const wire_resources_t *used = report_used(pace->node);
        if (used->memory_bytes > 0)
            tally.memory_room = fmin(tally.memory_room, used->memory_bytes / used->max_rss_bytes);
        if (count == delays->count)
            tally.ranks = delays->ranks;
        plan.share = tally.ranks / delays->ranks;
        plan.time_s = predict(report, delays, &makeup, &tally, &worst_s);
        bool is_possible = count == delays->count || (delays->is_mpi && tally.memory_room * plan.share >= 1);
        if (is_possible && worst_s <= (1 - LEAST_GAIN) * report->elapsed_s && !(plan.time_s >= best.time_s))
            best = plan;
    }
    return best;
}
