// SPDX-License-Identifier: GPL-2.0-or-later
// The standard input of `sdwm exec`, on its way to the command. A file, a pipe or a socket is only looked at,
// and loses no more than the command has read, so that the rest is still there for the script.
#ifndef DWM_SDWM_QUEUE_FEED_H
#define DWM_SDWM_QUEUE_FEED_H

#include "common/message.h"

typedef struct feed feed_t;

// Returns NULL if there is nothing to read, as from /dev/null.
feed_t *feed_from(int fd);
void feed_close(feed_t *input);

// Gives the next bytes for the command, which last until the next call; or, once, none for the end. Returns
// false if there is nothing to give until more has come or the command has read more. Never blocks. Dies if
// the input cannot be read.
bool feed_next(feed_t *input, bytes_t *data);
// The command has read so much in all.
void feed_note_read(feed_t *input, uint64_t bytes);

#endif
