// SPDX-License-Identifier: MIT
#include "report/resources.h"

#include <math.h>

#include "report/rows.h"

// In a run this short, the CPU time of the launch, from before the clock began, can outweigh the rest.
static const double MOMENT_S = 0.5;

enum {
    MAX_SERIES_VALUES = 1024 * REPORT_MAX_INTERVALS // of one series, on all nodes
};

const wire_resources_t *report_used(const report_node_t *node)
{
#define X(name) .name = NAN,
    static const wire_resources_t unknown = {WIRE_RESOURCE_FIGURES(X)};
#undef X
    return node->used ? node->used : &unknown;
}

static double mean_of(const report_node_t *nodes, size_t count, size_t offset)
{
    double sum = 0, known = 0;
    for (const report_node_t *node = nodes; node < nodes + count; node++) {
        double figure = *(const double *)((const char *)report_used(node) + offset);
        if (isnan(figure))
            continue;
        sum += figure;
        known++;
    }
    return known > 0 ? sum / known : NAN;
}

void report_mean_resources(const report_node_t *nodes, size_t count, wire_resources_t *mean)
{
#define X(name) .name = mean_of(nodes, count, offsetof(wire_resources_t, name)),
    *mean = (wire_resources_t){WIRE_RESOURCE_FIGURES(X)};
#undef X
    float measured = 0;
    for (const report_node_t *node = nodes; node < nodes + count; node++)
        measured += node->used ? 1 : 0;
    for (const report_node_t *node = nodes; node < nodes + count; node++) {
        if (!node->used)
            continue;
        mean->max_rss_bytes = fmax(mean->max_rss_bytes, node->used->max_rss_bytes);
        mean->max_gpu_memory_bytes = fmax(mean->max_gpu_memory_bytes, node->used->max_gpu_memory_bytes);
        for (int series = 0; series < WIRE_SERIES_COUNT; series++)
            for (int i = 0; i < REPORT_MAX_INTERVALS; i++)
                mean->series[series][i] += node->used->series[series][i] / measured;
    }
}

double report_cpu_share(const report_t *report, const wire_resources_t *used)
{
    double share =
        used->cpus > 0 && report->elapsed_s > 0 ? used->cpu_s / used->cpus / report->elapsed_s : NAN;
    return share > 1 && report->elapsed_s < MOMENT_S ? 1 : share;
}

double report_cpu_wait_share(const wire_resources_t *used)
{
    return used->cpu_wait_s == 0 ? 0 : used->cpu_wait_s / (used->cpu_s + used->cpu_wait_s);
}

double report_computing_s(const report_t *report, const wire_resources_t *used)
{
    double all_s = used->cpu_s + fmax(0, used->cpu_wait_s), sum = 0, first_threads = 0;
    for (int i = 0; i < report_intervals(report); i++) {
        double threads = used->series[WIRE_SERIES_CPU][i] + used->series[WIRE_SERIES_CPU_WAIT][i];
        sum += threads;
        first_threads += fmin(1, threads);
    }
    double computing_s = sum > 0 ? all_s * first_threads / sum : all_s / fmax(1, used->threads);
    // A wait is seen only once it is over, so the series can show more threads at once than there ever were.
    if (used->threads > 0)
        computing_s = fmax(computing_s, all_s / fmax(1, used->threads));
    return computing_s > report->elapsed_s ? report->elapsed_s : computing_s;
}

const char *report_series_key(wire_series_t series)
{
    static const char *const keys[WIRE_SERIES_COUNT] = {
        [WIRE_SERIES_CPU] = "cpu",
        [WIRE_SERIES_CPU_WAIT] = "cpu_wait",
        [WIRE_SERIES_MPI_WAIT] = "mpi_wait",
        [WIRE_SERIES_RSS] = "rss_bytes",
        [WIRE_SERIES_READ] = "read_bytes_per_s",
        [WIRE_SERIES_WRITTEN] = "written_bytes_per_s",
        [WIRE_SERIES_LOAD] = "load",
        [WIRE_SERIES_GPU_USE] = "gpu_use",
    };
    return keys[series];
}

int report_series_stride(const report_t *report)
{
    int stride = 1;
    while (stride < REPORT_MAX_INTERVALS &&
           report->node_count * (REPORT_MAX_INTERVALS / stride) > MAX_SERIES_VALUES)
        stride *= 2;
    return stride;
}

report_amount_t report_bytes(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    report_amount_t amount = {"?"};
    size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < sizeof units / sizeof *units; unit++)
        bytes /= 1024;
    if (isfinite(bytes))
        snprintf(amount.text, sizeof amount.text, "%.*f %s", unit > 0 && bytes < 9.95, bytes, units[unit]);
    return amount;
}

report_amount_t report_time(double seconds)
{
    report_amount_t amount = {"?"};
    if (seconds < 100)
        snprintf(amount.text, sizeof amount.text, "%.*f s", seconds < 1 ? 2 : 1, seconds);
    else if (seconds < 6000)
        snprintf(amount.text, sizeof amount.text, "%.1f min", seconds / 60);
    else if (isfinite(seconds))
        snprintf(amount.text, sizeof amount.text, "%.1f h", seconds / 3600);
    return amount;
}
