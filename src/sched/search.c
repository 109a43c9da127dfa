// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the node that has room for a request, could have, or is best drained for it.
#include <math.h>
#include <stdio.h>

#include "sched/entries.h"

static bool is_avoided(const capacity_request_t *request, uint32_t node)
{
    return request->avoids && request->avoids(request->owner, node);
}

static bool lasts(double end_s, needs_t needs, double now_s)
{
    return needs.time_s == 0 || now_s + needs.time_s <= end_s;
}

// Others may have what the reserver does not need. So what is free for it never shrinks.
static bool leaves_reserved_room(const entry_t *entry, needs_t needs)
{
    const stock_t *stock = &entry->stock;
    needs_t reserved = entry->reserver->needs;
    if (needs.cpus == 0)
        needs = stock_task_needs(stock, stock_free_task(stock));
    return reserved.cpus > 0 && needs.cpus + reserved.cpus <= stock->free_cpus &&
           (needs.mem_mib == 0 || (uint64_t)needs.mem_mib + reserved.mem_mib <= stock->free_mib) &&
           (needs.gpu_parts == 0 || reserved.gpu_parts == 0);
}

static bool is_usable(const entry_t *entry, const capacity_request_t *request, double now_s)
{
    return entry->is_open && lasts(entry->stock.has.end_s, request->needs, now_s) &&
           stock_has_room(&entry->stock, request->needs) &&
           (!entry->reserver || entry->reserver == request || leaves_reserved_room(entry, request->needs)) &&
           !is_avoided(request, entry->id);
}

bool capacity_has_room(const capacity_t *capacity, const capacity_request_t *request, uint32_t node,
                       double now_s)
{
    return is_usable(capacity->nodes[node], request, now_s) &&
           !(request->is_full && request->is_full(request->owner, node));
}

bool capacity_has_room_without(capacity_t *capacity, const capacity_request_t *request,
                               const booking_t *booking, double now_s)
{
    stock_t *stock = &capacity->nodes[booking->node]->stock;
    booking_t *lifted = stock->workers[booking->worker];
    stock_lift(stock, lifted);
    bool has_room = capacity_has_room(capacity, request, booking->node, now_s);
    stock_put_back(stock, lifted);
    return has_room;
}

typedef struct {
    const capacity_t *capacity;
    const capacity_request_t *request;
    bool is_for_now; // or else it looks for the latest end, and passes over what is booked
    double now_s;
    double best;
    uint32_t node;
} search_t;

// No node below the branch does better.
static double bound_of(const search_t *search, size_t at)
{
    const branch_t *branch = &search->capacity->tree[at];
    needs_t needs = search->request->needs;
    if (!search->is_for_now)
        return needs_cover(branch->size, needs) ? branch->end_s : -INFINITY;
    if (!needs_cover(branch->room, needs) || !lasts(branch->end_s, needs, search->now_s))
        return -INFINITY;
    return needs.cpus ? 0 : branch->task_key;
}

static bool suits(const search_t *search, const entry_t *entry)
{
    if (search->is_for_now)
        return capacity_has_room(search->capacity, search->request, entry->id, search->now_s);
    return (search->request->needs.cpus || entry->stock.tasks_alive) &&
           !is_avoided(search->request, entry->id);
}

static void descend(search_t *search, size_t at) // NOLINT(misc-no-recursion): as deep as the tree
{
    const capacity_t *capacity = search->capacity;
    double bound = bound_of(search, at);
    if (bound <= search->best)
        return;
    if (at < capacity->width) {
        size_t first = 2 * at + (bound_of(search, 2 * at + 1) > bound_of(search, 2 * at));
        descend(search, first);
        descend(search, first ^ 1);
    } else if (suits(search, capacity->leaves[at - capacity->width])) {
        search->best = bound;
        search->node = capacity->leaves[at - capacity->width]->id;
    }
}

static search_t look(capacity_t *capacity, const capacity_request_t *request, bool is_for_now, double now_s)
{
    search_t search = {capacity, request, is_for_now, now_s, -INFINITY, CAPACITY_NO_NODE};
    if (capacity->count == 0)
        return search;
    if (!capacity->is_sorted)
        capacity_sort(capacity);
    descend(&search, 1);
    return search;
}

