// SPDX-License-Identifier: GPL-2.0-or-later
// A stream socket that carries frames and never blocks.
#ifndef DWM_BROKER_LINK_H
#define DWM_BROKER_LINK_H

#include <event2/event.h>

#include "broker/parcel.h"
#include "common/codec.h"
#include "wire/message.h"

typedef struct link link_t;

typedef struct {
    size_t max_body_bytes;
    // Returns false for a message that is out of place. That closes the link, as does reading past `body`.
    bool (*on_message)(void *owner, link_t *link, wire_type_t type, wire_reader_t *body);
    // The link is freed after this.
    void (*on_close)(void *owner, link_t *link, const char *why);
    // Optional: everything queued has been sent.
    void (*on_drained)(void *owner);
} link_handler_t;

// Takes over `fd`, which is non-blocking and may still be connecting.
link_t *link_open(struct event_base *base, int fd, const link_handler_t *handler, void *owner);
// Takes effect from the next frame.
void link_hand_over(link_t *link, const link_handler_t *handler, void *owner);
// Drops what is queued, and calls nothing. Safe inside on_message, and with NULL.
void link_close(link_t *link);

// Both do nothing for a NULL link; a failure arrives later, as on_close. link_send frees `body`.
void link_send(link_t *link, wire_type_t type, wire_writer_t *body);
void link_send_raw(link_t *link, wire_type_t type, const void *body, size_t size);
// The body is `head` and then the parcel's, which is held, not copied, while it waits.
void link_send_parcel(link_t *link, wire_type_t type, const wire_writer_t *head, parcel_t *parcel);
void link_send_text(link_t *link, wire_type_t type, const char *text);
void link_send_fail(link_t *link, bool user_knows, const char *reason);

size_t link_backlog_bytes(const link_t *link);
void link_pause(link_t *link, bool paused);
// An address at which other hosts can reach this one.
void link_name_host(const link_t *link, char *host, size_t size);

// Gives the peer a sign of life, and asks for one.
void link_ping(link_t *link);
// Returns whether the frame was a ping or its answer, and so is dealt with.
bool link_take_ping(link_t *link, wire_type_t type);
// Whether any byte has come since the last call, or may be waiting because the link is paused.
bool link_take_news(link_t *link);
// Whether the peer's host leaves TCP unanswered. It does answer for a process that is stopped.
bool link_is_cut(const link_t *link);

#endif
