// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm nodes in Prometheus's text format. It has no timestamps, which the textfile collector refuses, and an
// unknown figure has no sample.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/printable.h"
#include "sdwm/admin/nodes.h"

static double is_reporting(const node_view_t *node)
{
    return !isnan(node->age_s) && wire_status_is_fresh(&node->status, node->age_s);
}

static double is_degraded(const node_view_t *node)
{
    return wire_status_is_degraded(&node->status);
}

static double is_yielding(const node_view_t *node)
{
    return node->status.owner == WIRE_NO_OWNER ? NAN : (double)wire_owner_needs_node(node->status.owner);
}

static const struct {
    const char *name, *help;
    double (*figure)(const node_view_t *node);
} NODE_METRICS[] = {
    {"dwm_node_reporting", "Whether the node's agent has reported lately.", is_reporting},
    {"dwm_node_report_age_seconds", "Time since the node's last report.", node_age_s},
    {"dwm_node_load_cpus", "CPUs that work outside Slurm wants.", node_load},
    {"dwm_node_usable_speed", "Mixed score that one new task would get.", node_usable},
    {"dwm_node_degraded", "Whether the node is clearly slower than it used to be.", is_degraded},
    {"dwm_node_yielding", "Whether the owner of a shared node needs it.", is_yielding},
};

static float gpu_speed(wire_gpu_t gpu)
{
    return gpu.score;
}

static float gpu_load(wire_gpu_t gpu)
{
    return gpu.load;
}

static const struct {
    const char *name, *help;
    float (*figure)(wire_gpu_t gpu);
} GPU_METRICS[] = {
    {"dwm_gpu_speed", "Score of the GPU.", gpu_speed},
    {"dwm_gpu_load_ratio", "Share of time in which the GPU does work outside Slurm.", gpu_load},
    {"dwm_gpu_usable_speed", "Score that a new job would get on the GPU.", wire_gpu_usable},
};

static void print_family(const char *name, const char *help)
{
    printf("# HELP %s %s\n# TYPE %s gauge\n", name, help, name);
}

// `label` is a second one, or NULL.
static void print_sample(const char *name, const char *node, const char *label, const char *value,
                         double figure)
{
    if (!isfinite(figure))
        return;
    printf("%s{node=\"", name);
    for (size_t length; *node; node += length ? length : 1) {
        length = wire_printable_length(node);
        printf("%s%.*s", strchr("\\\"", *node) ? "\\" : "", length ? (int)length : 1, length ? node : "?");
    }
    if (label)
        printf("\",%s=\"%s", label, value);
    printf("\"} %.6g\n", figure);
}

static void print_gpus(const char *name, const node_view_t *node, float (*figure)(wire_gpu_t gpu))
{
    for (unsigned i = 0; i < node_gpu_count(node); i++) {
        char index[16];
        snprintf(index, sizeof index, "%u", i);
        print_sample(name, node->name, "gpu", node->gpus->count ? index : "all",
                     figure(wire_gpu_at(node->gpus, i)));
    }
}

void nodes_print_prometheus(const cluster_view_t *view)
{
    const node_view_t *end = view->nodes + view->count;
    print_family("dwm_info", "The versions of sdwm and of the scales of scores.");
    printf("dwm_info{version=\"%s\",scale_version=\"%d\",gpu_scale_version=\"%d\"} 1\n", PACKAGE_VERSION,
           WIRE_SCALE_VERSION, WIRE_GPU_SCALE_VERSION);
    print_family("dwm_reference_speed", "The score that counts as 100%.");
    if (isfinite(view->reference))
        printf("dwm_reference_speed %.6g\n", view->reference);
    print_family("dwm_node_speed", "Score of one core.");
    for (const node_view_t *node = view->nodes; node < end; node++)
        for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++)
            print_sample("dwm_node_speed", node->name, "profile", wire_profile_name(profile),
                         node->status.speed[profile]);
    for (size_t i = 0; i < sizeof NODE_METRICS / sizeof *NODE_METRICS; i++) {
        print_family(NODE_METRICS[i].name, NODE_METRICS[i].help);
        for (const node_view_t *node = view->nodes; node < end; node++)
            print_sample(NODE_METRICS[i].name, node->name, NULL, NULL, NODE_METRICS[i].figure(node));
    }
    for (size_t i = 0; i < sizeof GPU_METRICS / sizeof *GPU_METRICS; i++) {
        print_family(GPU_METRICS[i].name, GPU_METRICS[i].help);
        for (const node_view_t *node = view->nodes; node < end; node++)
            print_gpus(GPU_METRICS[i].name, node, GPU_METRICS[i].figure);
    }
}
