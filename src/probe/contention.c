// SPDX-License-Identifier: GPL-2.0-or-later
// The shares are found by progressive filling: all classes grow at the pace that their weights give them, and
// each stops when a limit that covers it is reached.
#include "probe/contention.h"

#include <math.h>
#include <string.h>

enum {
    WORDS = CONTENTION_MAX_CORES / 64,
    MAX_MEMBERS = CONTENTION_MAX_CLASSES + 1,
    MAX_LIMITS = 2 * MAX_MEMBERS + CONTENTION_MAX_GROUPS + 1,
};

// By default the kernel keeps a twentieth of each CPU from real-time threads.
static const double REAL_TIME_SHARE = 0.95, REAL_TIME_WEIGHT = 1e6;
// Keeps the load finite.
static const double LEAST_SHARE = 0.001;

// These classes can together use no more than `room` further cores.
typedef struct {
    double room;
    unsigned count;
    uint8_t members[MAX_MEMBERS];
} limit_t;

static unsigned count_cores(const core_set_t *set)
{
    unsigned count = 0;
    for (int i = 0; i < WORDS; i++)
        count += __builtin_popcountll(set->words[i]);
    return count;
}

static bool is_subset(const core_set_t *part, const core_set_t *whole)
{
    for (int i = 0; i < WORDS; i++)
        if (part->words[i] & ~whole->words[i])
            return false;
    return true;
}

static void unite(core_set_t *set, const core_set_t *other)
{
    for (int i = 0; i < WORDS; i++)
        set->words[i] |= other->words[i];
}

static bool is_under(const contention_t *model, unsigned group, unsigned ancestor)
{
    while (group > ancestor)
        group = model->groups[group].parent;
    return group == ancestor;
}

double contention_weight_of_nice(int nice)
{
    return pow(1.25, -nice);
}

void contention_init(contention_t *model, const core_set_t *cores, unsigned cpus)
{
    model->cores = *cores;
    model->cpus = cpus;
    model->job_group = CONTENTION_TOP;
    model->groups[CONTENTION_TOP] = (contention_group_t){.weight = 1, .quota = INFINITY};
    model->group_count = 1;
    model->class_count = 0;
}

unsigned contention_add_group(contention_t *model, contention_group_t group)
{
    if (model->group_count == CONTENTION_MAX_GROUPS)
        return group.parent;
    model->groups[model->group_count] = group;
    return model->group_count++;
}

// 0 for classes that are alike. The group matters most, and the cores least.
static int difference(const contention_class_t *a, const contention_class_t *b)
{
    return 4 * (a->group != b->group) + 2 * (a->weight != b->weight) +
           (memcmp(&a->cores, &b->cores, sizeof a->cores) != 0);
}

void contention_add_threads(contention_t *model, contention_class_t threads)
{
    if (!(threads.demand > 0))
        return;
    if (isinf(threads.weight)) {
        threads.weight = REAL_TIME_WEIGHT;
        threads.group = CONTENTION_TOP;
        threads.demand *= REAL_TIME_SHARE;
    }
    contention_class_t *nearest = NULL;
    int least = INT32_MAX;
    for (unsigned i = 0; i < model->class_count && least; i++) {
        int differs = difference(&model->classes[i], &threads);
        if (differs < least) {
            least = differs;
            nearest = &model->classes[i];
        }
    }
    if (!nearest || (least && model->class_count < CONTENTION_MAX_CLASSES)) {
        model->classes[model->class_count++] = threads;
        return;
    }
    nearest->demand += threads.demand;
    nearest->weight += (threads.weight - nearest->weight) * threads.demand / nearest->demand;
    unite(&nearest->cores, &threads.cores);
}

static limit_t limit_of_cores(const contention_t *model, unsigned count, const core_set_t *cores)
{
    limit_t limit = {.room = count_cores(cores)};
    for (unsigned i = 0; i < count; i++)
        if (is_subset(&model->classes[i].cores, cores))
            limit.members[limit.count++] = i;
    return limit;
}

// The limits on cores are exact if any two affinities are nested or apart, and otherwise a little generous.
static unsigned list_limits(const contention_t *model, unsigned count, limit_t *limits)
{
    unsigned listed = 0;
    core_set_t all = {0};
    for (unsigned i = 0; i < count; i++) {
        const contention_class_t *class = &model->classes[i];
        double most =
            class->weight == REAL_TIME_WEIGHT ? REAL_TIME_SHARE * count_cores(&class->cores) : INFINITY;
        limits[listed++] = (limit_t){fmin(class->demand, most), 1, {i}};
        limits[listed++] = limit_of_cores(model, count, &class->cores);
        unite(&all, &class->cores);
    }
    limits[listed++] = limit_of_cores(model, count, &all);
    for (unsigned group = 0; group < model->group_count; group++) {
        if (isinf(model->groups[group].quota) || is_under(model, model->job_group, group))
            continue;
        limit_t *limit = &limits[listed++];
        *limit = (limit_t){.room = model->groups[group].quota};
        for (unsigned i = 0; i < count; i++)
            if (is_under(model, model->classes[i].group, group))
                limit->members[limit->count++] = i;
    }
    return listed;
}

