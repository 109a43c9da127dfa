// SPDX-License-Identifier: MIT
// The task's messages to and from its node's broker, and the deque that they share. A false result follows an
// error.
#ifndef DWM_LIBDWM_CHANNEL_H
#define DWM_LIBDWM_CHANNEL_H

#include "services/collective/messages.h"
#include "wire/deque.h"

extern deque_t channel_deque;

bool channel_open(const char *name);
// Also frees the memory, which an error leaves, since the callers' callers may yet look at it.
void channel_close(void);

// Attaches as this task, and maps the deque. The welcome lasts until the next frame.
bool channel_attach(task_attach_t task, program_welcome_t *welcome);

// Names what takes each result. The functions below call it whenever one arrives.
void channel_on_result(bool (*take)(const work_result_t *result));
// The same for the messages of a broadcast; NULL outside one.
void channel_on_cast(bool (*take)(const frame_t *frame));

bool channel_send(message_t message);
// Waits for a message, whose fields last until the next call. One of another type is an error.
bool channel_expect(const message_type_t *type, void *fields);
bool channel_has_news_within(uint32_t timeout_s);
// Takes what has arrived, which can only be results, a broadcast or a failure.
bool channel_drain(void);
bool channel_check(bool valid);

// Locks the deque. The broker holds the lock briefly, so this seldom waits.
bool channel_lock(void);

#endif
