// SPDX-License-Identifier: GPL-2.0-or-later
#include "meter/meter.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "common/clock.h"
#include "meter/cost.h"
#include "meter/memory.h"
#include "meter/ranks.h"
#include "wire/status.h"

enum {
    MOST_CPUS = 8192,
    // The claim of the processes that no span has apart.
    REST = 0,
    // So many processes count as a pool.
    POOL_PROCESSES = 16,
};

// Where they are cheap enough, samples come about once for each bin of the youngest span, within these.
static const double LEAST_PAUSE_S = 0.05;
static const double MOST_PAUSE_S = 1;
static const double SECOND_LOOK_S = 0.3;
// A sample is fresh for this many times its cost.
static const double FRESH = 20;
// How far the expected cost falls towards that of a cheaper sample.
static const double FALL = 0.5;
// How much the latest sample counts in the CPU that the program gets.
static const double LATEST_WEIGHT = 0.25;
static const double LEAST_CPU = 0.05;
static const double LOAD_EVERY_S = 1;

struct meter_span {
    LIST_ENTRY(meter_span) link;
    meter_t *meter;
    unsigned claim;
    pid_t top; // or 0
    bool is_over;
    totals_t totals;
    ranks_tally_t ranks;
};

struct meter {
    pid_t stepd;
    char *node;
    double cpus, memory_bytes, gpu_count;
    family_t family;
    memory_t memory;
    ranks_t ranks;
    gpus_t *gpus;
    LIST_HEAD(, meter_span) spans;
    meter_span_t *whole, *rest;
    unsigned last_claim;
    double sampled_s, cost_s;
    double cpu; // how much of one the program gets, if it wants more; otherwise 1
    double load, load_read_s;
    size_t known_pooled, last_pooled; // threads, at the last doubling and at the last sample
    double look_s;
    bool has_seen_any;
    bool has_news; // of a task's end
};

static meter_span_t *add_span(meter_t *meter, unsigned claim, double began_s)
{
    meter_span_t *span = malloc(sizeof *span);
    if (!span)
        return NULL;
    *span = (meter_span_t){.meter = meter, .claim = claim, .totals.began_s = began_s};
    LIST_INSERT_HEAD(&meter->spans, span, link);
    return span;
}

static double own_cpus(void)
{
    cpu_set_t set[MOST_CPUS / CPU_SETSIZE];
    return sched_getaffinity(0, sizeof set, set) == 0 ? (double)CPU_COUNT_S(sizeof set, set) : NAN;
}

meter_t *meter_open(const meter_options_t *options)
{
    meter_t *meter = malloc(sizeof *meter);
    if (!meter)
        return NULL;
    uint64_t gpus = gpus_parse(options->gpus);
    *meter = (meter_t){
        .stepd = options->stepd,
        .node = options->node ? strdup(options->node) : NULL,
        .cpus = options->cpus ? options->cpus : own_cpus(),
        .memory_bytes = options->memory_bytes ? (double)options->memory_bytes : NAN,
        .gpu_count = __builtin_popcountll(gpus),
        .ranks.watch = mpiwait_create(options->has_sampler ? options->sampler : -1),
        .gpus = gpus_watch(gpus),
        .sampled_s = clock_now_s(),
        .cpu = 1,
        .load = NAN,
        .load_read_s = -INFINITY,
        .has_news = true,
    };
    family_open(&meter->family, options->stepd);
    meter->whole = add_span(meter, FAMILY_ALL, meter->sampled_s);
    meter->rest = add_span(meter, REST, meter->sampled_s);
    if (meter->whole && meter->rest)
        return meter;
    meter_close(meter);
    return NULL;
}

void meter_close(meter_t *meter)
{
    if (!meter)
        return;
    for (meter_span_t *span = LIST_FIRST(&meter->spans), *next; span; span = next) {
        next = LIST_NEXT(span, link);
        free(span);
    }
    gpus_stop(meter->gpus);
    mpiwait_destroy(meter->ranks.watch);
    family_close(&meter->family);
    free(meter->node);
    free(meter);
}

static void read_load(meter_t *meter, double now_s)
{
    if (!meter->node || now_s - meter->load_read_s < LOAD_EVERY_S)
        return;
    wire_status_t status;
    wire_status_read(meter->node, &status);
    meter->load = status.load;
    meter->load_read_s = now_s;
}

static bool has_ended(const member_t *member)
{
    return !member || (member->stat.state == 'Z' && member->stat.threads <= 1);
}

