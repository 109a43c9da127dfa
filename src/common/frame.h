// SPDX-License-Identifier: MIT
// A frame is a u32 body size, a u8 type and the body. Every stream of DWM's brokers is a run of them.
#ifndef DWM_COMMON_FRAME_H
#define DWM_COMMON_FRAME_H

#include "common/codec.h"

enum {
    FRAME_HEADER_BYTES = 5
};

typedef struct {
    uint8_t type;
    wire_reader_t body;
} frame_t;

typedef enum {
    FRAME_WHOLE,
    FRAME_PARTIAL,
    FRAME_TOO_LONG,
} frame_status_t;

// Takes the first frame off `bytes`, if it is whole. Its body lies inside them.
frame_status_t frame_cut(wire_reader_t *bytes, size_t most_body_bytes, frame_t *frame);
// The size of the first frame with its header, or 0 if even the header is partial.
size_t frame_bytes(wire_reader_t bytes);
void frame_put_header(uint8_t header[FRAME_HEADER_BYTES], uint8_t type, size_t body_bytes);

#endif
