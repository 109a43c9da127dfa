// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/graph.h"

#include "sched/room.h"

enum {
    MOST_SEARCHED = 2048
};

typedef struct {
    uint32_t first_edge; // to those that come after it, or 0
    uint32_t unmet;
    uint32_t cause; // of its failure, which may be itself; or 0
    float chain;    // with its own length
    bool has_ended;
} vertex_t;

typedef struct {
    uint32_t to, next;
} edge_t;

struct graph {
    const graph_user_t *user;
    void *owner;
    vertex_t *vertices; // from 1
    edge_t *edges;      // likewise
    uint32_t *live;     // in order; with some that have ended since the last measuring
    size_t vertex_room, edge_room, live_room;
    uint32_t count, last_edge, free_edge;
    size_t live_count, edges_in_use;
};

graph_t *graph_create(const graph_user_t *user, void *owner)
{
    graph_t *graph = calloc(1, sizeof *graph);
    if (graph)
        *graph = (graph_t){user, .owner = owner};
    return graph;
}

void graph_destroy(graph_t *graph)
{
    if (!graph)
        return;
    free(graph->vertices);
    free(graph->edges);
    free(graph->live);
    free(graph);
}

uint32_t graph_count(const graph_t *graph)
{
    return graph->count;
}

static void link_to(graph_t *graph, vertex_t *from, uint32_t to)
{
    uint32_t edge = graph->free_edge ? graph->free_edge : ++graph->last_edge;
    if (graph->free_edge)
        graph->free_edge = graph->edges[edge].next;
    graph->edges[edge] = (edge_t){to, from->first_edge};
    from->first_edge = edge;
    graph->edges_in_use++;
    graph->vertices[to].unmet++;
}

bool graph_add(graph_t *graph, const uint32_t *after, size_t count)
{
    size_t edges = graph->edges_in_use + count + 1;
    if (graph->count == UINT32_MAX - 1 || edges >= UINT32_MAX ||
        !ROOM_ENSURE(graph->vertices, graph->vertex_room, (size_t)graph->count + 2) ||
        !ROOM_ENSURE(graph->edges, graph->edge_room, edges) ||
        !ROOM_ENSURE(graph->live, graph->live_room, graph->live_count + 1))
        return false;
    uint32_t id = ++graph->count, cause = 0;
    for (size_t i = 0; i < count && !cause; i++)
        cause = graph->vertices[after[i]].cause;
    graph->vertices[id] = (vertex_t){.cause = cause, .has_ended = cause != 0};
    if (cause) {
        graph->user->on_skip(graph->owner, id, cause);
        return true;
    }
    graph->live[graph->live_count++] = id;
    for (size_t i = 0; i < count; i++)
        if (!graph->vertices[after[i]].has_ended)
            link_to(graph, &graph->vertices[after[i]], id);
    if (graph->vertices[id].unmet == 0)
        graph->user->on_ready(graph->owner, id);
    return true;
}

// Moves a vertex's edges to the front of a list. The latest was first, and is now last.
static uint32_t take_edges(graph_t *graph, vertex_t *vertex, uint32_t list)
{
    for (uint32_t edge; (edge = vertex->first_edge); list = edge) {
        vertex->first_edge = graph->edges[edge].next;
        graph->edges[edge].next = list;
    }
    return list;
}

// The list of edges to follow stands in for a stack, since a chain may be a million long.
void graph_end(graph_t *graph, uint32_t id, bool has_succeeded)
{
    graph->vertices[id].has_ended = true;
    graph->vertices[id].cause = has_succeeded ? 0 : id;
    for (uint32_t list = take_edges(graph, &graph->vertices[id], 0); list;) {
        edge_t edge = graph->edges[list];
        graph->edges[list].next = graph->free_edge;
        graph->free_edge = list;
        graph->edges_in_use--;
        list = edge.next;

        vertex_t *follower = &graph->vertices[edge.to];
        if (follower->has_ended)
            continue;
        if (!has_succeeded) {
            follower->has_ended = true;
            follower->cause = id;
            list = take_edges(graph, follower, list);
            graph->user->on_skip(graph->owner, edge.to, id);
        } else if (--follower->unmet == 0) {
            graph->user->on_ready(graph->owner, edge.to);
        }
    }
}

uint32_t graph_find_follower(const graph_t *graph, uint32_t id,
                             bool (*is_wanted)(const void *owner, uint32_t id), const void *owner)
{
    uint32_t found[MOST_SEARCHED];
    size_t count = 0;
    found[count++] = id;
    for (size_t i = 0; i < count; i++) {
        const vertex_t *vertex = &graph->vertices[found[i]];
        if (!vertex->has_ended && is_wanted(owner, found[i]))
            return found[i];
        for (uint32_t edge = vertex->first_edge; edge && count < MOST_SEARCHED;
             edge = graph->edges[edge].next)
            found[count++] = graph->edges[edge].to;
    }
    return 0;
}

void graph_measure(graph_t *graph, double (*length_of)(void *owner, uint32_t id, double behind))
{
    size_t kept = 0;
    for (size_t i = 0; i < graph->live_count; i++)
        if (!graph->vertices[graph->live[i]].has_ended)
            graph->live[kept++] = graph->live[i];
    graph->live_count = kept;
    while (kept-- > 0) {
        vertex_t *vertex = &graph->vertices[graph->live[kept]];
        float behind = 0;
        for (uint32_t edge = vertex->first_edge; edge; edge = graph->edges[edge].next) {
            const vertex_t *follower = &graph->vertices[graph->edges[edge].to];
            if (!follower->has_ended && follower->chain > behind)
                behind = follower->chain;
        }
        vertex->chain = behind + (float)length_of(graph->owner, graph->live[kept], behind);
    }
}

size_t graph_measuring_cost(const graph_t *graph)
{
    return graph->live_count + graph->edges_in_use;
}
