// SPDX-License-Identifier: GPL-2.0-or-later
// The end of what a command has written, as a string.
#ifndef DWM_SDWM_RUN_FARM_TAIL_H
#define DWM_SDWM_RUN_FARM_TAIL_H

#include <string.h>

#include "services/status/messages.h"

// Start from {0}.
typedef struct {
    size_t size;
    char text[STATUS_TAIL_BYTES + 1];
} tail_t;

// A NUL becomes '?'.
static inline void tail_add(tail_t *tail, bytes_t data)
{
    size_t added = data.size < STATUS_TAIL_BYTES ? data.size : STATUS_TAIL_BYTES;
    size_t kept = tail->size < STATUS_TAIL_BYTES - added ? tail->size : STATUS_TAIL_BYTES - added;
    memmove(tail->text, tail->text + tail->size - kept, kept);
    for (size_t i = 0; i < added; i++) {
        char byte = ((const char *)data.data)[data.size - added + i];
        tail->text[kept + i] = byte ? byte : '?';
    }
    tail->text[tail->size = kept + added] = '\0';
}

#endif
