// SPDX-License-Identifier: GPL-2.0-or-later
// What the parts of sdwm nodes share.
#ifndef DWM_SDWM_NODES_H
#define DWM_SDWM_NODES_H

#include "sdwm/admin/ask.h"

static inline double node_speed(const node_view_t *node)
{
    return node->status.speed[WIRE_PROFILE_MIXED];
}

static inline double node_usable(const node_view_t *node)
{
    return wire_status_usable(&node->status, WIRE_PROFILE_MIXED, 1);
}

static inline double node_load(const node_view_t *node)
{
    return node->status.load;
}

static inline double node_age_s(const node_view_t *node)
{
    return node->age_s;
}

// A stated score stands for one GPU until an agent has counted them.
static inline unsigned node_gpu_count(const node_view_t *node)
{
    return !node->gpus ? 0 : node->gpus->count ? node->gpus->count : 1;
}

// nodes_select.c

// Keeps only the nodes of these hostlists, which end with NULL. Says why it cannot, and then returns false.
bool nodes_keep(cluster_view_t *view, char **hostlists);
// `keys` is as --sort takes it.
bool nodes_can_sort(const char *keys);
void nodes_sort(cluster_view_t *view, const char *keys);

// nodes_prometheus.c
void nodes_print_prometheus(const cluster_view_t *view);

#endif