// `all` is what all processes did.
static void feed(meter_span_t *span, interval_t all, double now_s)
{
    const meter_t *meter = span->meter;
    interval_t interval = all;
    if (span->claim != FAMILY_ALL && meter->last_claim != REST) {
        interval.amounts = family_gains(&meter->family, span->claim);
        interval.rss_bytes = memory_bytes(&meter->family, span->claim);
    }
    // The last I/O of a task is told a little after its end.
    if (span->is_over)
        now_s = span->totals.began_s + span->totals.length_s;
    else
        interval.mpi_wait =
            ranks_add(&meter->ranks, &span->ranks, ranks_count(&meter->ranks, &meter->family, span->claim),
                      meter->sampled_s, now_s);
    totals_add(&span->totals, now_s, &interval);
    if (span->top && has_ended(family_find(&meter->family, span->top)))
        span->is_over = true;
}

// Under a CPU quota, or beside an owner's load, the meter's time comes out of less than a whole CPU.
static void note_shortage(meter_t *meter, const amounts_t *used, double length_s)
{
    if (length_s < LEAST_PAUSE_S / 2)
        return;
    double cpu = fmax(used->of[AMOUNT_CPU], length_s - used->of[AMOUNT_CPU_WAIT]) / length_s;
    meter->cpu += LATEST_WEIGHT * (fmin(fmax(cpu, LEAST_CPU), 1) - meter->cpu);
}

static void note_cost(meter_t *meter, double cost_s)
{
    for (size_t i = 0; meter->cost_s && i < meter->family.count; i++)
        if (!strcmp(meter->family.members[i]->stat.name, PROFILER_NAME))
            cost_s += meter->family.members[i]->gained[COUNTER_OWN_CPU];
    // A rise counts at once, since the run may be over before later pauses have made up for it.
    meter->cost_s = fmax(cost_s, meter->cost_s + FALL * (cost_s - meter->cost_s));
}

static double pause_s(const meter_t *meter)
{
    double wanted_s = MOST_PAUSE_S;
    for (const meter_span_t *span = LIST_FIRST(&meter->spans); span; span = LIST_NEXT(span, link))
        if (!span->is_over)
            wanted_s = fmin(wanted_s, span->totals.length_s / WIRE_STRIP_BINS);
    return fmax(fmax(wanted_s, LEAST_PAUSE_S), meter->cost_s / (COST_OF_SAMPLES * meter->cpu));
}

static size_t count_pooled(const family_t *family)
{
    size_t threads = 0;
    for (size_t i = 0; i < family->count; i++)
        if (family->count >= POOL_PROCESSES || family->members[i]->thread_count > 1)
            threads += family->members[i]->thread_count;
    return threads;
}

// The first sight of a pool of threads or processes is costly, and often comes while it is being made. It
// might end before the next sample, and its waiting and its memory would be missed. So a doubling earns a
// second look, and more follow at doubling gaps while the pool grows.
static double second_look_s(meter_t *meter)
{
    size_t pooled = count_pooled(&meter->family);
    if (pooled > 2 * meter->known_pooled) {
        meter->known_pooled = pooled;
        meter->look_s = SECOND_LOOK_S;
    } else {
        meter->look_s = pooled > meter->last_pooled ? 2 * meter->look_s : INFINITY;
    }
    meter->last_pooled = pooled;
    return meter->look_s;
}

double meter_sample(meter_t *meter)
{
    if (!meter)
        return MOST_PAUSE_S;
    double cost_s = -cost_so_far_s(), now_s = clock_now_s(), length_s = now_s - meter->sampled_s;
    family_sample(&meter->family, length_s);
    double ranks_cost_s = -cost_so_far_s();
    ranks_sample(&meter->ranks, &meter->family);
    // Getting to know new ranks is not repeated, so it says nothing of the next sample's cost.
    if (meter->ranks.now.ranks > meter->ranks.before.ranks)
        cost_s -= ranks_cost_s + cost_so_far_s();
    read_load(meter, now_s);
    // This keeps to a budget of its own.
    cost_s += cost_so_far_s();
    memory_refine(&meter->memory, &meter->family, now_s, COST_OF_SHARES * meter->cpu * length_s);
    cost_s -= cost_so_far_s();

    interval_t all = {family_gains(&meter->family, FAMILY_ALL), memory_bytes(&meter->family, FAMILY_ALL),
                      meter->load, gpus_read(meter->gpus), NAN};
    // What the tasks waited before the meter was open is Slurm's launch, and has no place on the timeline.
    if (!meter->cost_s)
        all.amounts.of[AMOUNT_CPU_WAIT] = 0;
    for (meter_span_t *span = LIST_FIRST(&meter->spans); span; span = LIST_NEXT(span, link))
        feed(span, all, now_s);
    meter->sampled_s = now_s;
    meter->has_news = false;
    meter->has_seen_any |= all.rss_bytes > 0;
    note_shortage(meter, &all.amounts, length_s);
    note_cost(meter, cost_s + cost_so_far_s());
    return fmin(pause_s(meter), second_look_s(meter));
}

