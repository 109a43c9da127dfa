// SPDX-License-Identifier: GPL-2.0-or-later
// What PoCL cannot show, against stand-ins for the vendors' libraries.
#include "probe/gpu.h"
#include "unit.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_ext.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

// Each of three GPUs tells its address in one way.
static char gpus[3];

// The commands that a child has tried to start while it could still gain privileges.
static char *commands;
static uid_t test_uid;
static int test_no_new_privs;

static cl_int list_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    *platforms = NULL;
    *count = 1;
    return CL_SUCCESS;
}

static cl_int list_devices(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *ids,
                           cl_uint *count)
{
    for (*count = 0; type & CL_DEVICE_TYPE_GPU && *count < sizeof gpus; ++*count)
        ids[*count] = (cl_device_id)&gpus[*count];
    return CL_SUCCESS;
}

static cl_int describe(cl_device_id id, cl_device_info query, size_t size, void *value, size_t *used)
{
    const struct {
        int gpu;
        cl_device_info query;
        size_t size;
        const void *value;
    } answers[] = {
        {0, CL_DEVICE_PCI_BUS_INFO_KHR, 16, &(cl_device_pci_bus_info_khr){1, 0x3b, 2, 0}},
        {1, 0x4008, 4, &(cl_uint){0xaf}},
        {1, 0x4009, 4, &(cl_uint){3 << 3}},
        {2, 0x4037, 24, (uint8_t[24]){[21] = 0xd8, 0, 1}},
        {(char *)id - gpus, CL_DEVICE_MAX_MEM_ALLOC_SIZE, 8, &(cl_ulong){1 << 30}},
    };
    for (size_t i = 0; i < sizeof answers / sizeof *answers; i++) {
        if ((char *)id == &gpus[answers[i].gpu] && query == answers[i].query && size >= answers[i].size) {
            memcpy(value, answers[i].value, answers[i].size);
            return CL_SUCCESS;
        }
    }
    return CL_INVALID_VALUE;
}

// The error says which GPU was opened.
static cl_context refuse(const void *properties, cl_uint count, const cl_device_id *ids, void *notify,
                         void *data, cl_int *error)
{
    *error = -100 - ((char *)*ids - gpus);
    return NULL;
}

static int nvml_start(void)
{
    return 0;
}

static int nvml_find(const char *address, void **handle)
{
    if (!strcmp(address, "0000:ff:00.0"))
        abort();
    *handle = gpus;
    return strcmp(address, "0000:af:00.0") != 0;
}

static int nvml_ask(void *handle, unsigned percent[2])
{
    percent[0] = 75;
    percent[1] = 5;
    return handle != gpus;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
void *__wrap_dlopen(const char *name, int flags);
void *__wrap_dlsym(void *library, const char *name);
int __wrap_posix_spawn(pid_t *pid, const char *path, void *actions, void *attributes, char **argv,
                       char **env);

int __wrap_posix_spawn(pid_t *pid, const char *path, void *actions, void *attributes, char **argv, char **env)
{
    for (; *argv && getuid() == test_uid && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == test_no_new_privs;
         argv++)
        sprintf(commands + strlen(commands), "%s%c", *argv, argv[1] ? ' ' : ';');
    return ENOENT;
}

void *__wrap_dlopen(const char *name, int flags)
{
    return gpus;
}

void *__wrap_dlsym(void *library, const char *name)
{
    static const struct {
        const char *name;
        void *function;
    } KNOWN[] = {{"clGetPlatformIDs", list_platforms},
                 {"clGetDeviceIDs", list_devices},
                 {"clGetDeviceInfo", describe},
                 {"clCreateContext", refuse},
                 {"nvmlInit_v2", nvml_start},
                 {"nvmlDeviceGetHandleByPciBusId_v2", nvml_find},
                 {"nvmlDeviceGetUtilizationRates", nvml_ask}};
    for (size_t i = 0; i < sizeof KNOWN / sizeof *KNOWN; i++)
        if (!strcmp(name, KNOWN[i].name))
            return KNOWN[i].function;
    return abort;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void a_device_is_found_by_its_pci_address(void **state)
{
    static const struct {
        probe_device_t device;
        const char *cause;
    } CASES[] = {{{.address = "0001:3b:02.0"}, "error -100"},
                 {{.address = "0000:af:03.0"}, "error -101"},
                 {{.address = "0000:d8:00.1"}, "error -102"},
                 {{.address = "0000:3b:02.0"}, "no OpenCL driver offers it"},
                 {{.cpu_device = 1}, "no OpenCL driver offers it"}};
    probe_rates_t rates;
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++)
        assert_contains(probe_opencl_measure(&CASES[i].device, &rates), CASES[i].cause);
}

// No job's GPU has so high a number.
static float load_at(const char *address)
{
    probe_devices_t devices = {.count = 51, .each[50].vendor = PROBE_NVIDIA};
    snprintf(devices.each[50].address, sizeof devices.each[50].address, "%s", address);
    probe_child_t child;
    float loads[WIRE_MAX_GPUS];
    assert_true(probe_gpu_start_look(&child, "/nonexistent", &devices));
    while (probe_child_read(&child))
        continue;
    probe_gpu_finish_look(&child, loads);
    return loads[50];
}

static void nvml_tells_the_load_and_may_fail_or_crash(void **state)
{
    assert_near(load_at("0000:af:00.0"), 0.75, 1e-6);
    assert_true(isnan(load_at("0000:3b:00.0")));
    assert_true(isnan(load_at("0000:ff:00.0")));
}

static const char *veto(const char *node)
{
    return node;
}

// Without the helper, the benchmark must still get as far as the driver.
static const char *commands_before_benchmark(unsigned vendor, const char *file, const char *vetoed)
{
    probe_device_t device = {.vendor = vendor, .address = "0000:af:03.0"};
    snprintf(device.file, sizeof device.file, "%s", file);
    *commands = '\0';
    probe_child_t child;
    probe_rates_t rates;
    assert_true(probe_gpu_start_bench(&child, &device, veto, vetoed));
    while (probe_child_read(&child))
        continue;
    probe_gpu_finish_bench(&child, &rates);
    assert_contains(child.text, vetoed ? vetoed : "error -101");
    return commands;
}

static void nvidias_device_files_are_made_before_the_benchmark_is_confined(void **state)
{
    commands = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    test_uid = getuid();
    test_no_new_privs = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0);
    assert_string_equal(commands_before_benchmark(PROBE_NVIDIA, "/dev/nvidia3", NULL),
                        "/usr/bin/nvidia-modprobe -c=255 -c=3;/usr/bin/nvidia-modprobe -u -c=0;");
    assert_string_equal(commands_before_benchmark(PROBE_NVIDIA, "/dev/dri/card1", NULL),
                        "/usr/bin/nvidia-modprobe -c=255;/usr/bin/nvidia-modprobe -u -c=0;");
    assert_string_equal(commands_before_benchmark(PROBE_NVIDIA, "/dev/nvidia3", "allocated"), "");
    assert_string_equal(commands_before_benchmark(PROBE_AMD, "/dev/dri/card1", NULL), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_device_is_found_by_its_pci_address),
        cmocka_unit_test(nvml_tells_the_load_and_may_fail_or_crash),
        cmocka_unit_test(nvidias_device_files_are_made_before_the_benchmark_is_confined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
