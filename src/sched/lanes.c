// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/lanes.h"

#include <math.h>

#include "sched/room.h"

void lanes_free(lanes_t *lanes)
{
    for (size_t i = 0; i < lanes->count; i++)
        free(lanes->each[i].entries);
    free(lanes->each);
    *lanes = (lanes_t){0};
}

static uint32_t steps_of(uint32_t amount, double steps_per_doubling)
{
    return amount ? 1 + (uint32_t)ceil(steps_per_doubling * log2(amount)) : 0;
}

static uint32_t grade_of(needs_t needs)
{
    return steps_of(needs.cpus, 2) << 24 | steps_of(needs.gpu_parts, 1) << 16 |
           steps_of(needs.mem_mib, 1) << 8 | steps_of(needs.time_s, 0.25);
}

static bool precedes(lane_entry_t a, lane_entry_t b)
{
    return a.key > b.key || (a.key == b.key && a.id < b.id);
}

static void sink(lane_t *lane, size_t place, lane_entry_t entry)
{
    for (size_t child; (child = 2 * place + 1) < lane->count; place = child) {
        child += child + 1 < lane->count && precedes(lane->entries[child + 1], lane->entries[child]);
        if (!precedes(lane->entries[child], entry))
            break;
        lane->entries[place] = lane->entries[child];
    }
    lane->entries[place] = entry;
}

bool lanes_put(lanes_t *lanes, needs_t needs, lane_entry_t entry)
{
    uint32_t grade = grade_of(needs);
    size_t index = 0;
    while (index < lanes->count && lanes->each[index].grade != grade)
        index++;
    if (index == lanes->count) {
        if (!ROOM_ENSURE(lanes->each, lanes->room, index + 1))
            return false;
        lanes->each[lanes->count++] = (lane_t){.grade = grade};
    }
    lane_t *lane = &lanes->each[index];
    if (!ROOM_ENSURE(lane->entries, lane->room, lane->count + 1))
        return false;
    size_t place = lane->count++;
    for (; place > 0 && precedes(entry, lane->entries[(place - 1) / 2]); place = (place - 1) / 2)
        lane->entries[place] = lane->entries[(place - 1) / 2];
    lane->entries[place] = entry;
    return true;
}

void lanes_begin(lanes_t *lanes)
{
    for (size_t i = lanes->count; i-- > 0;) {
        lanes->each[i].is_passed = false;
        if (lanes->each[i].count > 0)
            continue;
        free(lanes->each[i].entries);
        lanes->each[i] = lanes->each[--lanes->count];
    }
}

lane_t *lanes_first(const lanes_t *lanes)
{
    lane_t *first = NULL;
    for (size_t i = 0; i < lanes->count; i++) {
        lane_t *lane = &lanes->each[i];
        if (lane->count > 0 && !lane->is_passed && (!first || precedes(lane->entries[0], first->entries[0])))
            first = lane;
    }
    return first;
}

lane_entry_t lane_pop(lane_t *lane)
{
    lane_entry_t first = lane->entries[0];
    if (--lane->count > 0)
        sink(lane, 0, lane->entries[lane->count]);
    return first;
}

void lanes_rekey(lanes_t *lanes, double (*key_of)(void *owner, uint32_t id), void *owner)
{
    for (size_t index = 0; index < lanes->count; index++) {
        lane_t *lane = &lanes->each[index];
        size_t kept = 0;
        for (size_t i = 0; i < lane->count; i++) {
            lane_entry_t entry = {key_of(owner, lane->entries[i].id), lane->entries[i].id};
            if (!isnan(entry.key))
                lane->entries[kept++] = entry;
        }
        lane->count = kept;
        for (size_t place = kept / 2; place-- > 0;)
            sink(lane, place, lane->entries[place]);
    }
}
