// SPDX-License-Identifier: GPL-2.0-or-later
// The memory for messages, libevent's included. Credit keeps most of them from piling up, but a packet's
// results can only wait for its end. So what exceeds the site's cap lies in a nameless file.
#ifndef DWM_OVERLAY_BUFFER_H
#define DWM_OVERLAY_BUFFER_H

#include <event2/buffer.h>

#include "common/message.h"

// Call it before libevent is used, or not at all.
void buffer_set_cap(size_t bytes);

// As realloc and free. The first ends the broker if neither memory nor the file has room.
void *buffer_resize(void *data, size_t size);
void buffer_free(void *data);

// An evbuffer as a queue of messages.
void buffer_push(struct evbuffer *queue, message_t message);
// Gives the first, or returns false if there is none. Its body lasts until the queue changes.
bool buffer_peek(struct evbuffer *queue, frame_t *frame);
void buffer_pop(struct evbuffer *queue);

#endif