uint32_t capacity_find(capacity_t *capacity, const capacity_request_t *request, double now_s)
{
    return look(capacity, request, true, now_s).node;
}

double capacity_latest_end_s(capacity_t *capacity, const capacity_request_t *request)
{
    return look(capacity, request, false, 0).best;
}

const char *capacity_misfit(capacity_t *capacity, needs_t needs, char *text, size_t size)
{
    if (capacity_latest_end_s(capacity, &(capacity_request_t){.needs = needs}) > -INFINITY)
        return NULL;
    needs_t most = capacity->count ? capacity->tree[1].size : (needs_t){0};
    char asked[NEEDS_TEXT_BYTES], limit[NEEDS_TEXT_BYTES] = "no single node has all of that";
    if (most.cpus == 0 || needs.cpus == 0)
        snprintf(limit, sizeof limit, "no node is left for it");
    else if (needs.cpus > most.cpus)
        snprintf(limit, sizeof limit, "there are at most %u on one node", most.cpus);
    else if (needs.mem_mib > most.mem_mib)
        snprintf(limit, sizeof limit, "there are at most %u MiB on one node", most.mem_mib);
    else if (most.gpu_parts == 0 && needs.gpu_parts)
        snprintf(limit, sizeof limit, "there is no GPU");
    else if (needs.gpu_parts > most.gpu_parts)
        snprintf(limit, sizeof limit, "one command can have at most %u of the GPUs",
                 most.gpu_parts / NEEDS_WHOLE_GPU);
    if (most.cpus > 0 && needs.cpus > most.cpus)
        needs = (needs_t){.cpus = needs.cpus};
    snprintf(text, size, "it needs %s, and %s", needs_describe(needs, asked), limit);
    return text;
}

bool capacity_can_drain(const capacity_t *capacity, needs_t needs)
{
    for (uint32_t id = 0; id < capacity->count; id++)
        if (capacity->nodes[id]->is_open && stock_can_drain(&capacity->nodes[id]->stock, needs))
            return true;
    return false;
}

static double part_missing(uint32_t needed, uint32_t free)
{
    return needed > free ? 1 - (double)free / needed : 0;
}

// A node that nobody has reserved is best, and then one that lacks little.
static double cost_of_draining(const entry_t *entry, needs_t needs)
{
    needs_t room = stock_room(&entry->stock);
    double missing =
        fmax(part_missing(needs.cpus ? needs.cpus : entry->stock.has.task_cpus, room.cpus),
             fmax(part_missing(needs.mem_mib, room.mem_mib), part_missing(needs.gpu_parts, room.gpu_parts)));
    return missing + (entry->reserver ? 2 : 0);
}

// Only its first node is taken from another, or two could pass one back and forth.
uint32_t capacity_reserve(capacity_t *capacity, capacity_request_t *request, double since_s, double now_s)
{
    entry_t *best = NULL;
    double least = INFINITY;
    if (capacity->count > 0 && !capacity->is_sorted)
        capacity_sort(capacity);
    for (uint32_t leaf = 0; leaf < capacity->count; leaf++) {
        entry_t *entry = capacity->leaves[leaf];
        bool is_to_be_had =
            !entry->reserver || (request->reserved == 0 && entry->reserver->since_s > since_s);
        if (!entry->is_open || !is_to_be_had || !lasts(entry->stock.has.end_s, request->needs, now_s))
            continue;
        double cost = cost_of_draining(entry, request->needs);
        if (cost < least && stock_can_drain(&entry->stock, request->needs) &&
            !is_avoided(request, entry->id)) {
            best = entry;
            least = cost;
        }
    }
    if (!best)
        return CAPACITY_NO_NODE;
    capacity_unreserve(best);
    best->reserver = request;
    best->next_reserved = request->first_reserved;
    request->first_reserved = best;
    request->reserved++;
    request->since_s = since_s;
    return best->id;
}