static void freshen(meter_t *meter)
{
    if (meter->has_news || clock_now_s() - meter->sampled_s > FRESH * meter->cost_s)
        meter_sample(meter);
}

// The kernel gives the peak of the largest single process, but not when that was.
void meter_note_reaped(meter_t *meter, const meter_reaped_t *reaped)
{
    if (!meter)
        return;
    family_note_reaped(&meter->family, reaped);
    meter->has_news = true;
    // A task begins as a copy of slurmstepd, whose size says nothing of a program that samples have seen.
    if (meter->has_seen_any && (double)reaped->max_rss_bytes <= member_peak_bytes(meter->stepd))
        return;
    totals_note_peak(&meter->whole->totals, reaped->max_rss_bytes);
    if (meter->last_claim == REST)
        totals_note_peak(&meter->rest->totals, reaped->max_rss_bytes);
}

meter_span_t *meter_whole(meter_t *meter)
{
    return meter ? meter->whole : NULL;
}

meter_span_t *meter_rest(meter_t *meter)
{
    return meter ? meter->rest : NULL;
}

meter_span_t *meter_begin(meter_t *meter)
{
    if (!meter)
        return NULL;
    freshen(meter);
    return add_span(meter, FAMILY_ALL, meter->sampled_s);
}

static double birth_s(const member_t *member)
{
    struct timespec boot;
    clock_gettime(CLOCK_BOOTTIME, &boot);
    double age_s = boot.tv_sec + boot.tv_nsec * 1e-9 - member_ticks_s(member->stat.start_ticks);
    return clock_now_s() - age_s;
}

// What the processes have used so far has been counted for the rest, or for a span around them.
static void take_over(meter_span_t *span, member_t *top)
{
    meter_t *meter = span->meter;
    meter_span_t *former = LIST_FIRST(&meter->spans);
    while (former && former->claim != top->claim)
        former = LIST_NEXT(former, link);
    interval_t past = {family_claim(&meter->family, top, span->claim), 0, meter->load, {NAN, NAN, 0}, NAN};
    past.rss_bytes = memory_bytes(&meter->family, span->claim);
    totals_add(&span->totals, meter->sampled_s, &past);
    if (!former)
        return;
    totals_take_back(&former->totals, span->totals.began_s, &past.amounts,
                     memory_bytes(&meter->family, former->claim));
    if (former->ranks.since_s >= span->totals.began_s &&
        !ranks_count(&meter->ranks, &meter->family, former->claim)) {
        span->ranks = former->ranks;
        former->ranks = (ranks_tally_t){0};
    }
}

meter_span_t *meter_begin_below(meter_t *meter, pid_t top)
{
    if (!meter)
        return NULL;
    meter->has_news |= !family_find(&meter->family, top);
    freshen(meter);
    member_t *member = family_find(&meter->family, top);
    meter_span_t *span =
        member ? add_span(meter, ++meter->last_claim, fmin(birth_s(member), meter->sampled_s)) : NULL;
    if (!span)
        return NULL;
    span->top = top;
    take_over(span, member);
    return span;
}

bool meter_is_over(const meter_span_t *span)
{
    return span && span->is_over;
}

wire_measured_t meter_read(meter_span_t *span)
{
    if (!span)
        return (wire_measured_t){0, wire_resources_unknown()};
    meter_t *meter = span->meter;
    meter->has_news |= span->totals.length_s == 0 || (span->top && !span->is_over);
    freshen(meter);
    wire_measured_t measured = totals_read(&span->totals);
    measured.resources.cpus = meter->cpus;
    measured.resources.memory_bytes = meter->memory_bytes;
    measured.resources.gpus = meter->gpu_count;
    ranks_read(&meter->ranks, &span->ranks, &measured.resources);
    return measured;
}

void meter_end(meter_span_t *span)
{
    if (!span || span == span->meter->whole || span == span->meter->rest)
        return;
    LIST_REMOVE(span, link);
    free(span);
}
