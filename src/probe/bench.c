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
    ROUNDS = 5,
    PAGE_BYTES = 4096,
    MIB = 1 << 20,
};
static const double SLICE_S = 0.2;
// A short run's slices are in CPU time, and shrink with a quota so as to cost each node the same share.
static const double SHORT_SLICE_S = 0.003;

// Most programs are bound by ordinary instructions more than by peak vector or memory rates.
static const double MIX[WIRE_PROFILE_COUNT] = {
    [WIRE_PROFILE_INT] = 0.5, [WIRE_PROFILE_FLOAT] = 0.25, [WIRE_PROFILE_MEMORY] = 0.25};

typedef struct {
    const probe_layout_t *layout;
    bool is_short;
    size_t buffer_bytes;  // 0 if the memory kernel is left out
    double due_share;     // of a core, for each thread
    pthread_mutex_t gate; // held until all threads exist
    bool is_complete;     // they do
    pthread_barrier_t barrier;
    atomic_uint ready;
    atomic_int error;
    _Atomic double start_s;
} run_t;

typedef struct {
    run_t *run;
    unsigned cpu;
    pthread_t thread;
    double scores[WIRE_PROFILE_COUNT][ROUNDS];
    double share;
} worker_t;

static double read_s(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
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

static bool is_left_out(const run_t *run, wire_profile_t profile)
{
    return profile == WIRE_PROFILE_MEMORY && !run->buffer_bytes;
}

// Runs a kernel until `clock` shows `end_s`, and returns its score.
static double run_slice(const run_t *run, wire_profile_t profile, probe_work_t *work, clockid_t clock,
                        double end_s)
{
    double from_s = read_s(CLOCK_THREAD_CPUTIME_ID), unit_s = 0;
    do
        unit_s += probe_kernel_run(profile, work);
    while (read_s(clock) < end_s);
    return run->due_share * unit_s / (read_s(CLOCK_THREAD_CPUTIME_ID) - from_s);
}

static void run_full(worker_t *worker, probe_work_t *work)
{
    run_t *run = worker->run;
    // Keeping the core busy until all threads are ready also spends what a CPU quota has saved up.
    if (++run->ready == run->layout->core_count)
        run->start_s = read_s(CLOCK_MONOTONIC) + SLICE_S / 2;
    while (read_s(CLOCK_MONOTONIC) < run->start_s)
        probe_kernel_run(WIRE_PROFILE_INT, work);

    double end_s = run->start_s, from_cpu_s = read_s(CLOCK_THREAD_CPUTIME_ID);
    for (int round = 0; round < ROUNDS; round++)
        for (wire_profile_t profile = WIRE_PROFILE_INT; profile < WIRE_PROFILE_COUNT; profile++)
            if (!is_left_out(run, profile))
                worker->scores[profile][round] =
                    run_slice(run, profile, work, CLOCK_MONOTONIC, end_s += SLICE_S);
    double due_s = run->due_share * (read_s(CLOCK_MONOTONIC) - run->start_s);
    worker->share = (read_s(CLOCK_THREAD_CPUTIME_ID) - from_cpu_s) / due_s;
}

// Beside jobs the threads advance unevenly, so they wait for each other before each slice. They wait asleep,
// since a job would pay for the spinning.
static void run_short(worker_t *worker, probe_work_t *work)
{
    run_t *run = worker->run;
    for (int round = 0; round < ROUNDS; round++) {
        for (wire_profile_t profile = WIRE_PROFILE_INT; profile < WIRE_PROFILE_COUNT; profile++) {
            if (is_left_out(run, profile))
                continue;
            pthread_barrier_wait(&run->barrier);
            double end_s = read_s(CLOCK_THREAD_CPUTIME_ID) + SHORT_SLICE_S * run->due_share;
            worker->scores[profile][round] = run_slice(run, profile, work, CLOCK_THREAD_CPUTIME_ID, end_s);
        }
    }
}

// Touched first from its own core, the buffer lies in that core's NUMA node.
static bool fill_buffer(probe_work_t *work)
{
    void *buffer = mmap(NULL, work->buffer_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffer == MAP_FAILED)
        return false;
    work->buffer = buffer;
    madvise(work->buffer, work->buffer_bytes, MADV_HUGEPAGE);
    // A page that is read before it is written faults twice.
    for (size_t offset = 0; offset < work->buffer_bytes; offset += PAGE_BYTES)
        work->buffer[offset / sizeof *work->buffer] = 1;
    // The kernel may clear pages past the cache. The last part is left there changed, as a whole pass would.
    work->offset = work->buffer_bytes / MIB / 2 * MIB;
    do
        probe_kernel_run(WIRE_PROFILE_MEMORY, work);
    while (work->offset);
    return true;
}

static void *work_on_core(void *argument)
{
    worker_t *worker = argument;
    run_t *run = worker->run;
    pthread_mutex_lock(&run->gate);
    bool is_complete = run->is_complete;
    pthread_mutex_unlock(&run->gate);
    if (!is_complete)
        return NULL;
    if (run->layout->pinned)
        pin(worker->cpu);
    probe_work_t work = {.buffer_bytes = run->buffer_bytes};
    if (work.buffer_bytes && !fill_buffer(&work))
        run->error = errno;
    pthread_barrier_wait(&run->barrier);
    if (!run->error)
        (run->is_short ? run_short : run_full)(worker, &work);
    if (work.buffer)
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

static void collect(const run_t *run, worker_t *workers, probe_result_t *result)
{
    const probe_layout_t *layout = run->layout;
    double each[layout->core_count];
    for (wire_profile_t profile = WIRE_PROFILE_INT; profile < WIRE_PROFILE_COUNT; profile++) {
        for (unsigned i = 0; i < layout->core_count; i++)
            each[i] = median(workers[i].scores[profile], ROUNDS);
        result->speed[profile] = is_left_out(run, profile) ? NAN : probe_score_of_cores(layout, each);
    }
    probe_mix(result->speed);
    result->lacks_memory = is_left_out(run, WIRE_PROFILE_MEMORY);
    if (result->lacks_memory)
        result->speed[WIRE_PROFILE_MEMORY] = result->speed[WIRE_PROFILE_MIXED];
    for (unsigned i = 0; i < layout->core_count; i++)
        each[i] = workers[i].share;
    result->share = run->is_short ? NAN : fmin(probe_score_of_cores(layout, each), 1);
}

static void run_workers(run_t *run, worker_t *workers)
{
    unsigned started = 0;
    pthread_mutex_lock(&run->gate);
    while (started < run->layout->core_count && !run->error) {
        workers[started] = (worker_t){.run = run, .cpu = run->layout->cores[started].cpu};
        run->error = pthread_create(&workers[started].thread, NULL, work_on_core, &workers[started]);
        started += !run->error;
    }
    run->is_complete = !run->error;
    pthread_mutex_unlock(&run->gate);
    for (unsigned i = 0; i < started; i++)
        pthread_join(workers[i].thread, NULL);
}

int probe_bench(const probe_layout_t *layout, const probe_plan_t *plan, probe_result_t *result)
{
    double from_cpu_s = read_s(CLOCK_PROCESS_CPUTIME_ID);
    // Under a quota, filling the buffers is most of a short run's cost. Half of them still overflow a cache
    // that other containers share.
    bool is_halved = plan->is_short && plan->quota < layout->core_count;
    size_t buffer_bytes = is_halved ? (layout->buffer_bytes / MIB + 1) / 2 * MIB : layout->buffer_bytes;
    bool has_room = 2.0 * buffer_bytes * layout->core_count <= plan->free_bytes;
    run_t run = {.layout = layout,
                 .is_short = plan->is_short,
                 .buffer_bytes = has_room ? buffer_bytes : 0,
                 .due_share = fmin(plan->quota / layout->core_count, 1),
                 .gate = PTHREAD_MUTEX_INITIALIZER,
                 .start_s = INFINITY};
    worker_t *workers = calloc(layout->core_count, sizeof *workers);
    run.error = workers ? pthread_barrier_init(&run.barrier, NULL, layout->core_count) : ENOMEM;
    if (workers && !run.error) {
        run_workers(&run, workers);
        pthread_barrier_destroy(&run.barrier);
        if (!run.error)
            collect(&run, workers, result);
    }
    free(workers);
    result->cpu_s = read_s(CLOCK_PROCESS_CPUTIME_ID) - from_cpu_s;
    return run.error;
}
