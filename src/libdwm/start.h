// SPDX-License-Identifier: MIT
// Finds this task's place in its job, and its node's broker.
#ifndef DWM_LIBDWM_START_H
#define DWM_LIBDWM_START_H

#include "wire/codec.h"
#include "wire/message.h"

typedef struct {
    char broker[WIRE_TEXT_BYTES]; // the name of its socket
    uint32_t rank, local_id;
} start_t;

// A false result follows an error.
bool start_find_broker(start_t *start);

#endif
