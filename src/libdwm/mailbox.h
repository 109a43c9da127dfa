// SPDX-License-Identifier: MIT
// A third kind of work, for `sdwm` alone: each task exchanges mail with a dispatcher, which is no rank
// and so outlives any of them. A false result follows an error.
#ifndef DWM_LIBDWM_MAILBOX_H
#define DWM_LIBDWM_MAILBOX_H

#include "common/codec.h"

typedef struct {
    const char *name; // of an abstract socket
    bool beside_root; // else it is on rank 0's node
} mailbox_address_t;

// Collective; only rank 0's `dispatcher` counts. `take` gets each mail, from inside dwm_progress and
// mailbox_send.
bool mailbox_open(mailbox_address_t dispatcher, bool (*take)(wire_reader_t *mail));
// Waits while the dispatcher is far behind.
bool mailbox_send(const void *mail, size_t size);
// Whether the dispatcher has ended the work. dwm_fd becomes readable when it does.
bool mailbox_is_closing(void);
// The broker's sign of life: `count` grows every `period_s`. When `lost_periods` pass without that, the root
// gives the node up. Any thread may ask, until mailbox_close.
typedef struct {
    unsigned count, lost_periods;
    double period_s;
} mailbox_pulse_t;
mailbox_pulse_t mailbox_pulse(void);
// Collective.
bool mailbox_close(void);

#endif
