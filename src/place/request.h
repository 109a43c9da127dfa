// SPDX-License-Identifier: GPL-2.0-or-later
// What a job asks of placement: the --dwm flags, and their form on the way to slurmctld.
#ifndef DWM_PLACE_REQUEST_H
#define DWM_PLACE_REQUEST_H

#include <stddef.h>
#include <stdint.h>

#include "wire/score.h"

// The job-control variable that carries the request.
#define PLACE_REQUEST_ENV "DWM_REQUEST"
// The one in which clients without SPANK, such as slurmrestd, give the flags as sbatch takes them.
#define PLACE_FLAGS_ENV "DWM_FLAGS"

enum {
    PLACE_REQUEST_MAX_TEXT = 256,
    PLACE_FLAGS_MAX_TEXT = 2048,
    PLACE_REPORT_MAX_NAME = 1024,
};

typedef enum {
    PLACE_FAST,
    PLACE_EVEN,
    PLACE_THRIFTY,
    PLACE_BALANCED,
    PLACE_OFF,
    PLACE_POLICY_COUNT,
} place_policy_t;

#define PLACE_GPU_PROFILE "gpu"

// What counts as speed.
typedef enum {
    PLACE_BY_REQUEST, // GPUs, if the job asks for any
    PLACE_BY_CPU,
    PLACE_BY_GPU,
} place_measure_t;

// {0} is a bare --dwm.
typedef struct {
    place_policy_t policy;
    place_measure_t measure;
    wire_profile_t profile;      // where CPUs count
    uint32_t min_speed_permille; // of the reference; 0 for none
    uint32_t runtime_s;          // at the reference speed; 0 if not stated
    uint32_t comm_permille;      // of that time, spent communicating; 0 if the network is not to be weighed
    uint32_t message_bytes;
} place_request_t;

const char *place_policy_name(place_policy_t policy);

// Applies one flag, named without its dashes, as "dwm". Returns NULL, or what a valid value looks like.
const char *place_request_set(place_request_t *request, const char *flag, const char *value);

// The same for the value of --dwm-report, which is no part of a request.
const char *place_check_report(const char *value);

// Calls `take`, unless that is NULL, for each flag of a text such as "--dwm=thrifty --dwm-min-speed=50"; a
// bare
// --dwm has the value "". Returns false at the first mistake, which it describes.
typedef void place_flag_f(const char *flag, const char *value, void *argument);
bool place_read_flags(const char *text, place_request_t *request, place_flag_f *take, void *argument,
                      char mistake[PLACE_REQUEST_MAX_TEXT]);

// Reads a size from 1 to 1G. As in Slurm, K, M and G are powers of 1024.
bool place_parse_bytes(const char *text, uint32_t *bytes);

// The least usable speed that the job accepts, as a share of the reference, if it may run for `allowed_s`.
// That is INFINITY for no limit. 0 means any speed.
double place_request_floor(const place_request_t *request, double allowed_s);

void place_request_encode(const place_request_t *request, char text[PLACE_REQUEST_MAX_TEXT]);

// The text is user input. Returns false, and leaves `request` alone, unless all of it is valid.
bool place_request_decode(const char *text, place_request_t *request);

#endif
