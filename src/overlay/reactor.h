// SPDX-License-Identifier: GPL-2.0-or-later
// The event loop. Together with socket.h and the clock, it is all that the brokers know of the outside, so a
// test can put a simulated network in its place.
#ifndef DWM_OVERLAY_REACTOR_H
#define DWM_OVERLAY_REACTOR_H

#include <stdbool.h>

typedef struct reactor reactor_t;
// A timer, or a descriptor that is looked after.
typedef struct watch watch_t;

typedef void watch_f(void *owner);

// With `has_few_files` it is cheap to change what is watched, it can watch any file, and it outlasts a fork.
reactor_t *reactor_create(bool has_few_files);
void reactor_destroy(reactor_t *reactor);
// Waits for something to happen, and handles it.
void reactor_step(reactor_t *reactor);

// None is active until it is started.
watch_t *watch_timer(reactor_t *reactor, watch_f *on_time, void *owner);
watch_t *watch_input(reactor_t *reactor, int fd, watch_f *on_readable, void *owner);
watch_t *watch_output(reactor_t *reactor, int fd, watch_f *on_writable, void *owner);
// Safe inside its own function, and with NULL.
void watch_free(watch_t *watch);

// Starts a timer, or moves it. It fires once, and with INFINITY never.
void watch_after(watch_t *timer, double delay_s);
// For a descriptor.
void watch_start(watch_t *watch);
void watch_stop(watch_t *watch);
bool watch_is_active(const watch_t *watch);

// Starts a timer unless it is running, or stops it.
static inline void watch_keep_ticking(watch_t *timer, double delay_s, bool is_wanted)
{
    if (is_wanted == watch_is_active(timer))
        return;
    if (is_wanted)
        watch_after(timer, delay_s);
    else
        watch_stop(timer);
}

#endif
