// SPDX-License-Identifier: GPL-2.0-or-later
// A message that several links and journals can hold without a copy each.
#ifndef DWM_BROKER_PARCEL_H
#define DWM_BROKER_PARCEL_H

#include <stdlib.h>

#include "broker/broker.h"
#include "broker/buffer.h"
#include "wire/message.h"

typedef struct {
    size_t holders, size;
    wire_type_t type;
    uint8_t body[];
} parcel_t;

// The caller is its first holder.
static inline parcel_t *parcel_make(wire_type_t type, const void *body, size_t size)
{
    parcel_t *parcel = buffer_resize(NULL, sizeof *parcel + size);
    *parcel = (parcel_t){.holders = 1, .size = size, .type = type};
    if (size > 0)
        memcpy(parcel->body, body, size);
    return parcel;
}

static inline parcel_t *parcel_hold(parcel_t *parcel)
{
    parcel->holders++;
    return parcel;
}

static inline void parcel_drop(parcel_t *parcel)
{
    if (--parcel->holders == 0)
        buffer_free(parcel);
}

#endif
