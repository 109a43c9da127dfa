// SPDX-License-Identifier: GPL-2.0-or-later
// Works out, from the hints alone, whether a job with a range of nodes would be faster on fewer of them.
#ifndef DWM_PLACE_RANGE_H
#define DWM_PLACE_RANGE_H

#include "place/shortlist.h"

// A number of nodes that the job could have with none slower than some class.
typedef struct {
    uint32_t nodes;
    uint8_t class;
    uint64_t last_tier; // a later one would mean passing over a slower node that the admin wants used first
    double pace;
} place_size_t;

// Whether the job has a range, and flags by whose measure fewer nodes can be better.
bool place_has_range(const place_t *place);
// The most nodes that the job may have, up to so many; 0 if that is too few.
uint32_t place_size_up_to(const place_job_t *job, uint32_t nodes);

// How fast a lock-step program runs on the chosen nodes: its tasks times the slowest usable speed. It is 0 if
// the tasks would crowd a loaded node to under the floor.
double place_pace_of_chosen(const place_t *place);

// Lists the sizes below the goal's that should beat this pace on the nodes of the pool, the fastest first.
// Returns how many they are. Unless the start is for now, the nodes count as empty.
size_t place_list_sizes(const place_t *place, const place_goal_t *most, bool is_now, double to_beat,
                        place_size_t sizes[PLACE_CLASSES]);

static inline bool place_size_admits(const place_size_t *size, const place_node_t *node)
{
    return node->required || (node->in_pool && node->class <= size->class && node->tier <= size->last_tier);
}

#endif
