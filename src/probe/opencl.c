// SPDX-License-Identifier: GPL-2.0-or-later
#include "probe/opencl.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// clang-format off
#define FUNCTIONS(X) \
    X(GetPlatformIDs) X(GetDeviceIDs) X(GetDeviceInfo) X(CreateContext) X(CreateCommandQueue) X(CreateBuffer) \
    X(CreateProgramWithSource) X(BuildProgram) X(CreateKernel) X(SetKernelArg) X(EnqueueNDRangeKernel) \
    X(EnqueueMapBuffer) X(EnqueueReadBuffer) X(EnqueueWriteBuffer) X(Finish)
// clang-format on
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name to declare
#define DECLARE(name) __typeof__(cl##name) *name;
#define LOAD(name) found = found && (cl.name = (__typeof__(cl.name))dlsym(library, "cl" #name));
static struct {
    FUNCTIONS(DECLARE)
} cl;

enum {
    // The queries of cl_khr_pci_bus_info, and of the vendors' drivers from before it.
    PCI_INFO_KHR = 0x410f,
    PCI_BUS_NV = 0x4008,
    PCI_SLOT_NV = 0x4009,
    PCI_DOMAIN_NV = 0x400a,
    TOPOLOGY_AMD = 0x4037,
    MAX_PLATFORMS = 16,
    ROUNDS = 5,
    FLOPS_PER_ITEM = 256 * 4 * 4 * 2,
    FIRST_ITEMS = 1 << 12,
};
// Beyond the caches of today's GPUs.
static const size_t GPU_BUFFER_BYTES = 512 << 20, CPU_BUFFER_BYTES = 32 << 20;
// A launch is short, so that a desktop on the same GPU stays alive, and a killed benchmark is soon gone.
static const double LAUNCH_S = 0.01, SLICE_S = 0.1;

static const char SOURCE[] = "kernel void compute(global float4 *out, global float4 *in) {"
                             "  float4 a = in[get_global_id(0)], b = a + 1, c = a + 2, d = a + 3;"
                             "  for (int i = 0; i < 256; i++) {"
                             "    a = mad(a, .99f, .5f); b = mad(b, .98f, .5f);"
                             "    c = mad(c, .97f, .5f); d = mad(d, .96f, .5f);"
                             "  }"
                             "  out[get_global_id(0)] = a + b + c + d;"
                             "}"
                             "kernel void copy(global float4 *out, global float4 *in) {"
                             "  out[get_global_id(0)] = in[get_global_id(0)];"
                             "}";

typedef enum {
    TO_DEVICE,
    COMPUTE,
    COPY,
    FROM_DEVICE,
} task_t;

typedef struct {
    cl_command_queue queue;
    cl_kernel compute, copy;
    cl_mem in, out;
    float *host;
    size_t bytes, compute_items;
    cl_int error; // the first
} bench_t;

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static bool load(void)
{
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    bool found = library;
    FUNCTIONS(LOAD)
    return found;
}

#define ASK(id, query, value) (cl.GetDeviceInfo(id, query, sizeof(value), &(value), NULL) == CL_SUCCESS)

// Older drivers do not tell the domain.
static bool is_at(cl_device_id id, const char *address)
{
    cl_uint at[4] = {0}, slot;
    uint8_t topology[24];
    bool has_domain = ASK(id, PCI_INFO_KHR, at);
    if (!has_domain && ASK(id, PCI_BUS_NV, at[1]) && ASK(id, PCI_SLOT_NV, slot)) {
        has_domain = ASK(id, PCI_DOMAIN_NV, at[0]);
        at[2] = slot >> 3;
        at[3] = slot & 7;
    } else if (!has_domain && ASK(id, TOPOLOGY_AMD, topology)) {
        for (int i = 1; i < 4; i++)
            at[i] = topology[20 + i];
    } else if (!has_domain) {
        return false;
    }
    char text[48];
    snprintf(text, sizeof text, "%04x:%02x:%02x.%x", at[0], at[1], at[2], at[3]);
    return has_domain ? !strcmp(text, address) : !strcmp(strchr(text, ':'), address + strcspn(address, ":"));
}

static cl_device_id find(const probe_device_t *device)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0, cpu_devices = 0;
    cl_device_type type =
        device->cpu_device ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR;
    if (cl.GetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return NULL;
    for (cl_uint i = 0; i < platform_count && i < MAX_PLATFORMS; i++) {
        cl_device_id ids[WIRE_MAX_GPUS];
        cl_uint count = 0;
        if (cl.GetDeviceIDs(platforms[i], type, WIRE_MAX_GPUS, ids, &count) != CL_SUCCESS)
            continue;
        for (cl_uint j = 0; j < count && j < WIRE_MAX_GPUS; j++)
            if (device->cpu_device ? ++cpu_devices == device->cpu_device : is_at(ids[j], device->address))
                return ids[j];
    }
    return NULL;
}

static cl_kernel make_kernel(bench_t *bench, cl_program program, const char *name)
{
    cl_kernel kernel = bench->error ? NULL : cl.CreateKernel(program, name, &bench->error);
    for (int i = 0; i < 2 && !bench->error; i++)
        bench->error = cl.SetKernelArg(kernel, i, sizeof(cl_mem), i ? &bench->in : &bench->out);
    return kernel;
}

