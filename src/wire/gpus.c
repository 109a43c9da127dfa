// SPDX-License-Identifier: MIT
// Scores travel in millionths, with 0 for unknown, and loads in percent.
#include "wire/gpus.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

wire_gpu_t wire_gpu_at(const wire_gpus_t *gpus, unsigned index)
{
    wire_gpu_t gpu = index < gpus->count ? gpus->each[index] : (wire_gpu_t){NAN, NAN};
    gpu.score = gpus->stated > 0 ? gpus->stated : gpu.score;
    return gpu;
}

float wire_gpus_fastest(const wire_gpus_t *gpus)
{
    float fastest = wire_gpu_at(gpus, 0).score;
    for (unsigned i = 1; i < gpus->count; i++)
        fastest = fmaxf(fastest, wire_gpu_at(gpus, i).score);
    return fastest;
}

uint64_t wire_gpu_set(const char *list)
{
    uint64_t set = 0;
    for (char *end; isdigit((unsigned char)*list); list = end + (*end == ',')) {
        unsigned long index = strtoul(list, &end, 10);
        set |= index < WIRE_MAX_GPUS ? 1ULL << index : 0;
    }
    return set;
}

static void put_score(wire_writer_t *writer, double score)
{
    wire_put_u32(writer, wire_score_is_valid(score) ? lround(score * 1e6) : 0);
}

static float get_score(wire_reader_t *reader)
{
    double score = wire_get_u32(reader) / 1e6;
    return wire_score_is_valid(score) ? score : NAN;
}

void wire_put_gpus(wire_writer_t *writer, const wire_gpus_t *gpus)
{
    wire_put_u8(writer, WIRE_GPU_SCALE_VERSION);
    put_score(writer, gpus->stated);
    wire_put_u8(writer, gpus->failed);
    wire_put_u8(writer, gpus->count);
    for (const wire_gpu_t *gpu = gpus->each; gpu < gpus->each + gpus->count; gpu++) {
        put_score(writer, gpu->score);
        wire_put_u8(writer, gpu->load >= 0 && gpu->load <= 1 ? lroundf(100 * gpu->load) : UINT8_MAX);
    }
}

void wire_get_gpus(wire_reader_t *reader, wire_gpus_t *gpus)
{
    bool our_scale = wire_get_u8(reader) == WIRE_GPU_SCALE_VERSION;
    gpus->stated = fmaxf(get_score(reader), 0);
    gpus->failed = wire_get_u8(reader);
    gpus->count = wire_get_u8(reader);
    reader->failed |= gpus->count > WIRE_MAX_GPUS;
    for (unsigned i = 0; i < gpus->count && !reader->failed; i++) {
        float score = get_score(reader), percent = wire_get_u8(reader);
        gpus->each[i] = (wire_gpu_t){our_scale ? score : NAN, percent <= 100 ? percent / 100 : NAN};
    }
    if (reader->failed)
        *gpus = (wire_gpus_t){0};
}
