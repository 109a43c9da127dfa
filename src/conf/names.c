// SPDX-License-Identifier: GPL-2.0-or-later
// Compares the names in the settings with Slurm's.
#include "conf/conf.h"

#include <string.h>

static void check_table(conf_t *conf, conf_table_t *table, const char *kind, conf_knows_f *knows)
{
    for (conf_origin_t *origin = table->first_origin; origin; origin = origin->next)
        origin->unknown_count = 0;
    for (size_t i = 0; i < table->count; i++) {
        const conf_entry_t *entry = &table->entries[i];
        if (strcmp(entry->name, CONF_DEFAULT_NAME) == 0 || knows(entry->name))
            continue;
        conf_origin_t *origin = entry->origin;
        if (origin->unknown_count++ == 0 || entry->order < origin->first_unknown->order)
            origin->first_unknown = entry;
    }
    for (const conf_origin_t *origin = table->first_origin; origin; origin = origin->next) {
        char others[64] = "";
        if (origin->unknown_count > 1)
            snprintf(others, sizeof others, ", nor %zu more of the names on this line",
                     origin->unknown_count - 1);
        if (origin->unknown_count)
            conf_mistake(
                conf, origin->path, origin->line,
                "Slurm has no %s %.64s%s; check the spelling, or ignore this if you will add it later", kind,
                origin->first_unknown->name, others);
    }
}

void conf_check_names(conf_t *conf, conf_knows_f *is_node, conf_knows_f *is_partition)
{
    if (is_node)
        check_table(conf, &conf->nodes, "node", is_node);
    if (is_partition)
        check_table(conf, &conf->partitions, "partition", is_partition);
}

void conf_check_switches(conf_t *conf, conf_knows_f *is_switch)
{
    check_table(conf, &conf->switches, "switch", is_switch);
}
