// SPDX-License-Identifier: MIT
#include "common/codec.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

void wire_writer_free(wire_writer_t *writer)
{
    free(writer->data);
    *writer = (wire_writer_t){0};
}

bool wire_grow(wire_writer_t *writer, size_t size)
{
    size_t capacity = 2 * writer->capacity + size + 128;
    uint8_t *grown = realloc(writer->data, capacity);
    if (!grown) {
        writer->failed = true;
        return false;
    }
    writer->data = grown;
    writer->capacity = capacity;
    return true;
}

void wire_put_raw(wire_writer_t *writer, const void *data, size_t size)
{
    void *to = size > 0 ? wire_append(writer, size) : NULL;
    if (to)
        memcpy(to, data, size);
}

void wire_put_u8(wire_writer_t *writer, uint8_t value)
{
    wire_put_raw(writer, &value, sizeof value);
}

void wire_put_u32(wire_writer_t *writer, uint32_t value)
{
    value = htobe32(value);
    wire_put_raw(writer, &value, sizeof value);
}

void wire_put_u64(wire_writer_t *writer, uint64_t value)
{
    value = htobe64(value);
    wire_put_raw(writer, &value, sizeof value);
}

void wire_put_double(wire_writer_t *writer, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    wire_put_u64(writer, bits);
}

void wire_put_bytes(wire_writer_t *writer, const void *data, size_t size)
{
    writer->failed |= size > UINT32_MAX;
    wire_put_u32(writer, size);
    wire_put_raw(writer, data, size);
}

void wire_put_string(wire_writer_t *writer, const char *text)
{
    text = text ? text : "";
    wire_put_bytes(writer, text, strlen(text) + 1);
}

wire_reader_t wire_reader(const void *data, size_t size)
{
    return (wire_reader_t){.data = data, .left = size, .failed = !data};
}

const void *wire_get_raw(wire_reader_t *reader, size_t size)
{
    reader->failed |= size > reader->left;
    if (reader->failed)
        return NULL;
    const void *start = reader->data;
    reader->data += size;
    reader->left -= size;
    return start;
}

static void get_copy(wire_reader_t *reader, void *value, size_t size)
{
    const void *start = wire_get_raw(reader, size);
    if (start)
        memcpy(value, start, size);
}

uint8_t wire_get_u8(wire_reader_t *reader)
{
    uint8_t value = 0;
    get_copy(reader, &value, sizeof value);
    return value;
}

uint32_t wire_get_u32(wire_reader_t *reader)
{
    uint32_t value = 0;
    get_copy(reader, &value, sizeof value);
    return be32toh(value);
}

uint64_t wire_get_u64(wire_reader_t *reader)
{
    uint64_t value = 0;
    get_copy(reader, &value, sizeof value);
    return be64toh(value);
}

double wire_get_double(wire_reader_t *reader)
{
    uint64_t bits = wire_get_u64(reader);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

const void *wire_get_bytes(wire_reader_t *reader, size_t *size)
{
    *size = wire_get_u32(reader);
    const void *start = wire_get_raw(reader, *size);
    if (!start)
        *size = 0;
    return start;
}

const char *wire_get_string(wire_reader_t *reader)
{
    size_t size;
    const char *text = wire_get_bytes(reader, &size);
    if (text && strnlen(text, size) + 1 == size)
        return text;
    reader->failed = true;
    return "";
}
