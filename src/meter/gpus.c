// SPDX-License-Identifier: GPL-2.0-or-later
#include "meter/gpus.h"

#include <dlfcn.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>

#include "meter/cost.h"

enum {
    MOST_GPUS = 64,
    // The driver itself measures over 1/6 to 1 s.
    LEAST_PAUSE_MS = 250,
};

struct gpus {
    uint64_t numbers;
    pthread_mutex_t lock;
    bool is_stopped;
    gpus_reading_t latest, sum;
    unsigned summed;
};

// These are laid out as NVML's own. Its functions return 0 for success.
typedef struct {
    unsigned percent, memory_percent;
} nvml_use_t;

typedef struct {
    unsigned version;
    unsigned long long total, reserved, free, used;
} nvml_memory_t;

typedef struct {
    unsigned long long total, free, used;
} nvml_old_memory_t;

typedef struct {
    int (*use)(void *device, nvml_use_t *use);
    int (*memory)(void *device, nvml_memory_t *memory);
    int (*old_memory)(void *device, nvml_old_memory_t *memory);
    void *devices[MOST_GPUS];
    unsigned count;
} nvml_t;

static const gpus_reading_t UNKNOWN = {NAN, NAN, 0};

uint64_t gpus_parse(const char *list)
{
    uint64_t numbers = 0;
    for (char *end; list && *list; list = end + (*end == ',')) {
        unsigned long first = strtoul(list, &end, 10), last = first;
        if (end > list && *end == '-')
            last = strtoul(end + 1, &end, 10);
        if (end == list || last >= MOST_GPUS)
            return 0;
        for (; first <= last; first++)
            numbers |= UINT64_C(1) << first;
    }
    return numbers;
}

// Where a cgroup hides the other GPUs, the library numbers the step's own from 0.
static bool open_nvml(nvml_t *nvml, uint64_t numbers)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    if (!library)
        return false;
    int (*start)(void) = (__typeof__(start))dlsym(library, "nvmlInit_v2");
    int (*count)(unsigned *) = (__typeof__(count))dlsym(library, "nvmlDeviceGetCount_v2");
    int (*find)(unsigned, void **) = (__typeof__(find))dlsym(library, "nvmlDeviceGetHandleByIndex_v2");
    nvml->use = (__typeof__(nvml->use))dlsym(library, "nvmlDeviceGetUtilizationRates");
    nvml->memory = (__typeof__(nvml->memory))dlsym(library, "nvmlDeviceGetMemoryInfo_v2");
    nvml->old_memory = (__typeof__(nvml->old_memory))dlsym(library, "nvmlDeviceGetMemoryInfo");
    unsigned visible = 0, wanted = __builtin_popcountll(numbers);
    if (!start || !count || !find || !nvml->use || !nvml->old_memory || start() != 0 || count(&visible) != 0)
        return false;
    for (unsigned i = 0; i < visible && i < MOST_GPUS; i++)
        if ((visible == wanted || numbers >> i & 1) && find(i, &nvml->devices[nvml->count]) == 0)
            nvml->count++;
    return nvml->count == wanted;
}

// The old call also counts what the driver keeps for itself.
static double used_bytes(const nvml_t *nvml, void *device)
{
    nvml_memory_t memory = {.version = sizeof memory | 2U << 24};
    nvml_old_memory_t old;
    if (nvml->memory && nvml->memory(device, &memory) == 0)
        return (double)memory.used;
    return nvml->old_memory(device, &old) == 0 ? (double)old.used : NAN;
}

static gpus_reading_t ask(const nvml_t *nvml)
{
    gpus_reading_t reading = {0};
    for (unsigned i = 0; i < nvml->count; i++) {
        nvml_use_t use;
        double share = nvml->use(nvml->devices[i], &use) == 0 ? fmin(use.percent / 100.0, 1) : NAN;
        reading.use += share / nvml->count;
        reading.worked |= (uint64_t)(share > 0) << i;
        reading.memory_bytes += used_bytes(nvml, nvml->devices[i]);
    }
    return reading;
}

// Returns false once nobody wants it.
static bool publish(gpus_t *gpus, gpus_reading_t reading)
{
    pthread_mutex_lock(&gpus->lock);
    gpus->latest = reading;
    gpus->sum.memory_bytes = fmax(gpus->sum.memory_bytes, reading.memory_bytes);
    gpus->sum.worked |= reading.worked;
    if (!isnan(reading.use)) {
        gpus->sum.use = fmax(gpus->sum.use, 0) + reading.use;
        gpus->summed++;
    }
    bool is_wanted = !gpus->is_stopped;
    pthread_mutex_unlock(&gpus->lock);
    return is_wanted;
}

// It begins with a pause, so that a step which is over at once does not pay for the library's start.
static void *watch(void *argument)
{
    gpus_t *gpus = argument;
    nvml_t nvml = {0};
    poll(NULL, 0, LEAST_PAUSE_MS);
    bool is_open = publish(gpus, UNKNOWN) && open_nvml(&nvml, gpus->numbers);
    for (double before_s = cost_so_far_s(); publish(gpus, is_open ? ask(&nvml) : UNKNOWN);
         before_s = cost_so_far_s())
        poll(NULL, 0, fmax(LEAST_PAUSE_MS, 1000 * (cost_so_far_s() - before_s) / COST_OF_GPUS));
    free(gpus);
    return NULL;
}

gpus_t *gpus_watch(uint64_t numbers)
{
    gpus_t *gpus = numbers ? malloc(sizeof *gpus) : NULL;
    if (!gpus)
        return NULL;
    *gpus = (gpus_t){numbers, PTHREAD_MUTEX_INITIALIZER, .latest = UNKNOWN, .sum = UNKNOWN};
    // Signals are for the thread that waits for them.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, watch, gpus);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error) {
        free(gpus);
        return NULL;
    }
    pthread_detach(thread);
    return gpus;
}

gpus_reading_t gpus_read(gpus_t *gpus)
{
    if (!gpus)
        return UNKNOWN;
    pthread_mutex_lock(&gpus->lock);
    gpus_reading_t reading = gpus->summed ? gpus->sum : gpus->latest;
    if (gpus->summed)
        reading.use /= gpus->summed;
    gpus->sum = UNKNOWN;
    gpus->summed = 0;
    pthread_mutex_unlock(&gpus->lock);
    return reading;
}

void gpus_stop(gpus_t *gpus)
{
    if (!gpus)
        return;
    pthread_mutex_lock(&gpus->lock);
    gpus->is_stopped = true;
    pthread_mutex_unlock(&gpus->lock);
}
