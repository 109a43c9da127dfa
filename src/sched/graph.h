// SPDX-License-Identifier: GPL-2.0-or-later
// Commands and their dependencies. Pure. Ids count from 1, and a command comes only after earlier ones, so
// there is no cycle. All calls together take time in proportion to the commands and their dependencies, but
// for graph_measure.
#ifndef DWM_SCHED_GRAPH_H
#define DWM_SCHED_GRAPH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct graph graph_t;

typedef struct {
    // All that it comes after have succeeded.
    void (*on_ready)(void *owner, uint32_t id);
    // It has ended with `cause`, which has failed, and on which it depends directly or through others.
    void (*on_skip)(void *owner, uint32_t id, uint32_t cause);
} graph_user_t;

// NULL if memory runs out. The user's functions must not call the graph's.
graph_t *graph_create(const graph_user_t *user, void *owner);
void graph_destroy(graph_t *graph);

uint32_t graph_count(const graph_t *graph);
// Adds the next id, after these earlier ones. It may be ready or skipped at once. Returns false, and adds
// nothing, if memory runs out.
bool graph_add(graph_t *graph, const uint32_t *after, size_t count);
// For any command that has not ended, though only a ready one can succeed.
void graph_end(graph_t *graph, uint32_t id, bool has_succeeded);

// Searches this command and the nearest thousands of those that depend on it, and have not ended. Returns 0
// if none is wanted.
uint32_t graph_find_follower(const graph_t *graph, uint32_t id,
                             bool (*is_wanted)(const void *owner, uint32_t id), const void *owner);

// For each command that has not ended, from the latest to the first, tells the function the length of the
// longest chain behind it, and asks for its own.
void graph_measure(graph_t *graph, double (*length_of)(void *owner, uint32_t id, double behind));
// The steps that this would take.
size_t graph_measuring_cost(const graph_t *graph);

#endif
