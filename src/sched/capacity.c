// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/capacity.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "sched/entries.h"

static const branch_t EMPTY = {.end_s = -INFINITY, .task_key = -INFINITY};

capacity_t *capacity_create(void)
{
    return calloc(1, sizeof(capacity_t));
}

void capacity_destroy(capacity_t *capacity)
{
    if (!capacity)
        return;
    for (uint32_t id = 0; id < capacity->count; id++) {
        stock_free(&capacity->nodes[id]->stock);
        free(capacity->nodes[id]);
    }
    free(capacity->nodes);
    free(capacity->leaves);
    free(capacity->tree);
    free(capacity);
}

static bool widen(capacity_t *capacity)
{
    uint32_t width = MAX(2 * capacity->width, 1);
    entry_t **nodes = reallocarray(capacity->nodes, width, sizeof(entry_t *));
    if (nodes)
        capacity->nodes = nodes;
    entry_t **leaves = reallocarray(capacity->leaves, width, sizeof(entry_t *));
    if (leaves)
        capacity->leaves = leaves;
    branch_t *tree = reallocarray(capacity->tree, 2 * (size_t)width, sizeof *tree);
    if (tree)
        capacity->tree = tree;
    if (nodes && leaves && tree)
        capacity->width = width;
    return capacity->width == width;
}

bool capacity_add_node(capacity_t *capacity, const capacity_node_t *node)
{
    entry_t *entry = calloc(1, sizeof *entry);
    if (!entry || !stock_init(&entry->stock, node) ||
        (capacity->count == capacity->width && !widen(capacity))) {
        if (entry)
            stock_free(&entry->stock);
        free(entry);
        return false;
    }
    entry->size = stock_size(&entry->stock);
    entry->id = capacity->count++;
    entry->is_open = true;
    capacity->nodes[entry->id] = capacity->leaves[entry->id] = entry;
    capacity->is_sorted = false;
    return true;
}

static branch_t leaf_of(const entry_t *entry)
{
    const stock_t *stock = &entry->stock;
    if (!entry->is_open)
        return EMPTY;
    uint32_t task = stock_free_task(stock);
    return (branch_t){stock_room(stock), entry->size, stock->has.end_s,
                      task < stock->has.tasks ? -((double)entry->rank * UINT32_MAX + task) : -INFINITY};
}

static needs_t most_of(needs_t a, needs_t b)
{
    return (needs_t){MAX(a.cpus, b.cpus), MAX(a.mem_mib, b.mem_mib),
                     .gpu_parts = MAX(a.gpu_parts, b.gpu_parts)};
}

static void join(branch_t *tree, size_t at)
{
    const branch_t *a = &tree[2 * at], *b = a + 1;
    tree[at] = (branch_t){most_of(a->room, b->room), most_of(a->size, b->size), MAX(a->end_s, b->end_s),
                          MAX(a->task_key, b->task_key)};
}

static int fastest_first(const void *left, const void *right)
{
    const entry_t *a = *(entry_t *const *)left, *b = *(entry_t *const *)right;
    if (a->stock.has.speed != b->stock.has.speed)
        return a->stock.has.speed > b->stock.has.speed ? -1 : 1;
    return a->id < b->id ? -1 : 1;
}

void capacity_sort(capacity_t *capacity)
{
    entry_t **leaves = capacity->leaves;
    qsort(leaves, capacity->count, sizeof(entry_t *), fastest_first);
    for (uint32_t leaf = 0; leaf < capacity->count; leaf++) {
        leaves[leaf]->leaf = leaf;
        bool is_as_fast = leaf > 0 && leaves[leaf]->stock.has.speed == leaves[leaf - 1]->stock.has.speed;
        leaves[leaf]->rank = is_as_fast ? leaves[leaf - 1]->rank : leaf;
    }
    for (uint32_t leaf = 0; leaf < capacity->width; leaf++)
        capacity->tree[capacity->width + leaf] = leaf < capacity->count ? leaf_of(leaves[leaf]) : EMPTY;
    for (size_t at = capacity->width - 1; at > 0; at--)
        join(capacity->tree, at);
    capacity->is_sorted = true;
}

void capacity_unreserve(entry_t *entry)
{
    if (!entry->reserver)
        return;
    entry_t **link = &entry->reserver->first_reserved;
    while (*link != entry)
        link = &(*link)->next_reserved;
    *link = entry->next_reserved;
    entry->reserver->reserved--;
    entry->reserver = NULL;
}

// Room that can never be had must not be kept from the commands that a paused one waits for.
static void update(capacity_t *capacity, entry_t *entry, uint32_t active_before)
{
    capacity->active += (int64_t)entry->stock.active - active_before;
    if (entry->reserver && !(entry->is_open && stock_can_drain(&entry->stock, entry->reserver->needs)))
        capacity_unreserve(entry);
    if (!capacity->is_sorted)
        return;
    size_t at = capacity->width + entry->leaf;
    capacity->tree[at] = leaf_of(entry);
    while ((at /= 2) > 0)
        join(capacity->tree, at);
}

uint32_t capacity_node_count(const capacity_t *capacity)
{
    return capacity->count;
}

const capacity_node_t *capacity_node(const capacity_t *capacity, uint32_t node)
{
    return &capacity->nodes[node]->stock.has;
}

void capacity_set_open(capacity_t *capacity, uint32_t node, bool is_open)
{
    entry_t *entry = capacity->nodes[node];
    entry->is_open = is_open;
    update(capacity, entry, entry->stock.active);
}

void capacity_lose_task(capacity_t *capacity, uint32_t node, uint32_t task)
{
    entry_t *entry = capacity->nodes[node];
    stock_lose_task(&entry->stock, task);
    update(capacity, entry, entry->stock.active);
}

uint32_t capacity_workers(const capacity_t *capacity, uint32_t node)
{
    return capacity->nodes[node]->stock.worker_count;
}

booking_t *capacity_booking(const capacity_t *capacity, uint32_t node, uint32_t worker)
{
    return worker < capacity_workers(capacity, node) ? capacity->nodes[node]->stock.workers[worker] : NULL;
}

uint64_t capacity_active(const capacity_t *capacity)
{
    return capacity->active;
}

void capacity_withdraw(capacity_t *capacity, capacity_request_t *request)
{
    while (request->first_reserved)
        capacity_unreserve(request->first_reserved);
}

booking_t *capacity_book(capacity_t *capacity, capacity_request_t *request, uint32_t node)
{
    entry_t *entry = capacity->nodes[node];
    uint32_t active = entry->stock.active;
    booking_t *booking = stock_book(&entry->stock, request->needs);
    if (booking)
        booking->node = node;
    capacity_withdraw(capacity, request);
    update(capacity, entry, active);
    return booking;
}

static void change(capacity_t *capacity, booking_t *booking, void (*how)(stock_t *, booking_t *))
{
    entry_t *entry = capacity->nodes[booking->node];
    uint32_t active = entry->stock.active;
    how(&entry->stock, booking);
    update(capacity, entry, active);
}

void capacity_release(capacity_t *capacity, booking_t *booking)
{
    change(capacity, booking, stock_release);
}

void capacity_pause(capacity_t *capacity, booking_t *booking)
{
    change(capacity, booking, stock_pause);
}

void capacity_resume(capacity_t *capacity, booking_t *booking)
{
    change(capacity, booking, stock_resume);
}
