// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/slots.h"

#include <math.h>
#include <stdlib.h>

static int fastest_first(const void *left, const void *right, void *argument)
{
    const slots_node_t *nodes = argument;
    const slot_place_t *a = left, *b = right;
    if (nodes[a->node].speed != nodes[b->node].speed)
        return nodes[a->node].speed > nodes[b->node].speed ? -1 : 1;
    if (a->task != b->task)
        return a->task < b->task ? -1 : 1;
    return a->node < b->node ? -1 : 1;
}

bool slots_rank(slots_t *slots, slots_node_t *nodes, uint32_t node_count)
{
    *slots = (slots_t){.nodes = nodes, .node_count = node_count};
    bool are_known = true;
    for (uint32_t i = 0; i < node_count; i++) {
        are_known &= isfinite(nodes[i].speed) && nodes[i].speed > 0;
        nodes[i].first = slots->count;
        slots->count += nodes[i].tasks;
    }
    slots->places = calloc(slots->count + 1, sizeof *slots->places);
    slots->numbers = calloc(slots->count + 1, sizeof *slots->numbers);
    if (!slots->places || !slots->numbers)
        return false;
    for (uint32_t i = 0; i < node_count; i++) {
        if (!are_known)
            nodes[i].speed = 1;
        for (uint32_t task = 0; task < nodes[i].tasks; task++)
            slots->places[nodes[i].first + task] = (slot_place_t){i, task};
    }
    qsort_r(slots->places, slots->count, sizeof *slots->places, fastest_first, nodes);
    for (uint32_t slot = 0; slot < slots->count; slot++)
        slots->numbers[nodes[slots->places[slot].node].first + slots->places[slot].task] = slot;
    return true;
}

bool slots_add(slots_t *slots, slots_node_t node)
{
    size_t count = (size_t)slots->count + node.tasks + 1;
    slots_node_t *nodes = reallocarray(slots->nodes, slots->node_count + 1, sizeof *nodes);
    if (nodes)
        slots->nodes = nodes;
    slot_place_t *places = reallocarray(slots->places, count, sizeof *places);
    if (places)
        slots->places = places;
    uint32_t *numbers = reallocarray(slots->numbers, count, sizeof *numbers);
    if (numbers)
        slots->numbers = numbers;
    if (!nodes || !places || !numbers)
        return false;
    node.first = slots->count;
    for (uint32_t task = 0; task < node.tasks; task++, slots->count++) {
        places[slots->count] = (slot_place_t){slots->node_count, task};
        numbers[slots->count] = slots->count;
    }
    nodes[slots->node_count++] = node;
    return true;
}

void slots_free(slots_t *slots)
{
    free(slots->nodes);
    free(slots->places);
    free(slots->numbers);
    *slots = (slots_t){0};
}
