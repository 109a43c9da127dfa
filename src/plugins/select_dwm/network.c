// SPDX-License-Identifier: GPL-2.0-or-later
// Each step of a leaf's path is a hostlist of the switches that work side by side at that level, or is empty.
#include "network.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "conf/links.h"
#include "conf/words.h"

typedef struct {
    place_network_t *network;
    const conf_t *conf;
    net_link_t usual;
    struct {
        uint32_t id, count;
    } above[NET_MAX_DEPTH + 1]; // along the last path
} builder_t;

// Slurm does not tell how two levels are wired, so each switch of the larger counts for one link.
static void add_switch(builder_t *builder, size_t depth, const char *step, size_t length)
{
    char *names = strndup(step, length), *first = NULL;
    double count = names ? conf_count_names(names) : NAN;
    __auto_type list = count > 0 ? slurm_hostlist_create(names) : NULL;
    if (list) {
        first = slurm_hostlist_shift(list);
        slurm_hostlist_destroy(list);
    }
    count = fmin(fmax(count, 1), UINT16_MAX);
    place_network_t *network = builder->network;
    network->switches[network->switch_count] =
        (place_uplink_t){builder->above[depth].id, fmax(count, builder->above[depth].count),
                         conf_switch_link(builder->conf, first, builder->usual)};
    builder->above[depth + 1].id = network->switch_count++;
    builder->above[depth + 1].count = count;
    free(first);
    free(names);
}

// The paths are sorted, so a switch is new unless the last path began alike. Returns the leaf's place in
// `above`.
static size_t add_path(builder_t *builder, const char *path, const char *last)
{
    size_t depth = 0;
    for (const char *step = path; *(step += strspn(step, ".")) && depth < NET_MAX_DEPTH; depth++) {
        size_t length = strcspn(step, ".");
        if (strncmp(path, last, step - path + length + 1) != 0)
            add_switch(builder, depth, step, length);
        step += length;
    }
    return depth;
}

static size_t count_steps(const topology_t *topology)
{
    size_t steps = topology->leaves;
    for (size_t leaf = 0; leaf < topology->leaves; leaf++)
        for (const char *next = topology->paths[leaf]; *next; next++)
            steps += *next == '.';
    return steps;
}

bool network_build(place_network_t *network, const topology_t *topology, const conf_t *conf)
{
    if (topology->leaves && !topology->paths)
        return false;
    *network = (place_network_t){.switches = calloc(count_steps(topology) + 1, sizeof(place_uplink_t)),
                                 .nodes = calloc(node_record_count + 1, sizeof(place_uplink_t)),
                                 .switch_count = 1,
                                 .is_assumed = !conf_states_link_speeds(conf)};
    place_uplink_t *leaves = calloc(topology->leaves + 1, sizeof *leaves);
    if (!network->switches || !network->nodes || !leaves) {
        network_free(network);
        free(leaves);
        return false;
    }
    builder_t builder = {network, conf, .usual = conf_usual_switch_link(conf, CONF_USUAL_LINK)};
    for (size_t leaf = 0; leaf < topology->leaves; leaf++) {
        size_t depth = add_path(&builder, topology->paths[leaf], leaf ? topology->paths[leaf - 1] : "");
        leaves[leaf] =
            (place_uplink_t){.parent = builder.above[depth].id, .width = builder.above[depth].count};
    }
    for (int i = 0; i < node_record_count; i++) {
        const place_uplink_t *leaf = &leaves[topology->nodes ? topology->nodes[i].leaf : 0];
        const char *name = node_record_table_ptr[i] ? node_record_table_ptr[i]->name : NULL;
        network->nodes[i] =
            (place_uplink_t){leaf->parent, MAX(leaf->width, 1), conf_node_link(conf, name, CONF_USUAL_LINK)};
    }
    free(leaves);
    return true;
}

void network_free(place_network_t *network)
{
    free(network->switches);
    free(network->nodes);
    *network = (place_network_t){0};
}
