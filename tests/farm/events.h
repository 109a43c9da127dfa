// SPDX-License-Identifier: GPL-2.0-or-later
// Simulated time, which is also what clock_now_s gives. Events of one moment come in the order of posting.
#ifndef DWM_TESTS_FARM_EVENTS_H
#define DWM_TESTS_FARM_EVENTS_H

#include "common/message.h"

// `frame` is NULL unless a message was sent.
typedef void event_f(void *target, const frame_t *frame);

// Drops those that are left.
void events_begin(double hop_s);
void events_post(double at_s, event_f *handle, void *target);
// The message arrives one hop from now.
void events_send(event_f *handle, void *target, message_t message);
// Handles the next, or else moves the clock to `until_s` and returns false.
bool events_step(double until_s);

// The first frame of the writer.
frame_t events_frame(const wire_writer_t *writer);

#endif
