// SPDX-License-Identifier: MIT
// The verdicts on a job that asked for more than it used, or for fewer CPUs.
#include <math.h>

#include "report/judge.h"
#include "report/resources.h"

static const double MIB = 1 << 20, GIB = 1 << 30;
// Threads crowd a node if there are so many for each CPU, and they wait for this share of their time.
static const double CROWDED = 1.5, LEAST_CPU_WAIT = 0.25;
// A program that gets under this share of its CPUs is held back by a quota or by load. Even threads that
// hardly run then wait for long, as MPI's helpers do, so it takes more of them to make a crowd.
static const double STARVED = 0.5, CROWDED_IF_STARVED = 2;
// A node works if it computes for this share of the run; and it is unused below a tenth of that node's time.
static const double WORKS = 0.25, UNUSED = 0.1;
// Starting a program reads less than this.
static const double LEAST_IO_BYTES = 64 << 20;
// A node whose program has this much in memory may be there to hold it.
static const double LEAST_HELD_BYTES = GIB;
// A figure that is this far over a whole number of threads is still that number.
static const double THREAD_NOISE = 0.25;
// Memory is far too much at this many times the peak. Sites set aside about so much for each CPU, which is of
// no use to other jobs.
static const double FAR_TOO_MUCH = 4, MEMORY_PER_CPU = 2 * GIB;
// Samples can miss a peak, and the next input may be larger.
static const double MEMORY_MARGIN = 1.5;

// A script may hide its program's failure, and a step's report cannot know what later steps do.
static void say_as_fast(judge_t *judge, const char *less)
{
    judge->verdict->predicted_s = judge->report->elapsed_s;
    judge_add(judge->verdict->remedy,
              "if the run was complete%s, it should be as fast with %s, and may start sooner",
              judge->report->launcher == REPORT_BY_SCRIPT ? "" : " and the job does nothing else", less);
}

// Whether all that the job holds on these nodes was there for this work.
static bool had_the_job_alone(const report_t *report)
{
    EACH_NODE (node, report)
        if (node->has_other_work && (node->tasks > 0 || report->launcher != REPORT_BY_SCRIPT))
            return false;
    return !judge_is_partial(report);
}

static bool is_crowded(const report_t *report, const report_node_t *node)
{
    const wire_resources_t *used = report_used(node);
    double crowd = report_cpu_share(report, used) < STARVED ? CROWDED_IF_STARVED : CROWDED;
    return used->cpus > 0 && used->threads >= crowd * used->cpus &&
           report_cpu_wait_share(used) >= LEAST_CPU_WAIT &&
           used->cpu_s + used->cpu_wait_s >= (crowd - THREAD_NOISE) * used->cpus * report->elapsed_s;
}

static bool asked_for(const report_t *report, wire_gpu_option_t option)
{
    return report->asked && report->asked->gpu_options & 1U << option;
}

// A script is one task, but -c would count for each of those that its job stated.
static bool asked_for_one_task_a_node(const report_t *report)
{
    return !report->asked ||
           (report->asked->tasks <= report->node_count && report->asked->tasks_per_node <= 1);
}

report_cause_t judge_threads(judge_t *judge)
{
    const report_t *report = judge->report;
    report_verdict_t *verdict = judge->verdict;
    EACH_NODE (node, report)
        if (is_crowded(report, node))
            judge_pick(judge, node);
    if (judge->picked_count == 0)
        return REPORT_HEALTHY;
    report_row_t row;
    judge_blame(judge, &row);
    double threads = round(row.used.threads), cpus = round(row.used.cpus);
    double tasks = fmax((double)row.total.tasks / row.count, row.used.ranks);
    judge_add(
        verdict->finding,
        "the program ran %.0f threads on %.0f CPU%s of %s%s, so they waited for a CPU %.0f%% of the time",
        threads, cpus, cpus == 1 ? "" : "s", row.count > 1 ? "each of " : "", row.total.name,
        100 * report_cpu_wait_share(&row.used));
    if (tasks > cpus || judge_is_partial(report)) {
        judge_add(verdict->remedy, "start no more %s than there are CPUs",
                  tasks > cpus ? "tasks" : "threads");
    } else if (tasks <= 1 && asked_for_one_task_a_node(report)) {
        judge_add(verdict->remedy,
                  "start fewer threads, as with OMP_NUM_THREADS=%.0f, or ask for one CPU for each thread if "
                  "the nodes have that many",
                  cpus);
        if (asked_for(report, WIRE_CPUS_PER_GPU))
            judge_flag(judge, "--cpus-per-gpu=%.0f", ceil(threads / fmax(1, row.used.gpus)));
        else
            judge_flag(judge, "-c%.0f", threads);
    } else {
        // Mostly each task has started a thread for every CPU of the node, so there are no more to ask for.
        judge_add(verdict->remedy,
                  "have each task start only as many threads as it has CPUs; for OpenMP, a flag does that");
        judge_flag(judge, "--export=ALL,OMP_NUM_THREADS=%.0f", floor(cpus / tasks));
    }
    return REPORT_TOO_MANY_THREADS;
}

