// SPDX-License-Identifier: MIT
#include "common/message.h"

#include <string.h>

static void put_field(wire_writer_t *writer, field_kind_t kind, const void *field)
{
    uint64_t bits;
    switch (kind) {
    case FIELD_BOOL:
    case FIELD_U8:
        wire_put_u8(writer, *(const uint8_t *)field);
        break;
    case FIELD_U32:
        wire_put_u32(writer, *(const uint32_t *)field);
        break;
    case FIELD_U64:
        memcpy(&bits, field, sizeof bits);
        wire_put_u64(writer, bits);
        break;
    case FIELD_STRING:
        wire_put_string(writer, *(const char *const *)field);
        break;
    case FIELD_BYTES:
        wire_put_bytes(writer, ((const bytes_t *)field)->data, ((const bytes_t *)field)->size);
        break;
    }
}

static void get_field(wire_reader_t *reader, field_kind_t kind, void *field)
{
    switch (kind) {
    case FIELD_BOOL:
        *(bool *)field = wire_get_u8(reader);
        break;
    case FIELD_U8:
        *(uint8_t *)field = wire_get_u8(reader);
        break;
    case FIELD_U32:
        *(uint32_t *)field = wire_get_u32(reader);
        break;
    case FIELD_U64:
        memcpy(field, &(uint64_t){wire_get_u64(reader)}, sizeof(uint64_t));
        break;
    case FIELD_STRING:
        *(const char **)field = wire_get_string(reader);
        break;
    case FIELD_BYTES:
        ((bytes_t *)field)->data = wire_get_bytes(reader, &((bytes_t *)field)->size);
        break;
    }
}

static bool is_tail(const message_type_t *type, size_t index)
{
    return index == type->field_count - 1 && type->fields[index].kind == FIELD_BYTES;
}

bytes_t message_put_head(wire_writer_t *writer, message_t message)
{
    const message_type_t *type = message.type;
    if (type->put)
        type->put(writer, message.fields);
    for (size_t i = 0; i < type->field_count; i++) {
        const void *field = (const char *)message.fields + type->fields[i].offset;
        if (is_tail(type, i))
            return *(const bytes_t *)field;
        put_field(writer, type->fields[i].kind, field);
    }
    return (bytes_t){0};
}

void message_put(wire_writer_t *writer, message_t message)
{
    size_t start = writer->size;
    wire_append(writer, FRAME_HEADER_BYTES);
    bytes_t tail = message_put_head(writer, message);
    wire_put_raw(writer, tail.data, tail.size);
    if (!writer->failed)
        frame_put_header(writer->data + start, message.type->code, writer->size - start - FRAME_HEADER_BYTES);
}

bool message_get(const frame_t *frame, const message_type_t *type, void *fields)
{
    wire_reader_t reader = frame->body;
    if (frame->type != type->code)
        return false;
    if (type->get)
        type->get(&reader, fields);
    for (size_t i = 0; i < type->field_count; i++) {
        void *field = (char *)fields + type->fields[i].offset;
        if (is_tail(type, i)) {
            *(bytes_t *)field = (bytes_t){reader.data, reader.left};
            return !reader.failed;
        }
        get_field(&reader, type->fields[i].kind, field);
    }
    return !reader.failed && reader.left == 0;
}

bool message_next_frame(wire_reader_t *list, frame_t *frame)
{
    if (!list->failed && frame_cut(list, SIZE_MAX, frame) == FRAME_WHOLE)
        return true;
    list->failed |= list->left > 0;
    return false;
}

bool message_next(wire_reader_t *list, const message_type_t *type, void *fields)
{
    frame_t frame;
    if (!message_next_frame(list, &frame))
        return false;
    list->failed = !message_get(&frame, type, fields);
    return !list->failed;
}
