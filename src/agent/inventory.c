// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/inventory.h"

#include "conf/site.h"

void inventory_list(const char *node, probe_devices_t *devices)
{
    char slurm_path[PATH_MAX], gres_path[PATH_MAX];
    conf_gres_t gres;
    site_slurm_conf_path(slurm_path);
    site_file_path("gres.conf", gres_path);
    conf_read_gres(&gres, slurm_path, gres_path, node);
    // A node that slurm.conf lacks is one of slurmd -Z, which looks for GPUs unless it is told otherwise.
    if (gres.is_unlisted && SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0))
        snprintf(gres.detect, sizeof gres.detect, "full");
    probe_devices_choose_detection("", slurm_conf.plugindir, &gres);
    probe_devices_of_gres("", &gres, devices);
}

const char *inventory_veto(const char *node)
{
    node_info_msg_t *answer = NULL;
    bool is_told =
        slurm_load_node_single(&answer, (char *)node, SHOW_ALL) == SLURM_SUCCESS && answer->record_count == 1;
    uint32_t state = is_told ? answer->node_array->node_state : NODE_STATE_UNKNOWN,
             base = state & NODE_STATE_BASE;
    slurm_free_node_info_msg(answer);
    // So it is after a restart of slurmctld, whatever runs on the node, until that has registered.
    if (base == NODE_STATE_UNKNOWN)
        return "slurmctld does not say whether this node has a job";
    bool has_job = base == NODE_STATE_ALLOCATED || base == NODE_STATE_MIXED || state & NODE_STATE_COMPLETING;
    return has_job ? "a job is allocated on this node" : NULL;
}
