// SPDX-License-Identifier: GPL-2.0-or-later
// What jobs have lately asked for, and which of them wait, summed up by kind in a fixed amount of memory.
#ifndef DWM_PLACE_DEMAND_H
#define DWM_PLACE_DEMAND_H

#include <stdbool.h>
#include <stdint.h>

enum {
    PLACE_MAX_KINDS = 24
};

typedef struct {
    uint32_t memory_mib; // 0 if it is not counted
    uint16_t cpus, gpus;
} place_resources_t;

typedef struct {
    place_resources_t each; // on each node
    uint32_t nodes;
    uint32_t limit_s; // 0 for none
    bool is_exclusive;
} place_shape_t;

// Jobs of about one size on each node.
typedef struct {
    uint32_t key;
    uint32_t waiting_nodes;
    double work;                          // CPUs times time limit, with older jobs counting less
    double cpus, gpus, memory_mib, nodes; // means, by work
    bool is_exclusive;
} place_kind_t;

// {0} has seen no job.
typedef struct {
    place_kind_t kinds[PLACE_MAX_KINDS];
    uint32_t count;
    uint64_t jobs;
} place_demand_t;

// A job is submitted. It counts as waiting until it leaves the queue, by a start or otherwise.
void place_demand_enter(place_demand_t *demand, const place_shape_t *shape);
void place_demand_leave(place_demand_t *demand, const place_shape_t *shape);

// Adds the demand of another queue for the same nodes.
void place_demand_add(place_demand_t *demand, const place_demand_t *other);

#endif
