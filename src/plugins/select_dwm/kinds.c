// SPDX-License-Identifier: GPL-2.0-or-later
#include "kinds.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// A score, under one of the three hashes of its kind.
typedef struct {
    uint64_t key;
    float speed[WIRE_PROFILE_COUNT];
} entry_t;

typedef struct {
    entry_t *entries;
    size_t count;
} index_t;

static bool has_own_score(const table_node_t *node)
{
    return !isnan(node->status.speed[WIRE_PROFILE_MIXED]);
}

static bool is_reporting(const table_node_t *node, double now_s)
{
    return wire_status_is_fresh(&node->status, now_s - node->reported_s);
}

void kinds_check(table_node_t *node, double now_s)
{
    table_kind_t *then = &node->measured_on;
    if (!has_own_score(node))
        return;
    // A score that was saved without its kind is taken to be of the present one.
    if (!then->definition)
        then->definition = node->definition;
    bool has_changed = then->definition != node->definition ||
                       (then->instance && node->instance && then->instance != node->instance);
    // Other nodes keep their hardware when an admin gives them a feature.
    if (!has_changed || !node->is_cloud || (!node->is_asleep && is_reporting(node, now_s)))
        return;
    table_retire_score(node, false);
    node->status = wire_status_unknown();
    table_set_gpus(node, &(wire_gpus_t){0});
}

void kinds_carry_over(table_node_t *node, uint64_t definition)
{
    if (!has_own_score(node) || node->measured_on.definition == definition)
        return;
    table_retire_score(node, false);
    node->measured_on.definition = definition;
}

// Whether a node of this definition has since booted on other hardware, as the next to boot probably will.
static bool is_replaced(const table_t *table, const table_kind_t *kind)
{
    for (const table_score_t *old = table->retired; old < table->retired + table->retired_count; old++)
        if (old->is_replaced && old->kind.definition == kind->definition &&
            old->kind.hardware == kind->hardware)
            return true;
    return false;
}

static void add(index_t *index, uint64_t key, const double speed[WIRE_PROFILE_COUNT])
{
    if (!key)
        return;
    entry_t *entry = &index->entries[index->count++];
    entry->key = key;
    for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++)
        entry->speed[profile] = speed[profile];
}

static void add_score(index_t *index, const table_kind_t *kind, bool is_outdated,
                      const double speed[WIRE_PROFILE_COUNT])
{
    add(index, kind->hardware, speed);
    add(index, kind->instance, speed);
    add(index, is_outdated ? 0 : kind->definition, speed);
}

static bool is_outdated(const table_t *table, const table_node_t *node, double now_s)
{
    return node->is_cloud && !is_reporting(node, now_s) && is_replaced(table, &node->measured_on);
}

static index_t list_scores(const table_t *table, double now_s)
{
    index_t index = {.entries = malloc((3 * (table->count + table->retired_count) + 1) * sizeof(entry_t))};
    if (!index.entries)
        return index;
    for (const table_node_t *node = table->nodes; node < table->nodes + table->count; node++)
        if (node->name && has_own_score(node))
            add_score(&index, &node->measured_on, is_outdated(table, node, now_s), node->status.speed);
    for (const table_score_t *old = table->retired; old < table->retired + table->retired_count; old++)
        add_score(&index, &old->kind, old->is_replaced, old->speed);
    return index;
}

static int by_key(const void *left, const void *right)
{
    const entry_t *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

static int by_key_and_speed(const void *left, const void *right)
{
    float a = ((const entry_t *)left)->speed[WIRE_PROFILE_MIXED];
    float b = ((const entry_t *)right)->speed[WIRE_PROFILE_MIXED];
    int order = by_key(left, right);
    return order ? order : (a > b) - (a < b);
}

// Leaves one entry for each key.
static void keep_medians(index_t *index)
{
    qsort(index->entries, index->count, sizeof(entry_t), by_key_and_speed);
    size_t kept = 0;
    for (size_t first = 0, last = 0; first < index->count; first = ++last) {
        while (last + 1 < index->count && index->entries[last + 1].key == index->entries[first].key)
            last++;
        index->entries[kept++] = index->entries[(first + last) / 2];
    }
    index->count = kept;
}

static const entry_t *find(const index_t *index, uint64_t key)
{
    return bsearch(&(entry_t){.key = key}, index->entries, index->count, sizeof(entry_t), by_key);
}

static bool needs_estimate(const table_t *table, const table_node_t *node, double now_s)
{
    if (!node->name || !isnan(node->stated_speed))
        return false;
    if (has_own_score(node))
        return is_outdated(table, node, now_s);
    return is_reporting(node, now_s) ? node->status.source == WIRE_SOURCE_PENDING
                                     : node->is_cloud || node->is_asleep;
}

// A definition may cover several kinds, so it counts only while nothing more exact is known of the node.
static const entry_t *find_kind(const index_t *index, const table_node_t *node, double now_s)
{
    uint64_t hardware = is_reporting(node, now_s) ? node->status.hardware : 0;
    if (!hardware && !node->instance)
        return find(index, node->definition);
    const entry_t *same = find(index, hardware);
    return same ? same : find(index, node->instance);
}

void kinds_estimate(double now_s)
{
    table_t *table = table_lock();
    bool is_needed = false;
    for (table_node_t *node = table->nodes; node < table->nodes + table->count; node++) {
        bool needs = needs_estimate(table, node, now_s);
        node->has_kind_speed &= needs;
        is_needed |= needs;
    }
    index_t index = is_needed ? list_scores(table, now_s) : (index_t){0};
    table_unlock();
    if (!index.entries)
        return;
    keep_medians(&index);

    table = table_lock();
    for (table_node_t *node = table->nodes; node < table->nodes + table->count; node++) {
        const entry_t *kind = needs_estimate(table, node, now_s) ? find_kind(&index, node, now_s) : NULL;
        node->has_kind_speed = kind;
        if (kind)
            memcpy(node->kind_speed, kind->speed, sizeof node->kind_speed);
    }
    table_unlock();
    free(index.entries);
}
