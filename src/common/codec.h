// SPDX-License-Identifier: MIT
// Big-endian encoding of message fields. Errors are sticky, so a caller checks once, after the last field.
#ifndef DWM_COMMON_CODEC_H
#define DWM_COMMON_CODEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A growing buffer. Start from {0}; `failed` means that memory ran out.
typedef struct {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
} wire_writer_t;

void wire_writer_free(wire_writer_t *writer);
bool wire_grow(wire_writer_t *writer, size_t size);

// Adds `size` bytes, at least one, for the caller to fill. Returns NULL once the writer has failed.
static inline uint8_t *wire_append(wire_writer_t *writer, size_t size)
{
    if (writer->failed || (size > writer->capacity - writer->size && !wire_grow(writer, size)))
        return NULL;
    writer->size += size;
    return writer->data + writer->size - size;
}

void wire_put_raw(wire_writer_t *writer, const void *data, size_t size);
void wire_put_u8(wire_writer_t *writer, uint8_t value);
void wire_put_u32(wire_writer_t *writer, uint32_t value);
void wire_put_u64(wire_writer_t *writer, uint64_t value);
void wire_put_double(wire_writer_t *writer, double value);
void wire_put_bytes(wire_writer_t *writer, const void *data, size_t size);
// NULL is sent as "".
void wire_put_string(wire_writer_t *writer, const char *text);

// A view of received bytes. After a short or malformed field `failed` is set, numbers read as 0, strings
// as "" and bytes as NULL. Returned pointers lie inside the received bytes.
typedef struct {
    const uint8_t *data;
    size_t left;
    bool failed;
} wire_reader_t;

wire_reader_t wire_reader(const void *data, size_t size);
const void *wire_get_raw(wire_reader_t *reader, size_t size);
uint8_t wire_get_u8(wire_reader_t *reader);
uint32_t wire_get_u32(wire_reader_t *reader);
uint64_t wire_get_u64(wire_reader_t *reader);
double wire_get_double(wire_reader_t *reader);
const void *wire_get_bytes(wire_reader_t *reader, size_t *size);
const char *wire_get_string(wire_reader_t *reader);

#endif