// The part of the next bit of CPU time that goes to each class. A parent comes before its children.
static void find_paces(const contention_t *model, unsigned count, const bool *stopped, double *paces)
{
    double inside[CONTENTION_MAX_GROUPS] = {0}, part[CONTENTION_MAX_GROUPS] = {[CONTENTION_TOP] = 1};
    for (unsigned i = 0; i < count; i++) {
        paces[i] = stopped[i] ? 0 : model->classes[i].weight * model->classes[i].demand;
        inside[model->classes[i].group] += paces[i];
    }
    for (unsigned group = model->group_count - 1; group > CONTENTION_TOP; group--)
        if (inside[group] > 0)
            inside[model->groups[group].parent] += model->groups[group].weight;
    for (unsigned group = CONTENTION_TOP + 1; group < model->group_count; group++) {
        unsigned parent = model->groups[group].parent;
        if (inside[group] > 0)
            part[group] = part[parent] * model->groups[group].weight / inside[parent];
    }
    for (unsigned i = 0; i < count; i++)
        if (paces[i] > 0)
            paces[i] *= part[model->classes[i].group] / inside[model->classes[i].group];
}

// Sets how many cores each of the first `count` classes gets, apart from quotas that cover the job.
static void fill(const contention_t *model, unsigned count, double *rates)
{
    limit_t limits[MAX_LIMITS];
    unsigned limit_count = list_limits(model, count, limits);
    bool stopped[MAX_MEMBERS] = {0};
    memset(rates, 0, count * sizeof *rates);
    for (;;) {
        double paces[MAX_MEMBERS], drains[MAX_LIMITS], step = INFINITY;
        const limit_t *reached = NULL;
        find_paces(model, count, stopped, paces);
        for (unsigned k = 0; k < limit_count; k++) {
            drains[k] = 0;
            for (unsigned i = 0; i < limits[k].count; i++)
                drains[k] += paces[limits[k].members[i]];
            if (drains[k] > 0 && limits[k].room / drains[k] < step) {
                step = limits[k].room / drains[k];
                reached = &limits[k];
            }
        }
        if (!reached)
            return;
        for (unsigned i = 0; i < count; i++)
            rates[i] += step * paces[i];
        for (unsigned k = 0; k < limit_count; k++)
            limits[k].room = fmax(limits[k].room - step * drains[k], 0);
        for (unsigned i = 0; i < reached->count; i++)
            stopped[reached->members[i]] = true;
    }
}

// A quota goes to whichever CPU asks for it, whatever the weight of what runs there. So all who share one
// with the job are slowed by the same factor.
static void apply_shared_quotas(const contention_t *model, unsigned count, double *rates)
{
    for (unsigned group = model->job_group; group != CONTENTION_TOP; group = model->groups[group].parent) {
        double used = 0, quota = model->groups[group].quota;
        for (unsigned i = 0; i < count; i++)
            if (is_under(model, model->classes[i].group, group))
                used += rates[i];
        for (unsigned i = 0; i < count && used > quota; i++)
            if (is_under(model, model->classes[i].group, group))
                rates[i] *= quota / used;
    }
}

static double jobs_quota(const contention_t *model)
{
    double quota = INFINITY;
    for (unsigned group = model->job_group; group != CONTENTION_TOP; group = model->groups[group].parent)
        quota = fmin(quota, model->groups[group].quota);
    return quota;
}

// The share of its speed on an idle node that a job keeps.
static double share_of_job(contention_t *model, double tasks, double quota)
{
    double rates[MAX_MEMBERS];
    unsigned job = model->class_count;
    model->classes[job] = (contention_class_t){tasks, 1, model->job_group, model->cores};
    fill(model, job + 1, rates);
    apply_shared_quotas(model, job + 1, rates);
    return fmin(fmax(rates[job] / fmin(tasks, quota), LEAST_SHARE), 1);
}

// Whether a class can run on a core of the jobs, or shares a quota with them.
static bool meets_jobs(const contention_t *model, const contention_class_t *class)
{
    for (int i = 0; i < WORDS; i++)
        if (class->cores.words[i] & model->cores.words[i])
            return true;
    for (unsigned group = model->job_group; group != CONTENTION_TOP; group = model->groups[group].parent)
        if (isfinite(model->groups[group].quota) && is_under(model, class->group, group))
            return true;
    return false;
}

contention_result_t contention_solve(contention_t *model)
{
    contention_result_t result = {0};
    double cores = count_cores(&model->cores), quota = jobs_quota(model), rates[MAX_MEMBERS];
    if (!model->class_count || cores == 0)
        return result;
    fill(model, model->class_count, rates);
    for (unsigned i = 0; i < model->class_count; i++) {
        const contention_class_t *class = &model->classes[i];
        if (meets_jobs(model, class)) {
            result.occupied += rates[i];
            result.foreground += fmin(rates[i], class->demand * class->weight);
        }
    }
    result.occupied = fmin(result.occupied, cores);
    result.foreground = fmin(result.foreground, cores);

    // The job has one task on each core, as the benchmark has.
    double tasks = fmin(cores, ceil(quota));
    result.load = tasks * (1 / share_of_job(model, tasks, quota) - 1);
    // One figure must also serve smaller jobs, which lose nothing on the cores that are spare. While half
    // are, it is no more than the cores in use. That bound then rises, and is gone at half a spare core.
    double spare = cores - result.occupied;
    if (cores > 1 && quota >= cores && spare > 0.5)
        result.load = fmin(result.load, result.occupied * fmax(1, (cores - 1) / (2 * spare - 1)));

    double cpus_per_core = fmin(model->cpus, ceil(quota)) / tasks;
    result.load *= cpus_per_core;
    result.occupied *= cpus_per_core;
    result.foreground *= cpus_per_core;
    return result;
}
