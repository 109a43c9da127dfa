// SPDX-License-Identifier: GPL-2.0-or-later
// Every message that src declares. The first byte is its code. The rest is decoded as its body, and also
// gives the values for one that is encoded first, so that even the longest messages are reached at once.
#include <stdio.h>

#include "fuzz.h"

// gcc can tell a struct's members from its padding.
#if __has_builtin(__builtin_clear_padding)
#define KNOWS_PADDING true
#else
#define KNOWS_PADDING false
#define __builtin_clear_padding(pointer)
#endif

#define MESSAGE_NOTE(name)                                                                                   \
    __attribute__((constructor)) static void note_##name(void)                                               \
    {                                                                                                        \
        name##_t members;                                                                                    \
        memset(&members, 1, sizeof members);                                                                 \
        __builtin_clear_padding(&members);                                                                   \
        note(#name, &name##_type, (const uint8_t *)&members, sizeof members);                                \
    }

#include "common/message.h"

enum {
    MAX_DEPTH = 4 // of lists within lists
};

static struct {
    const char *name;
    const message_type_t *type;
    size_t struct_bytes;
} known[UINT8_MAX + 1];

static const message_room_t ZEROS;
static const size_t FIELD_SIZES[] = {
    [FIELD_BOOL] = sizeof(bool),    [FIELD_U8] = sizeof(uint8_t),    [FIELD_U32] = sizeof(uint32_t),
    [FIELD_U64] = sizeof(uint64_t), [FIELD_STRING] = sizeof(char *), [FIELD_BYTES] = sizeof(bytes_t)};

static void require(bool holds, const char *name, const char *fault, const char *other)
{
    if (!holds)
        fprintf(stderr, "the message %s %s%s\n", name, fault, other);
    fuzz_assert(holds);
}

// `members` has a 1 for each byte of the struct that is not known to be padding.
static void note(const char *name, const message_type_t *type, const uint8_t *members, size_t size)
{
    require(!known[type->code].name, name, "has the code of ", known[type->code].name);
    known[type->code].name = name;
    known[type->code].type = type;
    known[type->code].struct_bytes = size;
    uint8_t listed[sizeof(message_room_t)] = {0};
    for (size_t i = 0; i < type->field_count; i++) {
        require(!listed[type->fields[i].offset], name, "lists a field twice", "");
        memset(listed + type->fields[i].offset, 1, FIELD_SIZES[type->fields[i].kind]);
    }
    if (KNOWS_PADDING && type->field_count > 0)
        require(!memcmp(listed, members, size), name, "has a field that it does not list", "");
}

#include "tests/fuzz/messages.inc"

// Nothing here has room to spare, so that the sanitizers see a step past the end.
static void *copy_of(const void *data, size_t size)
{
    void *copy = malloc(size ?: 1);
    fuzz_assert(copy);
    return memcpy(copy, data, size);
}

static void *new_fields(const message_type_t *type)
{
    return copy_of(&ZEROS, known[type->code].struct_bytes);
}

// What a field stands for: its own bytes, or those that it points to.
static bytes_t value_of(const void *fields, field_t field)
{
    const void *at = (const char *)fields + field.offset;
    if (field.kind == FIELD_STRING)
        return (bytes_t){*(char *const *)at, strlen(*(char *const *)at) + 1};
    return field.kind == FIELD_BYTES ? *(const bytes_t *)at : (bytes_t){at, FIELD_SIZES[field.kind]};
}

static bool is_same(bytes_t a, bytes_t b)
{
    return a.size == b.size && (a.size == 0 || !memcmp(a.data, b.data, a.size));
}

static bool lies_in(bytes_t part, wire_reader_t whole)
{
    size_t offset = (uintptr_t)part.data - (uintptr_t)whole.data;
    return offset <= whole.left && part.size <= whole.left - offset;
}

static bool decodes(const message_type_t *type, uint8_t code, const void *body, size_t size)
{
    void *copy = copy_of(body, size), *fields = new_fields(type);
    bool is_valid = message_get(&(frame_t){code, wire_reader(copy, size)}, type, fields);
    free(fields);
    free(copy);
    return is_valid;
}

// Only bytes that come last can be longer or shorter.
static void check_exact(const message_type_t *type, wire_reader_t body)
{
    bool has_tail = type->field_count > 0 && type->fields[type->field_count - 1].kind == FIELD_BYTES;
    char *longer = fuzz_text(body.data, body.left);
    fuzz_assert(!decodes(type, type->code + 1, body.data, body.left));
    fuzz_assert(decodes(type, type->code, longer, body.left + 1) == has_tail);
    fuzz_assert(has_tail || body.left == 0 || !decodes(type, type->code, body.data, body.left - 1));
    free(longer);
}

// Returns the size of its body.
static size_t check_round_trip(const message_type_t *type, const void *fields)
{
    wire_writer_t first = {0}, second = {0};
    void *again = new_fields(type);
    message_put(&first, (message_t){type, fields});
    wire_reader_t list = bytes_reader(bytes_of(&first));
    fuzz_assert(message_next(&list, type, again) && list.left == 0);
    for (size_t i = 0; i < type->field_count; i++)
        fuzz_assert(is_same(value_of(fields, type->fields[i]), value_of(again, type->fields[i])));
    message_put(&second, (message_t){type, again});
    fuzz_assert(is_same(bytes_of(&first), bytes_of(&second)));
    size_t size = first.size - FRAME_HEADER_BYTES;
    check_exact(type, wire_reader(first.data + FRAME_HEADER_BYTES, size));
    wire_writer_free(&first);
    wire_writer_free(&second);
    free(again);
    return size;
}

static bool check_frame(frame_t frame, int depth);

// A reader for one type takes the sound frames of that type up to the first other. Either reader fails unless
// it gets to the end.
static void check_list(bytes_t bytes, int depth)
{
    wire_reader_t any = bytes_reader(bytes), alike = any;
    const message_type_t *type = NULL;
    message_room_t fields;
    for (frame_t frame; message_next_frame(&any, &frame);) {
        fuzz_assert(lies_in((bytes_t){frame.body.data, frame.body.left}, bytes_reader(bytes)));
        type = type ?: known[frame.type].type ?: &hello_type;
        bool is_next = check_frame(frame, depth) && frame.type == type->code && !alike.failed;
        fuzz_assert(message_next(&alike, type, &fields) == is_next && alike.failed == !is_next);
    }
    fuzz_assert(any.failed == (any.left > 0));
    fuzz_assert(!message_next(&alike, type ?: &hello_type, &fields) && (alike.failed || !any.failed));
}

// Any field of bytes may be a list, so each is read as one.
static bool check_frame(frame_t frame, int depth)
{
    const message_type_t *type = known[frame.type].type;
    if (!type)
        return false;
    void *body = copy_of(frame.body.data, frame.body.left), *fields = new_fields(type);
    frame.body.data = body;
    bool is_valid = message_get(&frame, type, fields);
    fuzz_assert(!is_valid || check_round_trip(type, fields) == frame.body.left);
    for (size_t i = 0; is_valid && i < type->field_count; i++) {
        field_kind_t kind = type->fields[i].kind;
        bytes_t value = value_of(fields, type->fields[i]);
        fuzz_assert(kind != FIELD_BOOL || *(const uint8_t *)value.data <= 1);
        fuzz_assert((kind != FIELD_STRING && kind != FIELD_BYTES) || lies_in(value, frame.body));
        if (kind == FIELD_BYTES && depth < MAX_DEPTH)
            check_list(value, depth + 1);
    }
    free(fields);
    free(body);
    return is_valid;
}

// Each field takes the next of the bytes, the last of which is a NUL.
static void check_made_from(const message_type_t *type, const char *bytes, size_t size)
{
    char *fields = new_fields(type);
    for (size_t i = 0; i < type->field_count; i++) {
        field_kind_t kind = type->fields[i].kind;
        void *field = fields + type->fields[i].offset;
        size_t taken = FIELD_SIZES[kind] < size ? FIELD_SIZES[kind] : size - 1;
        if (kind == FIELD_BOOL)
            *(bool *)field = *bytes & 1;
        else if (kind == FIELD_STRING)
            *(const char **)field = bytes;
        else if (kind == FIELD_BYTES)
            *(bytes_t *)field = (bytes_t){bytes, (uint8_t)*bytes % size};
        else
            memcpy(field, bytes, taken);
        bytes += taken;
        size -= taken;
    }
    check_round_trip(type, fields);
    free(fields);
}

// So a new message needs no seed: it is tried with values that all differ, and cut at every length.
static void check_each_once(void)
{
    char bytes[sizeof(message_room_t) + 1] = "";
    for (size_t i = 0; i + 1 < sizeof bytes; i++)
        bytes[i] = 1 + i % UINT8_MAX;
    for (int code = 0; code <= UINT8_MAX; code++) {
        if (!known[code].type)
            continue;
        wire_writer_t frame = {0};
        check_made_from(known[code].type, bytes, sizeof bytes);
        message_put(&frame, (message_t){known[code].type, &ZEROS});
        wire_reader_t body = wire_reader(frame.data + FRAME_HEADER_BYTES, frame.size - FRAME_HEADER_BYTES);
        fuzz_assert(check_frame((frame_t){code, body}, 0));
        while (body.left-- > 0)
            fuzz_assert(!check_frame((frame_t){code, body}, 0));
        wire_writer_free(&frame);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bool has_begun;
    if (!has_begun)
        check_each_once();
    has_begun = true;
    if (size == 0 || !known[*data].type)
        return 0;
    check_frame((frame_t){*data, wire_reader(data + 1, size - 1)}, 0);
    char *bytes = fuzz_text(data + 1, size - 1);
    check_made_from(known[*data].type, bytes, size);
    free(bytes);
    return 0;
}
