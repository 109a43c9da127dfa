// SPDX-License-Identifier: MIT
#include "wire/status.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

enum {
    FILE_VERSION = 1, // steps outlive an upgrade, and must still read it
    MAX_CPUS = 65535,
    MAX_HEARTBEAT_S = 60,
};
static const double MAX_LOAD = 1e6;
static const double FRESH_HEARTBEATS = 3.5;
// Repeated benchmarks of a healthy node differ by about a tenth.
static const double DEGRADED_BELOW = 0.8;

wire_status_t wire_status_unknown(void)
{
    wire_status_t status = {.past_speed = NAN, .load = NAN, .cpus = 1};
    for (int i = 0; i < WIRE_PROFILE_COUNT; i++)
        status.speed[i] = NAN;
    return status;
}

void wire_status_state_speed(wire_status_t *status, double speed)
{
    for (int i = 0; i < WIRE_PROFILE_COUNT; i++)
        status->speed[i] = speed;
    status->past_speed = NAN;
    status->slow_kernels = 0;
    status->is_provisional = false;
    status->source = WIRE_SOURCE_STATED;
}

bool wire_status_is_fresh(const wire_status_t *status, double age_s)
{
    return age_s < FRESH_HEARTBEATS * status->heartbeat_s;
}

bool wire_status_is_degraded(const wire_status_t *status)
{
    double share = status->speed[WIRE_PROFILE_MIXED] / status->past_speed;
    return share < DEGRADED_BELOW || (status->slow_kernels && !isnan(share));
}

double wire_status_usable(const wire_status_t *status, wire_profile_t profile, double tasks)
{
    return status->speed[profile] *
           wire_core_share(status->owner, status->cpus, fmax(status->load, 0), tasks);
}

const char *wire_source_name(wire_source_t source)
{
    static const char *const names[WIRE_SOURCE_COUNT] = {"pending", "failed", "benchmark", "program",
                                                         "stated",  "short",  "saved",     "kind"};
    return names[source];
}

void wire_put_status_1(wire_writer_t *writer, const wire_status_t *status)
{
    wire_put_u8(writer, WIRE_SCALE_VERSION);
    wire_put_u8(writer, status->source);
    for (int i = 0; i < WIRE_PROFILE_COUNT; i++)
        wire_put_double(writer, status->speed[i]);
    wire_put_double(writer, status->past_speed);
    wire_put_double(writer, status->load);
    wire_put_u32(writer, status->cpus);
    wire_put_u32(writer, status->heartbeat_s);
    wire_put_u32(writer, status->slurm_version);
    wire_put_u8(writer, status->slow_kernels);
    wire_put_u8(writer, status->owner);
}

void wire_put_status(wire_writer_t *writer, const wire_status_t *status)
{
    wire_put_status_1(writer, status);
    wire_put_u8(writer, status->is_provisional);
    wire_put_u64(writer, status->hardware);
}

static double get_score(wire_reader_t *reader, bool our_scale)
{
    double score = wire_get_double(reader);
    return our_scale && wire_score_is_valid(score) ? score : NAN;
}

wire_status_t wire_get_status_1(wire_reader_t *reader)
{
    wire_status_t status = wire_status_unknown();
    bool our_scale = wire_get_u8(reader) == WIRE_SCALE_VERSION;
    uint8_t source = wire_get_u8(reader);
    status.source = source < WIRE_SOURCE_COUNT ? source : WIRE_SOURCE_FAILED;
    for (int i = 0; i < WIRE_PROFILE_COUNT; i++)
        status.speed[i] = get_score(reader, our_scale);
    status.past_speed = get_score(reader, our_scale);
    status.load = wire_get_double(reader);
    status.cpus = wire_get_u32(reader);
    status.heartbeat_s = fmin(wire_get_u32(reader), MAX_HEARTBEAT_S);
    status.slurm_version = wire_get_u32(reader);
    status.slow_kernels = wire_get_u8(reader);
    uint8_t owner = wire_get_u8(reader);
    status.owner = owner < WIRE_OWNER_COUNT ? owner : WIRE_NO_OWNER;
    if (!(status.load >= 0 && status.load <= MAX_LOAD) || status.cpus == 0 || status.cpus > MAX_CPUS) {
        status.load = NAN;
        status.cpus = 1;
    }
    return status;
}

wire_status_t wire_get_status(wire_reader_t *reader)
{
    wire_status_t status = wire_get_status_1(reader);
    status.is_provisional = wire_get_u8(reader);
    status.hardware = wire_get_u64(reader);
    return status;
}

bool wire_status_publish(const char *node, const wire_status_t *status, const wire_gpus_t *gpus)
{
    char path[PATH_MAX], draft[PATH_MAX];
    snprintf(path, sizeof path, WIRE_STATUS_DIR "/%s", node);
    snprintf(draft, sizeof draft, WIRE_STATUS_DIR "/.%s", node);
    mkdir(WIRE_STATUS_DIR, 0755);
    FILE *file = fopen(draft, "we");
    if (!file)
        return false;
    wire_writer_t writer = {0};
    wire_put_u8(&writer, FILE_VERSION);
    wire_put_status_1(&writer, status);
    if (wire_gpus_exist(gpus))
        wire_put_gpus(&writer, gpus);
    bool written = !writer.failed && fwrite(writer.data, writer.size, 1, file) == 1;
    wire_writer_free(&writer);
    return fclose(file) == 0 && written && rename(draft, path) == 0;
}

bool wire_status_read(const char *node, wire_status_t *status)
{
    wire_gpus_t ignored;
    return wire_status_read_with_gpus(node, status, &ignored);
}

bool wire_status_read_with_gpus(const char *node, wire_status_t *status, wire_gpus_t *gpus)
{
    char path[PATH_MAX], data[1024];
    struct stat about = {0};
    size_t size = 0;
    snprintf(path, sizeof path, WIRE_STATUS_DIR "/%s", node);
    FILE *file = fopen(path, "re");
    if (file) {
        size = fstat(fileno(file), &about) == 0 ? fread(data, 1, sizeof data, file) : 0;
        fclose(file);
    }
    wire_reader_t reader = wire_reader(data, size);
    bool valid = wire_get_u8(&reader) == FILE_VERSION;
    *status = wire_get_status_1(&reader);
    valid &= !reader.failed && wire_status_is_fresh(status, difftime(time(NULL), about.st_mtime));
    *gpus = (wire_gpus_t){0};
    if (valid && reader.left)
        wire_get_gpus(&reader, gpus);
    if (!valid)
        *status = wire_status_unknown();
    return valid;
}
