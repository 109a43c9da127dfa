// SPDX-License-Identifier: MIT
// The task's socket to its node's broker, and the slot that they share. A false result follows an error.
#ifndef DWM_LIBDWM_CHANNEL_H
#define DWM_LIBDWM_CHANNEL_H

#include "wire/message.h"
#include "wire/slot.h"

extern slot_t channel_slot;

bool channel_open(const char *name);
void channel_close(void);
// Tells the broker why the program cannot go on, if that needs no wait, and closes.
void channel_abandon(const char *reason);
// -1 while closed.
int channel_fd(void);

// Names what takes each WIRE_RESULT. The functions below call it whenever one arrives.
void channel_on_result(bool (*take)(wire_reader_t *body));

// The same for the messages of a broadcast; NULL outside one.
void channel_on_cast(bool (*take)(wire_type_t type, wire_reader_t *body));

// The body is the two parts, end to end.
bool channel_send_parts(wire_type_t type, const void *head, size_t head_size, const void *tail,
                        size_t tail_size);
// Frees `body`.
bool channel_send(wire_type_t type, wire_writer_t *body);

// Waits for a frame, whose body lasts until the next call. One of another type is an error.
bool channel_expect(wire_type_t type, wire_reader_t *body);
bool channel_has_news_within(uint32_t timeout_s);
// Takes what has arrived, which can only be results, a broadcast or a failure.
bool channel_drain(void);
bool channel_check(bool valid);

// Locks the slot. The broker holds the lock briefly, so this seldom waits.
bool channel_lock(void);

#endif
