// SPDX-License-Identifier: GPL-2.0-or-later
#include "events.h"

#include <math.h>

#include "common/clock.h"
#include "sdwm/client/common.h"

// The farm takes a time of 0 for "never".
static const double FIRST_S = 1000;

typedef struct {
    double at_s;
    uint64_t turn;
    event_f *handle;
    void *target;
    wire_writer_t message;
} event_t;

// All messages take equally long, so they need only a queue. Timers are in a binary heap.
static struct {
    double now_s, hop_s;
    uint64_t turns;
    wire_writer_t timers, messages; // arrays of event_t
    size_t first_message;
} events;

double clock_now_s(void)
{
    return events.now_s;
}

static event_t *each_of(const wire_writer_t *array)
{
    return (event_t *)array->data;
}

static size_t count_of(const wire_writer_t *array)
{
    return array->size / sizeof(event_t);
}

static bool is_before(const event_t *a, const event_t *b)
{
    return a->at_s != b->at_s ? a->at_s < b->at_s : a->turn < b->turn;
}

void events_begin(double hop_s)
{
    for (size_t i = events.first_message; i < count_of(&events.messages); i++)
        wire_writer_free(&each_of(&events.messages)[i].message);
    events.timers.size = events.messages.size = events.first_message = 0;
    events.now_s = FIRST_S;
    events.hop_s = hop_s;
}

void events_post(double at_s, event_f *handle, void *target)
{
    event_t event = {fmax(at_s, events.now_s), events.turns++, handle, .target = target};
    size_t at = count_of(&events.timers);
    sdwm_need(wire_append(&events.timers, sizeof event));
    event_t *heap = each_of(&events.timers);
    for (; at > 0 && is_before(&event, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = event;
}

void events_send(event_f *handle, void *target, message_t message)
{
    event_t *event = sdwm_need(wire_append(&events.messages, sizeof *event));
    *event = (event_t){events.now_s + events.hop_s, events.turns++, handle, .target = target};
    message_put(&event->message, message);
}

static void drop_first_timer(void)
{
    events.timers.size -= sizeof(event_t);
    event_t *heap = each_of(&events.timers);
    size_t count = count_of(&events.timers), at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &heap[count]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
}

static void drop_first_message(void)
{
    size_t left = count_of(&events.messages) - ++events.first_message;
    if (left > events.first_message)
        return;
    event_t *each = each_of(&events.messages);
    for (size_t i = 0; i < left; i++)
        each[i] = each[events.first_message + i];
    events.messages.size = left * sizeof(event_t);
    events.first_message = 0;
}

frame_t events_frame(const wire_writer_t *writer)
{
    wire_reader_t list = bytes_reader(bytes_of(writer));
    frame_t frame;
    if (!message_next_frame(&list, &frame))
        sdwm_die("there is no message");
    return frame;
}

bool events_step(double until_s)
{
    const event_t *timer = events.timers.size ? each_of(&events.timers) : NULL;
    const event_t *next = events.messages.size ? each_of(&events.messages) + events.first_message : NULL;
    if (!next || (timer && is_before(timer, next)))
        next = timer;
    if (!next || next->at_s > until_s) {
        events.now_s = until_s;
        return false;
    }
    event_t event = *next;
    events.now_s = event.at_s;
    if (next == timer) {
        drop_first_timer();
        event.handle(event.target, NULL);
        return true;
    }
    drop_first_message();
    frame_t frame = events_frame(&event.message);
    event.handle(event.target, &frame);
    wire_writer_free(&event.message);
    return true;
}
