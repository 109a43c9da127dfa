// SPDX-License-Identifier: GPL-2.0-or-later
// A node's address is its switches from the top down and then its name, with dots between. On a ring or a
// torus it is a position instead, and only the pattern that comes with the address tells which.
#include "topology.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "network.h"

// From 25.05 a node can change its switch with no word to select plugins.
static const double MAX_AGE_S = 600;

typedef struct {
    char *switches;
    uint32_t index;
} address_t;

static topology_t topology;
static place_network_t network;
static double read_s;

static int by_switches(const void *left, const void *right)
{
    return strcmp(((const address_t *)left)->switches, ((const address_t *)right)->switches);
}

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

// Returns NULL, or text to xfree. Sets `has_position` if the address is of another kind.
static char *switches_of(const node_record_t *node, bool *has_position)
{
    char *address = NULL, *pattern = NULL;
    bool found = get_node_address(node->name, &address, &pattern) == SLURM_SUCCESS && pattern;
    bool has_switches = found && (starts_with(pattern, "switch.") || starts_with(pattern, "block."));
    if (found && !has_switches && strcmp(pattern, "node") != 0)
        *has_position = true;
    xfree(pattern);
    if (!has_switches || !address || strlen(address) <= strlen(node->name))
        xfree(address);
    else
        address[strlen(address) - strlen(node->name) - 1] = '\0';
    return address;
}

static size_t pod_length(const char *switches)
{
    const char *dot = strrchr(switches, '.');
    return dot ? dot + 1 - switches : 0;
}

static void number_switches(address_t *addresses, size_t count)
{
    qsort(addresses, count, sizeof *addresses, by_switches);
    topology.leaves = topology.pods = 1;
    for (size_t i = 0; i < count; i++) {
        const char *last = addresses[i ? i - 1 : 0].switches, *next = addresses[i].switches;
        if (strcmp(last, next) != 0 && topology.leaves < UINT16_MAX) {
            topology.leaves++;
            topology.pods +=
                pod_length(last) != pod_length(next) || strncmp(last, next, pod_length(next)) != 0;
        }
        topology.nodes[addresses[i].index] = (topology_node_t){topology.leaves - 1, topology.pods - 1};
    }
}

static bool plugin_has_a_shape(void)
{
    static const char *const SHAPES[] = {"torus", "hypercube", "block", "ring"};
    for (size_t i = 0; slurm_conf.topology_plugin && i < sizeof SHAPES / sizeof *SHAPES; i++)
        if (strstr(slurm_conf.topology_plugin, SHAPES[i]))
            return true;
    return false;
}

static void read_topology(void)
{
    address_t *addresses = calloc(node_record_count + 1, sizeof *addresses);
    size_t count = 0;
    bool has_positions = false;
    for (int i = 0; addresses && i < node_record_count; i++) {
        char *switches =
            node_record_table_ptr[i] ? switches_of(node_record_table_ptr[i], &has_positions) : NULL;
        if (switches)
            addresses[count++] = (address_t){switches, i};
    }
    topology.nodes = count ? calloc(node_record_count, sizeof *topology.nodes) : NULL;
    if (topology.nodes)
        number_switches(addresses, count);
    else
        topology.unknown = !addresses || count || has_positions || plugin_has_a_shape();
    topology.paths = topology.nodes ? (char **)calloc(topology.leaves, sizeof(char *)) : NULL;
    for (size_t i = 0; i < count; i++) {
        char **path = topology.paths ? &topology.paths[topology.nodes[addresses[i].index].leaf] : NULL;
        if (path && !*path)
            *path = addresses[i].switches;
        else
            xfree(addresses[i].switches);
    }
    free(addresses);
}

const topology_t *topology_get(void)
{
    if (!read_s || clock_now_s() - read_s > MAX_AGE_S) {
        topology_forget();
        read_topology();
        read_s = clock_now_s();
    }
    return &topology;
}

const place_network_t *topology_network(const conf_t *conf)
{
    return network.switches || network_build(&network, &topology, conf) ? &network : NULL;
}

void topology_forget(void)
{
    network_free(&network);
    for (size_t i = 0; topology.paths && i < topology.leaves; i++)
        xfree(topology.paths[i]);
    free((void *)topology.paths);
    free(topology.nodes);
    topology = (topology_t){0};
    read_s = 0;
}
