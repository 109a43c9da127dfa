// SPDX-License-Identifier: GPL-2.0-or-later
#include "probe/kernels.h"

// The scale must not depend on the flags that a site builds with.
#if !defined(__clang__)
#pragma GCC optimize("O2", "fp-contract=fast", "no-tree-vectorize")
#endif

// A score of 1, which is about a server core of the early 2020s with all its neighbours busy.
static const double UNIT_STEPS_PER_S = 1.5e8, UNIT_FLOPS = 4e10, UNIT_BYTES_PER_S = 1e10;

enum {
    INT_STEPS = 20000,
    FLOAT_STEPS = 20000,
    FLOAT_CHAINS = 12, // enough to hide the latency of two multiply-add units
    CHUNK_BYTES = 1 << 20,
};

// Multiplies, shifts, look-ups in the first cache and a branch that cannot be predicted: ordinary code.
static double run_int(probe_work_t *work)
{
    uint64_t state = work->seed, sum = 0;
    for (int i = 0; i < INT_STEPS; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        uint32_t *slot = &work->table[(state >> 40) % PROBE_TABLE_SIZE];
        if ((*slot ^ (state >> 33)) & 1) {
            sum += *slot % 251;
            __asm__ volatile(""); // keeps it a branch
        } else {
            sum ^= sum << 7;
        }
        *slot += sum ^ (state >> 20);
    }
    work->seed = state;
    return INT_STEPS / UNIT_STEPS_PER_S;
}

#define FLOAT_KERNEL(name, lanes, target)                                                                    \
    target static double name(probe_work_t *work)                                                            \
    {                                                                                                        \
        typedef double vector_t __attribute__((vector_size(8 * (lanes))));                                   \
        vector_t chains[FLOAT_CHAINS];                                                                       \
        for (int c = 0; c < FLOAT_CHAINS; c++)                                                               \
            chains[c] = (vector_t){0} + (work->sink + c);                                                    \
        for (int i = 0; i < FLOAT_STEPS; i++) {                                                              \
            _Pragma("GCC unroll 12") for (int c = 0; c < FLOAT_CHAINS; c++) chains[c] =                      \
                chains[c] * 0.999 + 0.001;                                                                   \
        }                                                                                                    \
        for (int c = 0; c < FLOAT_CHAINS; c++)                                                               \
            for (int lane = 0; lane < (lanes); lane++)                                                       \
                work->sink += chains[c][lane] * 1e-9;                                                        \
        return 2.0 * (lanes)*FLOAT_CHAINS * FLOAT_STEPS / UNIT_FLOPS;                                        \
    }

FLOAT_KERNEL(run_float_128, 2, )
#ifdef __x86_64__
FLOAT_KERNEL(run_float_avx, 4, __attribute__((target("avx"))))
FLOAT_KERNEL(run_float_fma, 4, __attribute__((target("avx,fma"))))
FLOAT_KERNEL(run_float_avx512, 8, __attribute__((target("avx512f"))))
#endif

typedef struct {
    const char *name;
    double (*run)(probe_work_t *work);
} float_kernel_t;

static float_kernel_t best_float_kernel(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return (float_kernel_t){"AVX-512", run_float_avx512};
    if (__builtin_cpu_supports("fma"))
        return (float_kernel_t){"AVX with FMA", run_float_fma};
    if (__builtin_cpu_supports("avx"))
        return (float_kernel_t){"AVX", run_float_avx};
#endif
    return (float_kernel_t){"128-bit vectors", run_float_128};
}

const char *probe_vector_name(void)
{
    return best_float_kernel().name;
}

// Reads and writes back the next part of a buffer that no cache holds. One word a line moves the whole line.
static double run_memory(probe_work_t *work)
{
    uint64_t *words = work->buffer + work->offset / sizeof *words;
    for (size_t i = 0; i < CHUNK_BYTES / sizeof *words; i += 4)
        words[i]++;
    work->offset = (work->offset + CHUNK_BYTES) % work->buffer_bytes;
    return 2.0 * CHUNK_BYTES / UNIT_BYTES_PER_S;
}

double probe_kernel_run(wire_profile_t profile, probe_work_t *work)
{
    if (profile == WIRE_PROFILE_INT)
        return run_int(work);
    return profile == WIRE_PROFILE_FLOAT ? best_float_kernel().run(work) : run_memory(work);
}
