// SPDX-License-Identifier: GPL-2.0-or-later
// Which commands each worker has. A process that a command has left behind still names that command and its
// slot, where the next one may be running by now.
#include <string.h>

#include "overlay/need.h"
#include "sched/room.h"
#include "services/executors/state.h"

static held_t *held_of(const executors_t *executors, const grant_t *slot)
{
    roster_node_t *node = &executors->nodes[slot->booking->node];
    size_t before = node->held_room;
    need_room(ROOM_ENSURE(node->held, node->held_room, (size_t)slot->booking->worker + 1));
    memset(node->held + before, 0, (node->held_room - before) * sizeof *node->held);
    return &node->held[slot->booking->worker];
}

static size_t place_of(const held_t *held, uint64_t number)
{
    size_t at = 0;
    while (at < held->count && held->numbers[at] != number)
        at++;
    return at;
}

static void drop(held_t *held, size_t at)
{
    if (at < held->count)
        memmove(held->numbers + at, held->numbers + at + 1, (--held->count - at) * sizeof *held->numbers);
}

void held_note_orders(executors_t *executors, const grant_t *slot, bytes_t orders)
{
    held_t *held = held_of(executors, slot);
    wire_reader_t list = bytes_reader(orders);
    order_run_t order;
    for (frame_t frame; message_next_frame(&list, &frame);) {
        if (!message_get(&frame, &order_run_type, &order))
            continue;
        need_room(ROOM_ENSURE(held->numbers, held->room, held->count + 1));
        held->numbers[held->count++] = order.number;
    }
}

void held_note_replies(executors_t *executors, const grant_t *slot, bytes_t replies)
{
    held_t *held = held_of(executors, slot);
    wire_reader_t list = bytes_reader(replies);
    reply_back_t back;
    for (frame_t frame; message_next_frame(&list, &frame);) {
        if (frame.type == ending_type.code)
            drop(held, 0);
        else if (message_get(&frame, &reply_back_type, &back))
            drop(held, place_of(held, back.number));
    }
}

void held_clear(executors_t *executors, const grant_t *slot)
{
    held_of(executors, slot)->count = 0;
}

bool held_has(const executors_t *executors, const grant_t *slot, uint64_t number)
{
    const held_t *held = held_of(executors, slot);
    return place_of(held, number) < held->count;
}
