// SPDX-License-Identifier: GPL-2.0-or-later
// A command's standard input, on its way from the orders to a pipe.
#ifndef DWM_SDWM_RUN_WORKER_FEED_H
#define DWM_SDWM_RUN_WORKER_FEED_H

#include "sdwm/run/worker/replies.h"

typedef struct feed feed_t;

feed_t *feed_create(void);
// Takes NULL.
void feed_destroy(feed_t *feed);

// No data is the end. Returns false after that, and for more than the sender was allowed.
bool feed_add(feed_t *feed, bytes_t data);
// Begins to write, and returns the descriptor for the command.
int feed_open(feed_t *feed, reactor_t *reactor);
// Adds a `reply_input` if the input has gone on by much or, with `is_due`, at all. Returns whether it has.
bool feed_tell(feed_t *feed, replies_t *replies, bool is_due);

#endif
