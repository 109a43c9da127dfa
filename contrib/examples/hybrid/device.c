// SPDX-License-Identifier: MIT
#include "device.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <err.h>

#include "../compute/input.h"

enum {
    MAX_FOUND = 64,
    THREADS_PER_UNIT = 2048,
    MAX_PER_THREAD = 1024, // keeps a launch short
};

static const char SOURCE[] =
    "kernel void steps(global long *sums, long lo, long hi) {"
    "  long steps = 0;"
    "  for (long start = lo + get_global_id(0); start < hi; start += get_global_size(0))"
    "    for (ulong n = start; n > 1; steps++)"
    "      n = n & 1 ? 3 * n + 1 : n / 2;"
    "  sums[get_global_id(0)] = steps;"
    "}";

struct device {
    char name[1024];
    size_t threads;
    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem buffer;
    cl_long *sums;
};

static void check(cl_int error, const char *action)
{
    if (error != CL_SUCCESS)
        errx(1, "cannot %s: OpenCL error %d", action, error);
}

static cl_device_id find(unsigned index, cl_device_type type)
{
    cl_platform_id platforms[MAX_FOUND];
    cl_uint platform_count = 0;
    clGetPlatformIDs(MAX_FOUND, platforms, &platform_count);
    for (cl_uint i = 0; i < platform_count && i < MAX_FOUND; i++) {
        cl_device_id ids[MAX_FOUND];
        cl_uint count = 0;
        clGetDeviceIDs(platforms[i], type, MAX_FOUND, ids, &count);
        if (index < count && index < MAX_FOUND)
            return ids[index];
        index -= count;
    }
    return NULL;
}

device_t *device_open(unsigned index, bool of_cpu)
{
    cl_device_id id = find(index, of_cpu ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU);
    if (!id)
        return NULL;
    device_t *device = input_allocate(1, sizeof *device);
    cl_uint units;
    cl_int error;
    check(clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof device->name, device->name, NULL), "name the device");
    check(clGetDeviceInfo(id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL), "size the device");
    device->threads = (size_t)units * THREADS_PER_UNIT;
    device->sums = input_allocate(device->threads, sizeof *device->sums);
    cl_context context = clCreateContext(NULL, 1, &id, NULL, NULL, &error);
    check(error, "open the device");
    device->queue = clCreateCommandQueue(context, id, 0, &error);
    check(error, "make a queue");
    device->buffer =
        clCreateBuffer(context, CL_MEM_WRITE_ONLY, device->threads * sizeof(cl_long), NULL, &error);
    check(error, "make a buffer");
    cl_program program = clCreateProgramWithSource(context, 1, (const char *[]){SOURCE}, NULL, &error);
    check(error ? error : clBuildProgram(program, 1, &id, "", NULL, NULL), "build the kernel");
    device->kernel = clCreateKernel(program, "steps", &error);
    check(error ? error : clSetKernelArg(device->kernel, 0, sizeof(cl_mem), &device->buffer),
          "make the kernel");
    // A driver may finish compiling at the first launch, which would count against the task's rate.
    device_steps(device, 1, 2);
    return device;
}

const char *device_name(const device_t *device)
{
    return device->name;
}

int64_t device_width(const device_t *device)
{
    return device->threads;
}

int64_t device_steps(device_t *device, int64_t lo, int64_t hi)
{
    int64_t steps = 0, most = device_width(device) * MAX_PER_THREAD;
    for (cl_long from = lo, to; from < hi; from = to) {
        to = hi - from < most ? hi : from + most;
        check(clSetKernelArg(device->kernel, 1, sizeof from, &from), "pass a packet");
        check(clSetKernelArg(device->kernel, 2, sizeof to, &to), "pass a packet");
        check(clEnqueueNDRangeKernel(device->queue, device->kernel, 1, NULL, &device->threads, NULL, 0, NULL,
                                     NULL),
              "launch the kernel");
        check(clEnqueueReadBuffer(device->queue, device->buffer, CL_TRUE, 0,
                                  device->threads * sizeof(cl_long), device->sums, 0, NULL, NULL),
              "read the sums");
        for (size_t i = 0; i < device->threads; i++)
            steps += device->sums[i];
    }
    return steps;
}
