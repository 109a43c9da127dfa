// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the tree in a topology.conf as a network, with the links and node speeds that the settings state.
// Switches that have the same children work side by side, as a fat tree's spines do.
#ifndef DWM_CONF_TOPOLOGY_H
#define DWM_CONF_TOPOLOGY_H

#include "conf/conf.h"
#include "net/net.h"

typedef struct {
    const char *path;
    const char *top;  // the switch to start from; NULL for the one above all
    net_link_t usual; // where the settings state nothing
} conf_topology_t;

// Each mistake goes to `conf`, and gives false. Call net_free in any case. For one thread.
// With no `net`, it only checks the file and the settings' switch names.
bool conf_read_topology(conf_t *conf, const conf_topology_t *source, net_t *net);

#endif
