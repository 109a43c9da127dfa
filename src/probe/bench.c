// SPDX-License-Identifier: GPL-2.0-or-later
#include "probe/bench.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "probe/kernels.h"

// The kernels take turns, so that a passing disturbance spoils one slice of each and the median none.
// A slice is a whole number of the usual CPU quota periods.
enum {
    ROUNDS = 5
};
static const double SLICE_S = 0.2;

// Most programs are bound by ordinary instructions more than by peak vector or memory rates.
static const double MIX[WIRE_PROFILE_COUNT] = {
    [WIRE_PROFILE_INT] = 0.5, [WIRE_PROFILE_FLOAT] = 0.25, [WIRE_PROFILE_MEMORY] = 0.25};

typedef struct {
    const probe_layout_t *layout;
    atomic_uint ready;
    atomic_int error;
    _Atomic double start_s;
} run_t;

typedef struct {
    run_t *run;
    unsigned cpu;
    pthread_t thread;
    double scores[WIRE_PROFILE_COUNT][ROUNDS];
} worker_t;

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
    return (values[count / 2] + values[(count - 1) / 2]) / 2;
}

static void pin(unsigned cpu)
{
    cpu_set_t *set = CPU_ALLOC(cpu + 1);
    if (!set)
        return;
    CPU_ZERO_S(CPU_ALLOC_SIZE(cpu + 1), set);
    CPU_SET_S(cpu, CPU_ALLOC_SIZE(cpu + 1), set);
    sched_setaffinity(0, CPU_ALLOC_SIZE(cpu + 1), set);
    CPU_FREE(set);
}

// Keeps the core busy until all threads are ready, which also spends what a CPU quota has saved up.
static void start_together(run_t *run, probe_work_t *work)
{
    if (++run->ready == run->layout->core_count)
        run->start_s = now_s() + SLICE_S / 2;
    while (!run->error && now_s() < run->start_s)
        probe_kernel_run(WIRE_PROFILE_INT, work);
}

static void run_slices(worker_t *worker, probe_work_t *work)
{
    double end_s = worker->run->start_s, at_s = now_s();
    for (int round = 0; round < ROUNDS; round++) {
        for (wire_profile_t profile = WIRE_PROFILE_INT; profile < WIRE_PROFILE_COUNT; profile++) {
            double from_s = at_s, unit_s = 0;
            end_s += SLICE_S;
            do
                unit_s += probe_kernel_run(profile, work);
            while ((at_s = now_s()) < end_s);
            worker->scores[profile][round] = unit_s / (at_s - from_s);
        }
    }
}

static void *work_on_core(void *argument)
{
    worker_t *worker = argument;
    run_t *run = worker->run;
    if (run->layout->pinned)
        pin(worker->cpu);
    // Touched first from its own core, the buffer lies in that core's NUMA node.
    probe_work_t work = {.buffer_bytes = run->layout->buffer_bytes};
    work.buffer = mmap(NULL, work.buffer_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (work.buffer == MAP_FAILED) {
        run->error = errno;
        return NULL;
    }
    madvise(work.buffer, work.buffer_bytes, MADV_HUGEPAGE);
    do
        probe_kernel_run(WIRE_PROFILE_MEMORY, &work);
    while (work.offset);
    start_together(run, &work);
    if (!run->error)
        run_slices(worker, &work);
    munmap(work.buffer, work.buffer_bytes);
    return NULL;
}

double probe_score_of_cores(const probe_layout_t *layout, const double *scores)
{
    double sum = 0, alike[layout->core_count];
    for (unsigned kind = 0, counted = 0; counted < layout->core_count; kind++) {
        size_t count = 0;
        for (unsigned i = 0; i < layout->core_count; i++)
            if (layout->cores[i].kind == (int)kind)
                alike[count++] = scores[i];
        sum += count ? count * median(alike, count) : 0;
        counted += count;
    }
    return sum / layout->core_count;
}

void probe_mix(double speed[WIRE_PROFILE_COUNT])
{
    double product = 1, weight = 0;
    for (wire_profile_t profile = WIRE_PROFILE_INT; profile < WIRE_PROFILE_COUNT; profile++) {
        if (isnan(speed[profile]))
            continue;
        product *= pow(speed[profile], MIX[profile]);
        weight += MIX[profile];
    }
    speed[WIRE_PROFILE_MIXED] = weight > 0 ? pow(product, 1 / weight) : NAN;
}

static void collect(const probe_layout_t *layout, worker_t *workers, double speed[WIRE_PROFILE_COUNT])
{
    double scores[layout->core_count];
    for (wire_profile_t profile = WIRE_PROFILE_INT; profile < WIRE_PROFILE_COUNT; profile++) {
        for (unsigned i = 0; i < layout->core_count; i++)
            scores[i] = median(workers[i].scores[profile], ROUNDS);
        speed[profile] = probe_score_of_cores(layout, scores);
    }
    probe_mix(speed);
}

int probe_bench(const probe_layout_t *layout, double speed[WIRE_PROFILE_COUNT])
{
    worker_t *workers = calloc(layout->core_count, sizeof *workers);
    if (!workers)
        return ENOMEM;
    run_t run = {.layout = layout, .start_s = INFINITY};
    unsigned started = 0;
    for (; started < layout->core_count; started++) {
        workers[started] = (worker_t){.run = &run, .cpu = layout->cores[started].cpu};
        int error = pthread_create(&workers[started].thread, NULL, work_on_core, &workers[started]);
        if (error) {
            run.error = error;
            break;
        }
    }
    for (unsigned i = 0; i < started; i++)
        pthread_join(workers[i].thread, NULL);
    if (!run.error)
        collect(layout, workers, speed);
    free(workers);
    return run.error;
}
