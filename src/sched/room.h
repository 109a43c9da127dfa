// SPDX-License-Identifier: GPL-2.0-or-later
// Arrays that grow by doubling.
#ifndef DWM_SCHED_ROOM_H
#define DWM_SCHED_ROOM_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

// `array` is the address of a pointer. Returns false, and changes nothing, if memory runs out.
static inline bool room_ensure(void *array, size_t *room, size_t count, size_t size)
{
    if (count <= *room)
        return true;
    void *items;
    memcpy(&items, array, sizeof items);
    size_t wanted = count > 2 * *room ? count : 2 * *room;
    if (!(items = reallocarray(items, wanted, size)))
        return false;
    memcpy(array, &items, sizeof items);
    *room = wanted;
    return true;
}

#define ROOM_ENSURE(array, room, count) room_ensure(&(array), &(room), count, sizeof *(array))

#endif
