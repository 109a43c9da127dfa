// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/name.h"

#include <slurm/slurm.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// slurmctld records the short host name as the NodeHostname of the future node that it hands out. A host that
// is a node's namesake gets that node instead.
bool name_from_controller(char name[HOST_NAME_MAX + 1])
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host);
    host[strcspn(host, ".")] = '\0';
    node_info_msg_t *nodes;
    if (slurm_load_node(0, &nodes, SHOW_ALL) != SLURM_SUCCESS)
        return false;
    const char *found = NULL;
    for (const node_info_t *node = nodes->node_array; node < nodes->node_array + nodes->record_count; node++)
        if (node->name && (!strcmp(node->name, host) ||
                           (!found && node->node_hostname && !strcmp(node->node_hostname, host))))
            found = node->name;
    snprintf(name, HOST_NAME_MAX + 1, "%s", found ? found : "");
    slurm_free_node_info_msg(nodes);
    return *name;
}