static void prepare(bench_t *bench, cl_device_id id)
{
    cl_int *error = &bench->error;
    cl_context context = cl.CreateContext(NULL, 1, &id, NULL, NULL, error);
    bench->queue = *error ? NULL : cl.CreateCommandQueue(context, id, 0, error);
    bench->in = *error ? NULL : cl.CreateBuffer(context, CL_MEM_READ_WRITE, bench->bytes, NULL, error);
    bench->out = *error ? NULL : cl.CreateBuffer(context, CL_MEM_READ_WRITE, bench->bytes, NULL, error);
    // Drivers pin a buffer of this kind, as programs that care for transfers have them do.
    cl_mem pinned =
        *error ? NULL : cl.CreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, bench->bytes, NULL, error);
    bench->host = *error ? NULL
                         : cl.EnqueueMapBuffer(bench->queue, pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                               bench->bytes, 0, NULL, NULL, error);
    cl_program program =
        *error ? NULL : cl.CreateProgramWithSource(context, 1, (const char *[]){SOURCE}, NULL, error);
    *error = *error ? *error : cl.BuildProgram(program, 1, &id, "", NULL, NULL);
    bench->compute = make_kernel(bench, program, "compute");
    bench->copy = make_kernel(bench, program, "copy");
}

// Returns the seconds that it took.
static double run(bench_t *bench, task_t task)
{
    double began_s = now_s();
    size_t items = task == COMPUTE ? bench->compute_items : bench->bytes / sizeof(cl_float4);
    cl_command_queue queue = bench->queue;
    if (bench->error)
        return INFINITY;
    if (task == TO_DEVICE)
        bench->error =
            cl.EnqueueWriteBuffer(queue, bench->in, CL_TRUE, 0, bench->bytes, bench->host, 0, NULL, NULL);
    else if (task == FROM_DEVICE)
        bench->error =
            cl.EnqueueReadBuffer(queue, bench->out, CL_TRUE, 0, bench->bytes, bench->host, 0, NULL, NULL);
    else
        bench->error = cl.EnqueueNDRangeKernel(queue, task == COPY ? bench->copy : bench->compute, 1, NULL,
                                               &items, NULL, 0, NULL, NULL);
    bench->error = bench->error ? bench->error : cl.Finish(queue);
    return now_s() - began_s;
}

// The median of a few slices, after one run in which a driver may compile or move things.
static double runs_per_s(bench_t *bench, task_t task)
{
    double rates[ROUNDS];
    run(bench, task);
    for (int round = 0; round < ROUNDS; round++) {
        double runs = 0, spent_s = 0;
        for (; spent_s < SLICE_S; runs++)
            spent_s += run(bench, task);
        int at = round;
        for (; at > 0 && rates[at - 1] > runs / spent_s; at--)
            rates[at] = rates[at - 1];
        rates[at] = runs / spent_s;
    }
    return rates[ROUNDS / 2];
}

static float pattern(size_t index)
{
    return index % 1021;
}

static const char *measure(bench_t *bench, probe_rates_t *rates)
{
    size_t floats = bench->bytes / sizeof(float);
    for (size_t i = 0; i < floats; i++)
        bench->host[i] = pattern(i);
    rates->to_bytes_per_s = bench->bytes * runs_per_s(bench, TO_DEVICE);
    while (2 * bench->compute_items <= bench->bytes / sizeof(cl_float4) &&
           fmin(run(bench, COMPUTE), run(bench, COMPUTE)) < LAUNCH_S)
        bench->compute_items *= 2;
    rates->flops = (double)bench->compute_items * FLOPS_PER_ITEM * runs_per_s(bench, COMPUTE);
    rates->memory_bytes_per_s = 2.0 * bench->bytes * runs_per_s(bench, COPY);
    memset(bench->host, 0, bench->bytes);
    rates->from_bytes_per_s = bench->bytes * runs_per_s(bench, FROM_DEVICE);
    // A device that does nothing would seem very fast.
    for (size_t i = 0; i < floats && !bench->error; i++)
        if (bench->host[i] != pattern(i))
            return "data that was copied to the GPU came back changed";
    return NULL;
}

const char *probe_opencl_measure(const probe_device_t *device, probe_rates_t *rates)
{
    static char text[64];
    if (!device->cpu_device && !*device->address)
        return "its device file belongs to no GPU on the PCI bus";
    if (!load())
        return "libOpenCL.so.1 is missing";
    cl_device_id id = find(device);
    cl_ulong largest_bytes;
    if (!id || !ASK(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, largest_bytes))
        return "no OpenCL driver offers it";
    char name[1024] = "";
    snprintf(rates->name, sizeof rates->name, "%s",
             ASK(id, CL_DEVICE_NAME, name) && *name ? name : "unnamed");
    bench_t bench = {.bytes = device->cpu_device ? CPU_BUFFER_BYTES : GPU_BUFFER_BYTES,
                     .compute_items = FIRST_ITEMS};
    while (bench.bytes > largest_bytes / 2 && bench.bytes > FIRST_ITEMS * sizeof(cl_float4))
        bench.bytes /= 2;
    prepare(&bench, id);
    const char *cause = bench.error ? NULL : measure(&bench, rates);
    snprintf(text, sizeof text, "its driver gave OpenCL error %d", bench.error);
    return bench.error ? text : cause;
}
