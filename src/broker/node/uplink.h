// SPDX-License-Identifier: GPL-2.0-or-later
// A node's place in the tree of brokers: its ordered, reliable stream to and from the root, and the relaying
// of its children's. When its parent fails, it drops its children, and each asks the root for a new place.
#ifndef DWM_BROKER_UPLINK_H
#define DWM_BROKER_UPLINK_H

#include "broker/link.h"

typedef struct uplink uplink_t;

typedef struct {
    // Once, after the first call to the root, whatever came of it.
    void (*on_ready)(void *owner);
    // Returns false for a message that is out of place, which ends the stream.
    bool (*on_message)(void *owner, wire_type_t type, wire_reader_t *body);
    // The stream is broken for good.
    void (*on_loss)(void *owner, const char *reason);
    // While it watches.
    void (*on_tick)(void *owner);
} uplink_handler_t;

// Takes over `introduction`, which is for the root's on_join.
uplink_t *uplink_open(struct event_base *base, const options_t *options, wire_writer_t introduction,
                      const uplink_handler_t *handler, void *owner);
// Never calls the handler. After WIRE_BYE nothing is sent or received, and the event loop ends as soon as the
// root has all, or cannot get it.
void uplink_send(uplink_t *uplink, wire_type_t type, const void *body, size_t size);
// Whether to look for a silent parent or child, which costs a timer.
void uplink_watch(uplink_t *uplink, bool watching);
double uplink_tick_s(const uplink_t *uplink);
// This host's address for other nodes. Valid from on_ready.
const char *uplink_host(const uplink_t *uplink);

#endif
