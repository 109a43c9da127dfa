// SPDX-License-Identifier: GPL-2.0-or-later
// The executors' nodes as the planner sees them, and the commands that are stuck behind their owners.
#include <math.h>

#include "common/clock.h"
#include "overlay/need.h"
#include "sched/room.h"
#include "sched/rules.h"
#include "services/queue/state.h"

static const double OWNER_LOOK_S = 0.25;

struct nodes {
    double *needed_since_s; // by node; 0 while its owner does not need it
    size_t count, room;
    uint32_t needed;
    double evicted_s; // when a command first was, in this use of the executors; or 0
    double due_s;
};

nodes_t *nodes_create(void)
{
    return NEW(nodes_t, .count = 0);
}

static void copy_node(queue_t *queue, uint32_t id)
{
    nodes_t *nodes = queue->nodes;
    const executor_t *node = executors_node(queue->executors, id);
    bool is_open = node->state == EXECUTOR_OPEN;
    planner_set_node(queue->planner, id,
                     (planner_node_t){node->has.speed > 0 ? node->has.speed : 1, is_open ? node->has.cpus : 0,
                                      node->quota_cpus, node->is_needed});
    if (id == nodes->count) {
        need_room(ROOM_ENSURE(nodes->needed_since_s, nodes->room, nodes->count + 1));
        nodes->needed_since_s[nodes->count++] = 0;
    }
    if (node->is_needed == (nodes->needed_since_s[id] != 0))
        return;
    nodes->needed += node->is_needed ? 1 : -1;
    nodes->needed_since_s[id] = node->is_needed ? clock_now_s() : 0;
}

void nodes_note_change(void *owner, uint32_t id)
{
    queue_t *queue = owner;
    if (!queue->has_executors)
        return;
    while (queue->nodes->count < id)
        copy_node(queue, queue->nodes->count);
    copy_node(queue, id);
    queue_review_soon(queue);
}

bool nodes_take(queue_t *queue)
{
    if (queue->has_executors || !executors_take(queue->executors))
        return queue->has_executors;
    for (uint32_t id = 0; id < executors_count(queue->executors); id++)
        copy_node(queue, id);
    queue->nodes->evicted_s = 0;
    queue_review_soon(queue);
    return queue->has_executors = true;
}

typedef struct {
    planner_visit_f *visit;
    const void *visitor;
} tour_t;

static bool goes_on(const void *tour, uint32_t node)
{
    return ((const tour_t *)tour)->visit(((const tour_t *)tour)->visitor, node);
}

void nodes_visit_room(void *queue, needs_t needs, planner_visit_f *visit, const void *visitor)
{
    executors_find(((queue_t *)queue)->executors, needs, goes_on, &(tour_t){visit, visitor});
}

bool nodes_suit(void *owner, uint32_t id, uint32_t node_id)
{
    const queue_t *queue = owner;
    const command_t *command = queue_find(queue, id);
    const executor_t *node = executors_node(queue->executors, node_id);
    return node->state == EXECUTOR_OPEN && capacity_places(&node->has, command->needs) > 0 &&
           !caller_shuns(command->caller, node_id);
}

const char *nodes_refusal(queue_t *queue, needs_t needs, char text[WIRE_TEXT_BYTES])
{
    const char *misfit = executors_misfit(queue->executors, needs, text);
    return misfit ? misfit : executors_lateness(queue->executors, needs, text);
}

static const char *why_hopeless(queue_t *queue, const command_t *command, char text[WIRE_TEXT_BYTES])
{
    if (nodes_refusal(queue, command->needs, text))
        return text;
    if (!caller_trouble(command->caller))
        return NULL;
    for (uint32_t node = 0; node < queue->nodes->count; node++)
        if (nodes_suit(queue, command->id, node))
            return NULL;
    return caller_trouble(command->caller);
}

bool nodes_give_up(void *owner, uint32_t id)
{
    queue_t *queue = owner;
    command_t *command = queue_find(queue, id);
    char text[WIRE_TEXT_BYTES], reason[2 * WIRE_TEXT_BYTES];
    const char *why = why_hopeless(queue, command, text);
    if (!why)
        return false;
    snprintf(reason, sizeof reason, "not %s: %s", command->has_started ? "finished" : "started", why);
    endings_conclude(queue, command, QUEUE_BROKEN, NULL, reason, NULL);
    return true;
}

uint32_t nodes_places(const queue_t *queue, needs_t needs)
{
    uint64_t places = 0;
    for (uint32_t id = 0; id < executors_count(queue->executors); id++)
        if (executors_node(queue->executors, id)->state == EXECUTOR_OPEN)
            places += capacity_places(&executors_node(queue->executors, id)->has, needs);
    return places < UINT32_MAX ? places : UINT32_MAX;
}

typedef struct {
    const queue_t *queue;
    const command_t *command;
} refuge_t;

static bool is_no_refuge(const void *owner, uint32_t node)
{
    const refuge_t *refuge = owner;
    return executors_node(refuge->queue->executors, node)->is_needed ||
           caller_shuns(refuge->command->caller, node);
}

// An eviction also waits for as long as the earlier ones have lasted, or owners who come and go could keep a
// long command from ever being finished.
static bool is_stuck(const queue_t *queue, const attempt_t *attempt, double now_s)
{
    const nodes_t *nodes = queue->nodes;
    const command_t *command = attempt->command;
    double rest_s = nodes->needed_since_s[command->node];
    double patience_s = nodes->evicted_s ? fmax(rest_s, attempt->began_s) - nodes->evicted_s : 0;
    return rest_s && !attempt->is_evicted && !attempt->is_cancelled && attempt->pauses == 0 &&
           !command->unrepeatable && !command->is_open_ended &&
           rules_is_stuck(attempt->began_s, rest_s, patience_s, now_s) &&
           executors_find(queue->executors, command->needs, is_no_refuge, &(refuge_t){queue, command}) !=
               EXECUTORS_NO_NODE;
}

// One at a time, so that each finds the room that it was promised.
double nodes_tend(queue_t *queue)
{
    nodes_t *nodes = queue->nodes;
    double now_s = clock_now_s();
    if (nodes->needed == 0 || !attempts_first_running(queue))
        return INFINITY;
    if (now_s < nodes->due_s)
        return nodes->due_s;
    attempt_t *attempt = planner_ready_count(queue->planner) == 0 ? attempts_first_running(queue) : NULL;
    while (attempt && !is_stuck(queue, attempt, now_s))
        attempt = LIST_NEXT(attempt, entry);
    if (attempt)
        attempts_evict(queue, attempt);
    if (attempt && !nodes->evicted_s)
        nodes->evicted_s = now_s;
    return nodes->due_s = now_s + OWNER_LOOK_S;
}
