// SPDX-License-Identifier: MIT
// A message is a struct, and one line that lists its fields in the order in which they travel:
//
//     typedef struct {
//         int64_t lo, hi;
//     } lease_t;
//     MESSAGE(lease, 64, lo, hi);
//
// MSG(lease, .lo = 0, .hi = 9) is then one to send, and `&lease_type` says what to decode. A field is a bool,
// a uint8_t, an integer or enum of 32 or 64 bits, a double, a string or some bytes. Bytes that come last take
// the rest of the body, so they need no length and no copy. A list is bytes that hold a run of frames.
#ifndef DWM_COMMON_MESSAGE_H
#define DWM_COMMON_MESSAGE_H

#include "common/frame.h"

typedef struct {
    const void *data;
    size_t size;
} bytes_t;

typedef enum {
    FIELD_BOOL,
    FIELD_U8,
    FIELD_U32,
    FIELD_U64,
    FIELD_STRING,
    FIELD_BYTES,
} field_kind_t;

typedef struct {
    field_kind_t kind;
    size_t offset;
} field_t;

typedef struct {
    uint8_t code; // the type of its frames
    const field_t *fields;
    size_t field_count;
    // For a struct that has other kinds of fields.
    void (*put)(wire_writer_t *writer, const void *fields);
    void (*get)(wire_reader_t *reader, void *fields);
} message_type_t;

typedef struct {
    const message_type_t *type;
    const void *fields;
} message_t;

// Holds the struct of any message.
typedef struct {
    max_align_t room[320 / sizeof(max_align_t)];
} message_room_t;

// Appends the body, but for bytes that come last, which it returns.
bytes_t message_put_head(wire_writer_t *writer, message_t message);
// Appends a whole frame.
void message_put(wire_writer_t *writer, message_t message);
// Returns false unless the frame is exactly one message of this type. Strings and bytes lie inside the frame.
bool message_get(const frame_t *frame, const message_type_t *type, void *fields);
// Takes the next frame off a list. At anything but a whole frame it returns false, and a list that is not
// simply at its end is then marked as failed.
bool message_next_frame(wire_reader_t *list, frame_t *frame);
// Likewise, where all are of one type.
bool message_next(wire_reader_t *list, const message_type_t *type, void *fields);

static inline bytes_t bytes_of(const wire_writer_t *writer)
{
    return (bytes_t){writer->data, writer->size};
}

static inline wire_reader_t bytes_reader(bytes_t bytes)
{
    return wire_reader(bytes.data, bytes.size);
}

#define MSG(name, ...) ((message_t){&name##_type, &(const name##_t){__VA_ARGS__}})

#define MESSAGE(name, code, ...)                                                                             \
    static const field_t name##_fields[] = {MESSAGE_REPEAT(MESSAGE_FIELDS(name##_t, __VA_ARGS__))};          \
    MESSAGE_TYPE(name, code, name##_fields, sizeof name##_fields / sizeof(field_t), NULL, NULL)

#define MESSAGE_WITHOUT_FIELDS(name, code)                                                                   \
    typedef struct {                                                                                         \
        char nothing;                                                                                        \
    } name##_t;                                                                                              \
    MESSAGE_TYPE(name, code, NULL, 0, NULL, NULL)

#define MESSAGE_WITH_CODEC(name, code, put, get) MESSAGE_TYPE(name, code, NULL, 0, put, get)

// A test defines this to learn of every message.
#ifndef MESSAGE_NOTE
#define MESSAGE_NOTE(name)
#endif

#define MESSAGE_TYPE(name, ...)                                                                              \
    static const message_type_t name##_type __attribute__((unused)) = {__VA_ARGS__};                         \
    MESSAGE_NOTE(name)                                                                                       \
    _Static_assert(sizeof(name##_t) <= sizeof(message_room_t), "it can be decoded")

// clang-format off
#define MESSAGE_KIND(value) _Generic((value),                                                                \
    bool: FIELD_BOOL, uint8_t: FIELD_U8, uint32_t: FIELD_U32, int32_t: FIELD_U32,                            \
    uint64_t: FIELD_U64, int64_t: FIELD_U64, double: FIELD_U64, const char *: FIELD_STRING, bytes_t: FIELD_BYTES)
#define MESSAGE_FIELDS(type, first, ...) {MESSAGE_KIND(((type *)0)->first), offsetof(type, first)},          \
    __VA_OPT__(MESSAGE_MORE MESSAGE_CALL (type, __VA_ARGS__))
// clang-format on

// The preprocessor has no loop, but each pass over the text takes one more field.
#define MESSAGE_CALL ()
#define MESSAGE_MORE() MESSAGE_FIELDS
#define MESSAGE_REPEAT(...) MESSAGE_9(MESSAGE_9(MESSAGE_9(MESSAGE_9(__VA_ARGS__))))
#define MESSAGE_9(...) MESSAGE_3(MESSAGE_3(MESSAGE_3(__VA_ARGS__)))
#define MESSAGE_3(...) MESSAGE_1(MESSAGE_1(MESSAGE_1(__VA_ARGS__)))
#define MESSAGE_1(...) __VA_ARGS__

#endif