// Is 0 for the little that any program reads.
static double io_bytes(const wire_resources_t *used)
{
    double bytes = used->read_bytes + used->written_bytes;
    return bytes >= LEAST_IO_BYTES ? bytes : 0;
}

static bool is_unused(const report_t *report, const report_node_t *node, double most_s)
{
    const wire_resources_t *used = report_used(node);
    if (node->tasks == 0 || node->has_other_work)
        return !node->has_other_work;
    bool may_use_gpus = used->gpus > 0 && used->gpus_used != 0;
    return report_computing_s(report, used) < UNUSED * most_s && !(used->ranks > 0) && !may_use_gpus &&
           io_bytes(used) == 0 && !(used->max_rss_bytes >= LEAST_HELD_BYTES);
}

report_cause_t judge_nodes(judge_t *judge)
{
    const report_t *report = judge->report;
    const report_node_t *last_used = NULL;
    double most_s = 0, all = 0, kept = 0, best = 0, slowest = INFINITY;
    EACH_NODE (node, report)
        most_s = fmax(most_s, report_computing_s(report, report_used(node)));
    if (most_s < WORKS * report->elapsed_s || judge_is_partial(report))
        return REPORT_HEALTHY;
    EACH_NODE (node, report) {
        double size = report->launcher == REPORT_BY_SRUN ? node->tasks : fmax(1, report_used(node)->cpus);
        all += size;
        best = fmax(best, node->usable);
        if (is_unused(report, node, most_s)) {
            judge_pick(judge, node);
            continue;
        }
        kept += size;
        slowest = fmin(slowest, node->usable);
        if (!last_used || report_by_name(node, last_used) > 0)
            last_used = node;
    }
    // Fewer tasks are the first ones. If those were idle, the work would go with the others.
    for (size_t i = 0; i < judge->picked_count; i++)
        if (!last_used || (judge->picked[i].tasks > 0 && report_by_name(&judge->picked[i], last_used) < 0))
            return REPORT_HEALTHY;
    if (judge->picked_count == 0)
        return REPORT_HEALTHY;
    report_row_t row;
    judge_blame(judge, &row);
    judge_add(judge->verdict->finding, "%zu of the job's %zu nodes did no work: %s", row.count,
              report->node_count, row.total.name);
    say_as_fast(judge, row.count > 1 ? "those nodes left out" : "that node left out");
    // With fewer nodes the job gets the best of these, or under thrifty the worst.
    if (slowest < REPORT_ALIKE * best)
        judge->verdict->predicted_s = NAN;
    if (judge_has_policy(report, "thrifty"))
        judge_flag(judge, "--dwm=even");
    judge_resize(judge, report->node_count - row.count, kept / all);
    return REPORT_UNUSED_NODES;
}

static void flag_gpus(judge_t *judge, double used, double most_on_a_node, double most_for_a_task)
{
    const report_t *report = judge->report;
    double cpus = 0;
    if (asked_for(report, WIRE_GPUS_PER_TASK))
        judge_flag(judge, "--gpus-per-task=%.0f", most_for_a_task);
    else if (asked_for(report, WIRE_GPUS_PER_JOB))
        judge_flag(judge, "--gpus=%.0f", fmax(used, most_on_a_node * report->node_count));
    else if (asked_for(report, WIRE_GPUS_PER_NODE))
        judge_flag(judge, "--gres=gpu:%.0f", most_on_a_node);
    // Its CPUs would go with the GPUs.
    EACH_NODE (node, report)
        cpus = fmax(cpus, report_used(node)->cpus);
    if (*judge->verdict->flags && asked_for(report, WIRE_CPUS_PER_GPU) && cpus > 0)
        judge_flag(judge, "--cpus-per-gpu=%.0f", ceil(cpus / most_on_a_node));
}

report_cause_t judge_gpus(judge_t *judge)
{
    const report_t *report = judge->report;
    double given = 0, used = 0, most = 0, most_for_a_task = 0, tasks = 0;
    EACH_NODE (node, report) {
        const wire_resources_t *own = report_used(node);
        if (node->tasks == 0 || !(own->gpus > 0))
            continue;
        given += own->gpus;
        used += own->gpus_used;
        tasks += node->tasks;
        most = fmax(most, own->gpus_used);
        most_for_a_task = fmax(most_for_a_task, ceil(own->gpus_used / node->tasks));
        if (own->gpus_used < own->gpus)
            judge_pick(judge, node);
    }
    if (!(used < given) || !had_the_job_alone(report))
        return REPORT_HEALTHY;
    report_row_t row;
    judge_blame(judge, &row);
    judge_add(judge->verdict->finding, "the program used %.0f of its %.0f GPU%s", used, given,
              given == 1 ? "" : "s");
    bool is_per_task = asked_for(report, WIRE_GPUS_PER_TASK);
    if (used > 0 && (is_per_task ? most_for_a_task * tasks : most * report->node_count) >= given) {
        judge_add(judge->verdict->remedy, "check whether its tasks on %s have all chosen the same GPU",
                  row.total.name);
    } else if (used > 0) {
        say_as_fast(judge, "fewer");
        flag_gpus(judge, used, most, most_for_a_task);
    } else {
        judge_add(judge->verdict->remedy, "check that the program was built for GPUs and told to use them; "
                                          "if it needs no GPU, ask for none");
    }
    return REPORT_UNUSED_GPUS;
}

