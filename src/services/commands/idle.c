// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/commands/idle.h"

#include <math.h>
#include <sys/param.h>

// So many times as many commands must fit.
static const double LEAST_GAIN = 1.5;
// A command that uses this much more than a whole number of CPUs, as for a pipe, still does with that number.
static const double SPARE_CPUS = 0.25;

static double largest_peak_mib(const run_close_t *summary)
{
    double bytes = 0;
    wire_reader_t list = bytes_reader(summary->peaks.largest);
    for (run_peak_t peak; message_next(&list, &run_peak_type, &peak);)
        bytes = fmax(bytes, peak.bytes);
    return bytes / (1 << 20);
}

static run_tally_t add_up(const run_close_t *summary)
{
    run_tally_t total = {0};
    wire_reader_t list = bytes_reader(summary->tallies);
    for (run_tally_t tally; message_next(&list, &run_tally_type, &tally);) {
        total.commands += tally.commands;
        total.cpu_s += tally.cpu_s;
        total.run_s += tally.run_s;
    }
    return total;
}

static const capacity_node_t *own_node(const executors_t *executors, uint32_t id)
{
    const executor_t *node = executors_node(executors, id);
    return !node->is_lent && node->state != EXECUTOR_LOST ? &node->has : NULL;
}

// With GPUs, it is those that the tasks stand for.
report_idle_cpus_t idle_cpus_of(const executors_t *executors, const run_close_t *summary)
{
    run_tally_t total = add_up(summary);
    double peak_mib = largest_peak_mib(summary), cpus = fmax(1, total.cpu_s / total.run_s - SPARE_CPUS);
    report_idle_cpus_t idle = {0};
    for (uint32_t id = 0; id < executors_count(executors); id++) {
        const capacity_node_t *node = own_node(executors, id);
        if (node && node->gpus > 0)
            return (report_idle_cpus_t){0};
        if (node && node->mem_mib > 0)
            cpus = fmax(cpus, peak_mib * node->cpus / node->mem_mib);
    }
    idle.command_cpus = fmin(ceil(cpus), NEEDS_MOST_CPUS);
    for (uint32_t id = 0; id < executors_count(executors); id++) {
        const capacity_node_t *node = own_node(executors, id);
        if (!node)
            continue;
        idle.cpus += node->cpus;
        idle.tasks += node->tasks;
        idle.would_run += node->cpus / idle.command_cpus;
    }
    bool is_worth_it = fmin(idle.would_run, total.commands) >= LEAST_GAIN * idle.tasks;
    return is_worth_it && idle.tasks > 0 ? idle : (report_idle_cpus_t){0};
}
