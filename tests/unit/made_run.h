// SPDX-License-Identifier: MIT
// Makes up runs for the tests of verdicts.
#ifndef DWM_TESTS_MADE_RUN_H
#define DWM_TESTS_MADE_RUN_H

#include "unit.h"

#include <stdlib.h>

#include "report/advice.h"
#include "report/rows.h"

enum {
    MOST_NODES = 10000,
    MIB = 1 << 20,
};

// A node of a made run. Its ranks each have `work` seconds of it at a speed of 1.
typedef struct {
    double speed, work, load;
} made_t;

static report_node_t nodes[MOST_NODES];
static wire_resources_t used[MOST_NODES];
static report_timeline_t timelines[MOST_NODES];
static wire_placement_t placement;
static wire_job_t asked;
static report_t report;
static report_verdict_t verdict;
// Whether nodes are slow through a CPU quota, as the sandbox's, or by their hardware.
static bool has_quotas;

static inline void fill(float *series, double from_s, double to_s, double value)
{
    for (int i = 0; i < REPORT_MAX_INTERVALS; i++)
        if ((i + 0.5) * report.interval_s >= from_s && (i + 0.5) * report.interval_s < to_s)
            series[i] = value;
}

// The node's threads are all ready to run for so long.
static inline void keep_busy(int node, double threads, double time_s)
{
    double share = fmin(1, used[node].cpus / (threads + used[node].mean_load)) *
                   (has_quotas ? nodes[node].speed / 2 : 1);
    used[node].threads = threads;
    used[node].cpu_s = threads * time_s * share;
    used[node].cpu_wait_s = threads * time_s * (1 - share);
}

static inline double busy_s(const made_t *made)
{
    return made->work * (1 + made->load) / made->speed;
}

// One task on each node. Returns the time of the slowest.
static inline double begin_run(const made_t *made, size_t count, double other_s)
{
    static char names[MOST_NODES][8];
    double longest_s = 0;
    for (size_t i = 0; i < count; i++)
        longest_s = fmax(longest_s, busy_s(&made[i]));
    placement = (wire_placement_t){.policy = "fast", .profile = "mixed", .reference = 1};
    asked = (wire_job_t){.nodes = count};
    report = (report_t){.job = 1,
                        .elapsed_s = longest_s + other_s,
                        .interval_s = (longest_s + other_s) / REPORT_MAX_INTERVALS,
                        .placement = &placement,
                        .asked = &asked,
                        .nodes = nodes,
                        .node_count = count};
    for (size_t i = 0; i < count; i++) {
        snprintf(names[i], sizeof names[i], "n%zu", i + 1);
        nodes[i] =
            (report_node_t){names[i], 1,   made[i].speed, made[i].load,    made[i].speed / (1 + made[i].load),
                            -1,       NAN, NAN,           .used = &used[i]};
        used[i] = wire_resources_unknown();
        used[i].cpus = 1;
        used[i].ranks = 0;
        used[i].mean_load = made[i].load;
        used[i].memory_bytes = 1024.0 * MIB;
        used[i].max_rss_bytes = 100 * MIB;
    }
    return longest_s;
}

static inline void run_mpi(const made_t *made, size_t count, double init_s, double network_s)
{
    begin_run(made, count, init_s + network_s);
    for (size_t i = 0; i < count; i++) {
        keep_busy(i, 1, report.elapsed_s);
        used[i].ranks = 1;
        used[i].mpi_s = report.elapsed_s;
        used[i].mpi_wait = used[i].least_mpi_wait = 1 - busy_s(&made[i]) / report.elapsed_s;
        fill(used[i].series[WIRE_SERIES_MPI_WAIT], 0, init_s, 1);
        fill(used[i].series[WIRE_SERIES_MPI_WAIT], init_s, INFINITY,
             1 - busy_s(&made[i]) / (report.elapsed_s - init_s));
    }
}

// Each task ends when its work is done.
static inline void run_plain(const made_t *made, size_t count)
{
    begin_run(made, count, 0);
    for (size_t i = 0; i < count; i++) {
        keep_busy(i, 1, busy_s(&made[i]));
        timelines[i] = (report_timeline_t){0};
        for (int at = lround(busy_s(&made[i]) / report.interval_s); at < REPORT_MAX_INTERVALS; at++)
            timelines[i].percent[REPORT_IDLE][at] = 100;
        nodes[i].timeline = &timelines[i];
    }
}

#define MADE(...) (made_t[]){__VA_ARGS__}, sizeof((made_t[]){__VA_ARGS__}) / sizeof(made_t)
#define NODE(speed, work)                                                                                    \
    {                                                                                                        \
        speed, work, 0                                                                                       \
    }

static inline void pass_over(uint32_t count, const char *reason)
{
    wire_placement_group_t *group = &placement.groups[placement.group_count++];
    *group = (wire_placement_group_t){.count = count, .nodes = "spare"};
    snprintf(group->reason, sizeof group->reason, "%s", reason);
}

// As "cause: flags".
static inline const char *judged(void)
{
    static char text[400];
    assert_true(report_find_verdict(&report, &verdict));
    assert_int_equal(!*verdict.finding, verdict.cause == REPORT_HEALTHY);
    assert_int_equal(!*verdict.remedy, verdict.cause == REPORT_HEALTHY);
    snprintf(text, sizeof text, "%s%s%s", verdict.cause ? report_cause_key(verdict.cause) : "healthy",
             *verdict.flags ? ": " : "", verdict.flags);
    return text;
}

static inline char *render(report_format_f *format)
{
    static char *text;
    size_t size;
    free(text);
    FILE *out = open_memstream(&text, &size);
    assert_true(format(&report, out));
    fclose(out);
    return text;
}

static inline void one_slow_node(void)
{
    run_mpi(MADE(NODE(0.25, 20), NODE(1, 20), NODE(1, 20)), 0, 0);
}

static inline int use_quotas(void **state)
{
    has_quotas = true;
    return 0;
}

#endif
