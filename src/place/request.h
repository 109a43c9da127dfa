// SPDX-License-Identifier: GPL-2.0-or-later
// What a job asks of placement: the --dwm flags, and their form on the way to slurmctld.
#ifndef DWM_PLACE_REQUEST_H
#define DWM_PLACE_REQUEST_H

#include <stddef.h>
#include <stdint.h>

#include "wire/score.h"

// The job-control variable that carries the request.
#define PLACE_REQUEST_ENV "DWM_REQUEST"

enum {
    PLACE_REQUEST_MAX_TEXT = 256
};

typedef enum {
    PLACE_FAST,
    PLACE_OFF,
    PLACE_POLICY_COUNT,
} place_policy_t;

// {0} is a bare --dwm.
typedef struct {
    place_policy_t policy;
    wire_profile_t profile;
} place_request_t;

const char *place_policy_name(place_policy_t policy);

// Applies one flag, named without its dashes, as "dwm". Returns NULL, or what a valid value looks like.
const char *place_request_set(place_request_t *request, const char *flag, const char *value);

void place_request_encode(const place_request_t *request, char text[PLACE_REQUEST_MAX_TEXT]);

// The text is user input. Returns false, and leaves `request` alone, unless all of it is valid.
bool place_request_decode(const char *text, place_request_t *request);

#endif
