// SPDX-License-Identifier: MIT
// What an agent knows of its node's GPUs. It follows the status, and only on nodes that have any.
#ifndef DWM_WIRE_GPUS_H
#define DWM_WIRE_GPUS_H

#include "common/codec.h"
#include "wire/score.h"

// A change to a GPU kernel or to its unit rate makes a new version.
#define WIRE_GPU_SCALE_VERSION 1

enum {
    WIRE_MAX_GPUS = 64 // a set of them is a uint64_t, and all fit a datagram
};

typedef struct {
    float score; // NAN if unknown
    float load;  // the share of time in which it does foreign work; NAN if unknown
} wire_gpu_t;

// Start from {0}, which is a node without GPUs.
typedef struct {
    float stated; // the score of each from dwm.conf, or 0
    bool failed;  // the last benchmark of one did
    uint8_t count;
    wire_gpu_t each[WIRE_MAX_GPUS]; // by Slurm's index
} wire_gpus_t;

static inline bool wire_gpus_exist(const wire_gpus_t *gpus)
{
    return gpus->count || gpus->stated > 0;
}

// The figures of any index, with the stated score.
wire_gpu_t wire_gpu_at(const wire_gpus_t *gpus, unsigned index);
// NAN if none has a score.
float wire_gpus_fastest(const wire_gpus_t *gpus);
// A GPU shares its time equally between those that have work for it.
static inline float wire_gpu_usable(wire_gpu_t gpu)
{
    return gpu.load > 0 ? gpu.score / (1 + gpu.load) : gpu.score;
}
// Reads a list such as SLURM_STEP_GPUS, as far as it is valid.
uint64_t wire_gpu_set(const char *list);

void wire_put_gpus(wire_writer_t *writer, const wire_gpus_t *gpus);
// Absurd figures, and measured scores on another scale, read as unknown.
void wire_get_gpus(wire_reader_t *reader, wire_gpus_t *gpus);

#endif
