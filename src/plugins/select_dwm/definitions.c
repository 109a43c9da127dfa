// SPDX-License-Identifier: GPL-2.0-or-later
#include "definitions.h"

#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "compat.h"
#include "kinds.h"
#include "service.h"

// A node takes the scheduler's locks for under a microsecond, so a large cluster is looked at less often.
static const double WAIT_PER_NODE_S = 0.001;

// Registration changes the node's own copies of these, but not its configuration.
static uint64_t hash_definition(const config_record_t *config)
{
    char sizes[64];
    snprintf(sizes, sizeof sizes, "%u CPUs, %llu MiB", config->cpus, (unsigned long long)config->real_memory);
    return wire_hash(wire_hash(wire_hash(0, sizes), config->feature), config->gres);
}

static void read_nodes(table_t *table, double now_s)
{
    const config_record_t *config = NULL;
    uint64_t definition = 0;
    for (size_t i = 0; i < table->count; i++) {
        const node_record_t *record = node_record_table_ptr[i];
        table_node_t *node = &table->nodes[i];
        if (!record || !record->config_ptr || !record->name || !node->name ||
            strcmp(record->name, node->name) != 0)
            continue;
        if (record->config_ptr != config)
            definition = hash_definition(config = record->config_ptr);
        const char *type = instance_type_of(record);
        // A slurmctld that starts defines a dynamic node anew from its state, where gpu:2 has become
        // gpu:2(S:0).
        if (!node->definition && IS_NODE_DYNAMIC_NORM(record))
            kinds_carry_over(node, definition);
        node->definition = definition;
        node->instance = type && *type ? wire_hash(0, type) : 0;
        node->is_cloud =
            IS_NODE_CLOUD(record) || IS_NODE_DYNAMIC_NORM(record) || IS_NODE_DYNAMIC_FUTURE(record);
        node->is_asleep =
            IS_NODE_POWERED_DOWN(record) || IS_NODE_POWERING_DOWN(record) || IS_NODE_POWERING_UP(record);
        kinds_check(node, now_s);
    }
}

void definitions_update(void)
{
    static double next_s;
    if (clock_now_s() < next_s)
        return;
    slurmctld_lock_t locks = {.conf = READ_LOCK, .node = READ_LOCK};
    lock_slurmctld(locks);
    table_t *table = table_lock();
    double now_s = clock_now_s();
    // While a backup stands by or slurmctld ends, its nodes may be gone.
    if (service_is_wanted() && !slurmctld_config.shutdown_time && node_record_table_ptr &&
        table->count == (size_t)node_record_count)
        read_nodes(table, now_s);
    next_s = now_s + table->count * WAIT_PER_NODE_S;
    table_unlock();
    unlock_slurmctld(locks);
    kinds_estimate(now_s);
}