// On the fullest node. Slurm also counts the files that a job has in tmpfs or in the page cache.
static double memory_needed(const report_t *report)
{
    double bytes = NAN;
    EACH_NODE (node, report)
        bytes = fmax(bytes, report_used(node)->max_rss_bytes + io_bytes(report_used(node)));
    return bytes;
}

static double memory_to_ask(double peak_bytes)
{
    double bytes = MEMORY_MARGIN * peak_bytes + 128 * MIB, unit = bytes > 2 * GIB ? GIB : 128 * MIB;
    return unit * ceil(bytes / unit);
}

static void flag_memory(judge_t *judge, double bytes)
{
    bool is_whole = fmod(bytes, GIB) == 0;
    judge_flag(judge, "--mem=%.0f%c", ceil(bytes / (is_whole ? GIB : MIB)), is_whole ? 'G' : 'M');
}

// The most CPUs that the node's threads wanted at once; NAN if that is unknown.
static double cpus_wanted(const report_t *report, const wire_resources_t *used)
{
    double mean = (used->cpu_s + fmax(0, used->cpu_wait_s)) / report->elapsed_s;
    return isnan(used->threads) ? NAN : fmax(1, ceil(fmax(used->threads, mean) - THREAD_NOISE));
}

// Fewer CPUs bring less memory, if that is counted for each.
static void keep_memory(judge_t *judge, const wire_resources_t *used, double share)
{
    double needed = memory_needed(judge->report), bytes = fmin(memory_to_ask(needed), used->memory_bytes);
    if (used->memory_bytes > 0 && MEMORY_MARGIN * needed > share * used->memory_bytes)
        flag_memory(judge, bytes);
}

// CPUs that the job did not ask for, as a core's other threads or the rest of a whole node, are not its
// fault.
report_cause_t judge_cores(judge_t *judge)
{
    const report_t *report = judge->report;
    const wire_job_t *asked = report->asked;
    if (!asked || !had_the_job_alone(report))
        return REPORT_HEALTHY;
    double per_task = fmax(1, asked->cpus_per_task), given = 0, wanted = 0, need = 0, tasks = 0;
    double job_tasks = fmax(asked->tasks, fmax(1, asked->tasks_per_node) * asked->nodes);
    EACH_NODE (node, report) {
        if (node->tasks == 0)
            continue;
        const wire_resources_t *used = report_used(node);
        double cpus = cpus_wanted(report, used), own = fmax(node->tasks, used->ranks);
        if (report->launcher == REPORT_BY_SCRIPT)
            own = 1;
        given += used->cpus;
        wanted += cpus;
        tasks += own;
        need = fmax(need, cpus >= own ? ceil(cpus / own) : cpus);
        judge_pick(judge, node);
    }
    double cpus = fmin(given, per_task * fmax(tasks, job_tasks));
    if (!(given > 0 && wanted > 0 && 2 * need * tasks <= cpus) || judge->picked_count < report->node_count)
        return REPORT_HEALTHY;
    report_row_t row;
    judge_blame(judge, &row);
    judge_add(judge->verdict->finding,
              "even in its busiest second, the program used only %.0f of its %.0f CPUs", wanted, given);
    say_as_fast(judge, "fewer");
    if (job_tasks > tasks && asked->tasks)
        judge_flag(judge, "-n%.0f", tasks);
    if (job_tasks > tasks && asked->tasks_per_node)
        judge_flag(judge, "--ntasks-per-node=%.0f", ceil(tasks / row.count));
    if (need != per_task)
        judge_flag(judge, "-c%.0f", need);
    keep_memory(judge, &row.used, need * tasks / cpus);
    return REPORT_UNUSED_CORES;
}

report_cause_t judge_memory(judge_t *judge)
{
    const report_t *report = judge->report;
    EACH_NODE (node, report) {
        if (node->tasks > 0 && !(report_used(node)->max_rss_bytes > 0))
            return REPORT_HEALTHY;
        if (node->tasks > 0)
            judge_pick(judge, node);
    }
    report_row_t row;
    judge_take(judge, &row);
    double given = row.used.memory_bytes, needed = memory_needed(report), bytes = memory_to_ask(needed);
    if (!(given >= FAR_TOO_MUCH * needed && given - bytes >= MEMORY_PER_CPU * fmax(1, row.used.cpus)) ||
        !had_the_job_alone(report))
        return REPORT_HEALTHY;
    judge_add(judge->verdict->nodes, "%s", row.total.name);
    judge_add(judge->verdict->finding, "the job had %s of memory%s, and the program used at most %s",
              report_bytes(given).text, row.count > 1 ? " on each node" : "",
              report_bytes(row.used.max_rss_bytes).text);
    say_as_fast(judge, "less");
    flag_memory(judge, bytes);
    return REPORT_UNUSED_MEMORY;
}
