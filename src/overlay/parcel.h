// SPDX-License-Identifier: GPL-2.0-or-later
// An encoded message that several links and journals can hold without a copy each.
#ifndef DWM_OVERLAY_PARCEL_H
#define DWM_OVERLAY_PARCEL_H

#include "common/message.h"

typedef struct {
    size_t holders, size;
    uint8_t type;
    uint8_t body[];
} parcel_t;

// The caller is its first holder.
parcel_t *parcel_of_message(message_t message);
parcel_t *parcel_of_frame(const frame_t *frame);
parcel_t *parcel_hold(parcel_t *parcel);
// Takes NULL too.
void parcel_drop(parcel_t *parcel);

static inline bytes_t parcel_bytes(const parcel_t *parcel)
{
    return (bytes_t){parcel->body, parcel->size};
}

static inline frame_t parcel_frame(const parcel_t *parcel)
{
    return (frame_t){parcel->type, wire_reader(parcel->body, parcel->size)};
}

#endif
