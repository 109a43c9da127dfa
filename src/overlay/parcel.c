// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/parcel.h"

#include "overlay/buffer.h"
#include "overlay/need.h"

static parcel_t *join(uint8_t type, bytes_t head, bytes_t tail)
{
    parcel_t *parcel = buffer_resize(NULL, sizeof *parcel + head.size + tail.size);
    *parcel = (parcel_t){.holders = 1, .size = head.size + tail.size, .type = type};
    if (head.size > 0)
        memcpy(parcel->body, head.data, head.size);
    if (tail.size > 0)
        memcpy(parcel->body + head.size, tail.data, tail.size);
    return parcel;
}

parcel_t *parcel_of_message(message_t message)
{
    wire_writer_t head = {0};
    bytes_t tail = message_put_head(&head, message);
    need_room(!head.failed);
    parcel_t *parcel = join(message.type->code, bytes_of(&head), tail);
    wire_writer_free(&head);
    return parcel;
}

parcel_t *parcel_of_frame(const frame_t *frame)
{
    return join(frame->type, (bytes_t){0}, (bytes_t){frame->body.data, frame->body.left});
}

parcel_t *parcel_hold(parcel_t *parcel)
{
    parcel->holders++;
    return parcel;
}

void parcel_drop(parcel_t *parcel)
{
    if (parcel && --parcel->holders == 0)
        buffer_free(parcel);
}
