// SPDX-License-Identifier: GPL-2.0-or-later
// What a worker has yet to say of its commands.
#ifndef DWM_SDWM_RUN_WORKER_REPLIES_H
#define DWM_SDWM_RUN_WORKER_REPLIES_H

#include "overlay/link.h"
#include "wire/orders.h"

// Start from {0}.
typedef struct {
    wire_writer_t frames;
    uint32_t finished;
} replies_t;

void replies_add(replies_t *replies, message_t reply);
void replies_flush(replies_t *replies, link_t *link, uint32_t run);

#endif
