// SPDX-License-Identifier: MIT
#include "common/frame.h"

#include <endian.h>
#include <string.h>

size_t frame_bytes(wire_reader_t bytes)
{
    return bytes.left < FRAME_HEADER_BYTES ? 0 : FRAME_HEADER_BYTES + (size_t)wire_get_u32(&bytes);
}

frame_status_t frame_cut(wire_reader_t *bytes, size_t most_body_bytes, frame_t *frame)
{
    size_t size = frame_bytes(*bytes);
    if (size > 0 && size - FRAME_HEADER_BYTES > most_body_bytes)
        return FRAME_TOO_LONG;
    if (size == 0 || size > bytes->left)
        return FRAME_PARTIAL;
    const uint8_t *start = wire_get_raw(bytes, size);
    *frame = (frame_t){start[FRAME_HEADER_BYTES - 1],
                       wire_reader(start + FRAME_HEADER_BYTES, size - FRAME_HEADER_BYTES)};
    return FRAME_WHOLE;
}

void frame_put_header(uint8_t header[FRAME_HEADER_BYTES], uint8_t type, size_t body_bytes)
{
    memcpy(header, &(uint32_t){htobe32(body_bytes)}, sizeof(uint32_t));
    header[FRAME_HEADER_BYTES - 1] = type;
}
