// SPDX-License-Identifier: GPL-2.0-or-later
// Looks up what the settings say of one name.
#include "conf/conf.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int by_name(const void *left, const void *right)
{
    return strcmp(((const conf_entry_t *)left)->name, ((const conf_entry_t *)right)->name);
}

static int by_name_and_order(const void *left, const void *right)
{
    const conf_entry_t *a = left, *b = right;
    return by_name(a, b) ? by_name(a, b) : (a->order > b->order) - (a->order < b->order);
}

static void overlay(double values[CONF_KEYS], const double later[CONF_KEYS])
{
    for (conf_key_t key = 0; key < CONF_KEYS; key++)
        values[key] = isnan(later[key]) ? values[key] : later[key];
}

// Notes what the DEFAULT line before each entry says.
static void inherit_defaults(conf_table_t *table)
{
    for (conf_entry_t *entry = table->entries; entry < table->entries + table->count; entry++) {
        for (conf_key_t key = 0; key < CONF_KEYS; key++)
            entry->defaults[key] = entry > table->entries ? entry[-1].defaults[key] : NAN;
        if (!strcmp(entry->name, CONF_DEFAULT_NAME))
            overlay(entry->defaults, entry->values);
    }
}

static void index_table(conf_table_t *table)
{
    if (table->count == 0)
        return;
    inherit_defaults(table);
    qsort(table->entries, table->count, sizeof *table->entries, by_name_and_order);
    conf_entry_t *last = table->entries;
    for (conf_entry_t *entry = last + 1; entry < table->entries + table->count; entry++) {
        if (by_name(last, entry) != 0) {
            *++last = *entry;
            continue;
        }
        overlay(last->values, entry->values);
        free(entry->name);
    }
    table->count = last + 1 - table->entries;
}

void conf_index(conf_t *conf)
{
    index_table(&conf->nodes);
    index_table(&conf->partitions);
    index_table(&conf->switches);
}

static const conf_entry_t *find(const conf_table_t *table, const char *name)
{
    if (table->count == 0 || !name)
        return NULL;
    conf_entry_t key = {.name = (char *)name};
    return bsearch(&key, table->entries, table->count, sizeof key, by_name);
}

static double value_of(const conf_table_t *table, const char *name, conf_key_t key)
{
    const conf_entry_t *entry = find(table, name);
    if (entry && isnan(entry->values[key]) && !isnan(entry->defaults[key]))
        return entry->defaults[key];
    if (!entry || isnan(entry->values[key]))
        entry = find(table, CONF_DEFAULT_NAME);
    return entry ? entry->values[key] : NAN;
}

double conf_node_value(const conf_t *conf, const char *node, conf_key_t key)
{
    return value_of(&conf->nodes, node, key);
}

double conf_switch_value(const conf_t *conf, const char *name, conf_key_t key)
{
    return value_of(&conf->switches, name, key);
}

bool conf_node_is_shared(const conf_t *conf, const char *node)
{
    return conf_node_value(conf, node, CONF_SHARED) > 0;
}

place_policy_t conf_partition_policy(const conf_t *conf, const char *partition)
{
    double policy = value_of(&conf->partitions, partition, CONF_POLICY);
    return isnan(policy) ? conf->default_policy : (place_policy_t)policy;
}
