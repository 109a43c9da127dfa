// SPDX-License-Identifier: GPL-2.0-or-later
// Against a stand-in for NVIDIA's library, with four GPUs.
#include "meter/gpus.h"
#include "meter/meter.h"
#include "unit.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

enum {
    NOT_SUPPORTED = 3
};

static const struct gpu {
    unsigned percent;
    unsigned long long used;
} GPUS[] = {{100, 1000}, {80, 200}, {100, 4000}, {0, 30}};

static _Atomic unsigned first_visible, visible;
static _Atomic bool is_missing, is_partitioned;
static _Atomic unsigned loads;

static int start(void)
{
    return 0;
}

static int count(unsigned *devices)
{
    *devices = visible;
    return 0;
}

static int find(unsigned index, const struct gpu **gpu)
{
    *gpu = &GPUS[first_visible + index];
    return 0;
}

static int use(const struct gpu *gpu, unsigned percent[2])
{
    percent[0] = gpu->percent;
    return is_partitioned ? NOT_SUPPORTED : 0;
}

static int memory(const struct gpu *gpu, unsigned long long figures[5])
{
    figures[4] = gpu->used;
    return *(unsigned *)figures == 0x02000028 ? 0 : NOT_SUPPORTED;
}

static int old_memory(const struct gpu *gpu, unsigned long long figures[3])
{
    figures[2] = gpu->used + 500;
    return 0;
}

void *__wrap_dlopen(const char *name, int flags);
void *__wrap_dlopen(const char *name, int flags)
{
    void *library = is_missing || strcmp(name, "libnvidia-ml.so.1") != 0 ? NULL : (void *)GPUS;
    loads++;
    return library;
}

void *__wrap_dlsym(void *library, const char *name);
void *__wrap_dlsym(void *library, const char *name)
{
    static const struct {
        const char *name;
        void *function;
    } symbols[] = {
        {"nvmlInit_v2", (void *)start},
        {"nvmlDeviceGetCount_v2", (void *)count},
        {"nvmlDeviceGetHandleByIndex_v2", (void *)find},
        {"nvmlDeviceGetUtilizationRates", (void *)use},
        {"nvmlDeviceGetMemoryInfo_v2", (void *)memory},
        {"nvmlDeviceGetMemoryInfo", (void *)old_memory},
    };
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++)
        if (!strcmp(name, symbols[i].name))
            return symbols[i].function;
    return NULL;
}

static wire_resources_t measure(const char *gpus, unsigned first, unsigned devices)
{
    first_visible = first;
    visible = devices;
    loads = 0;
    meter_t *meter = meter_open(&(meter_options_t){.stepd = getpid(), .gpus = gpus});
    wire_resources_t used;
    do {
        poll(NULL, 0, 10);
        used = meter_read(meter_whole(meter)).resources;
    } while (is_missing ? !loads : isnan(used.max_gpu_memory_bytes));
    meter_close(meter);
    return used;
}

static void only_the_steps_gpus_count(void **state)
{
    wire_resources_t used = measure("1,3", 0, 4);
    assert_near(used.gpus, 2, 0);
    assert_near(used.gpu_use, 0.4, 1e-9);
    assert_near(used.gpus_used, 1, 0);
    assert_near(used.max_gpu_memory_bytes, 230, 0);
}

static void gpus_that_a_cgroup_has_renumbered_are_found(void **state)
{
    wire_resources_t used = measure("2-3", 2, 2);
    assert_near(used.gpu_use, 0.5, 1e-9);
    assert_near(used.max_gpu_memory_bytes, 4030, 0);
}

static void what_the_driver_cannot_tell_is_unknown(void **state)
{
    is_partitioned = true;
    wire_resources_t used = measure("0", 0, 4);
    assert_true(isnan(used.gpu_use) && isnan(used.gpus_used));
    assert_near(used.max_gpu_memory_bytes, 1000, 0);
    is_missing = true;
    used = measure("0", 0, 4);
    assert_true(isnan(used.gpu_use) && isnan(used.max_gpu_memory_bytes));
    assert_near(used.gpus, 1, 0);
}

// The broker takes SIGTERM from a signalfd, and ignores it otherwise.
static void the_thread_takes_no_signal_that_its_process_blocks_later(void **state)
{
    signal(SIGTERM, SIG_IGN);
    loads = 0;
    gpus_t *gpus = gpus_watch(1);
    sigset_t termination, pending;
    sigemptyset(&termination);
    sigaddset(&termination, SIGTERM);
    sigprocmask(SIG_BLOCK, &termination, NULL);
    kill(getpid(), SIGTERM);
    while (!loads)
        poll(NULL, 0, 10);
    sigpending(&pending);
    sigprocmask(SIG_UNBLOCK, &termination, NULL);
    signal(SIGTERM, SIG_DFL);
    gpus_stop(gpus);
    assert_true(sigismember(&pending, SIGTERM));
}

static void a_list_that_is_not_of_numbers_names_no_gpu(void **state)
{
    assert_int_equal(gpus_parse("0,2-4,63"), 0x800000000000001d);
    const char *const bad[] = {NULL, "", "GPU-5f", "1,x", "64", "-1", "0-99999999999999999999", ",", "1;2"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_equal(gpus_parse(bad[i]), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_steps_gpus_count),
        cmocka_unit_test(gpus_that_a_cgroup_has_renumbered_are_found),
        cmocka_unit_test(what_the_driver_cannot_tell_is_unknown),
        cmocka_unit_test(the_thread_takes_no_signal_that_its_process_blocks_later),
        cmocka_unit_test(a_list_that_is_not_of_numbers_names_no_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
