// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm nodes: the controller's view.
#include <getopt.h>
#include <math.h>
#include <string.h>

#include "conf/site.h"
#include "report/json.h"
#include "report/report.h"
#include "sdwm/admin/admin.h"
#include "sdwm/admin/nodes.h"
#include "sdwm/admin/placed.h"

static const char *const OWNERS[WIRE_OWNER_COUNT] = {NULL, "away", "busy", "short of memory"};

static const char *gpu_source(const wire_gpus_t *gpus, wire_gpu_t gpu)
{
    return wire_source_name(gpus->stated > 0    ? WIRE_SOURCE_STATED
                            : !isnan(gpu.score) ? WIRE_SOURCE_BENCHMARK
                            : gpus->failed      ? WIRE_SOURCE_FAILED
                                                : WIRE_SOURCE_PENDING);
}

static void add_gpus(json_object *array, const node_view_t *node)
{
    for (unsigned i = 0; i < node_gpu_count(node); i++) {
        wire_gpu_t gpu = wire_gpu_at(node->gpus, i);
        json_object *element = report_json_element(array);
        report_json_count(element, "index", node->gpus->count ? (int64_t)i : -1);
        report_json_figure(element, "speed", gpu.score);
        report_json_figure(element, "load", gpu.load);
        report_json_figure(element, "usable", wire_gpu_usable(gpu));
        report_json_text(element, "source", gpu_source(node->gpus, gpu));
    }
}

static void print_json(const cluster_view_t *view)
{
    json_object *document = report_json_begin();
    report_json_figure(document, "reference", view->reference);
    report_json_count(document, "gpu_scale_version", WIRE_GPU_SCALE_VERSION);
    json_object *nodes = report_json_array(document, "nodes");
    for (const node_view_t *node = view->nodes; node < view->nodes + view->count; node++) {
        const wire_status_t *status = &node->status;
        json_object *element = report_json_element(nodes);
        bool has_speed = !isnan(status->speed[WIRE_PROFILE_MIXED]);
        report_json_text(element, "name", node->name);
        report_json_figure(element, "speed", status->speed[WIRE_PROFILE_MIXED]);
        report_json_figure(element, "load", status->load);
        report_json_figure(element, "usable", node_usable(node));
        report_json_figure(element, "age_s", round(node->age_s * 10) / 10);
        report_json_speeds(element, status->speed);
        report_json_text(element, "source", has_speed ? wire_source_name(status->source) : NULL);
        json_object_object_add(element, "provisional", json_object_new_boolean(status->is_provisional));
        report_json_text(element, "owner", OWNERS[status->owner]);
        json_object_object_add(element, "degraded", json_object_new_boolean(wire_status_is_degraded(status)));
        add_gpus(report_json_array(element, "gpus"), node);
    }
    report_json_end(document, stdout);
}

static void print_source(const node_view_t *node)
{
    static const char *const SOURCES[WIRE_SOURCE_COUNT] = {
        [WIRE_SOURCE_PENDING] = "not measured yet",
        [WIRE_SOURCE_FAILED] = "the benchmark failed; see the node's syslog",
        [WIRE_SOURCE_BENCHMARK] = "full benchmark",
        [WIRE_SOURCE_PROGRAM] = "BenchmarkProgram",
        [WIRE_SOURCE_STATED] = "speed from dwm.conf",
        [WIRE_SOURCE_SHORT] = "short benchmark",
        [WIRE_SOURCE_SAVED] = "last benchmark before it slept",
        [WIRE_SOURCE_KIND] = "other nodes of its kind"};
    const wire_status_t *status = &node->status;
    if (isnan(node_speed(node)) && !wire_status_is_fresh(status, node->age_s))
        fputs(isnan(node->age_s) ? "  no report" : "  its reports have stopped", stdout);
    else
        printf("  %s%s", SOURCES[status->source], status->is_provisional ? ", provisional" : "");
    if (wire_status_is_degraded(status))
        printf("; degraded: it used to score %.3f", status->past_speed);
    if (wire_owner_needs_node(status->owner))
        printf("; its owner is %s", OWNERS[status->owner]);
}

// Neighbours with the same figures share a line.
static void print_gpus(const node_view_t *node, int width)
{
    const wire_gpus_t *gpus = node->gpus;
    for (unsigned first = 0, last = 0; first < node_gpu_count(node); first = ++last) {
        wire_gpu_t gpu = wire_gpu_at(gpus, first);
        while (last + 1 < gpus->count &&
               fmaxf(wire_gpu_at(gpus, last + 1).score, -1) == fmaxf(gpu.score, -1) &&
               fmaxf(gpus->each[last + 1].load, -1) == fmaxf(gpu.load, -1))
            last++;
        char indexes[16];
        snprintf(indexes, sizeof indexes, last > first ? "%u-%u" : "%u", first, last);
        report_put_text(node->name, stdout);
        printf("%*s %5s", width - (int)strlen(node->name), "", gpus->count ? indexes : "all");
        report_put_figure(gpu.score, 7, 3, "", stdout);
        report_put_figure(100 * gpu.load, 5, 0, "%", stdout);
        report_put_figure(wire_gpu_usable(gpu), 7, 3, "", stdout);
        puts(gpus->stated > 0    ? "  speed from dwm.conf"
             : !isnan(gpu.score) ? "  benchmark"
             : gpus->failed      ? "  the benchmark failed; run sdwm bench on the node"
                                 : "  benchmark due at the next idle moment");
    }
}

static void print_text(const cluster_view_t *view)
{
    int width = strlen("NODE");
    for (size_t i = 0; i < view->count; i++)
        width = fmax(width, strlen(view->nodes[i].name));
    printf("%-*s   SCORE  SPEED  LOAD  USABLE    AGE  SOURCE\n", width, "NODE");
    for (const node_view_t *node = view->nodes; node < view->nodes + view->count; node++) {
        double speed = node->status.speed[WIRE_PROFILE_MIXED];
        report_put_text(node->name, stdout);
        printf("%*s", width - (int)strlen(node->name), "");
        report_put_figure(speed, 7, 3, "", stdout);
        report_put_figure(100 * speed / view->reference, 6, 0, "%", stdout);
        report_put_figure(node->status.load, 5, 1, "", stdout);
        report_put_figure(100 * node_usable(node) / view->reference, 7, 0, "%", stdout);
        report_put_figure(node->age_s, 6, 0, " s", stdout);
        print_source(node);
        putchar('\n');
    }
    bool is_first = true;
    for (const node_view_t *node = view->nodes; node < view->nodes + view->count; node++) {
        if (node->gpus && is_first)
            printf("\n%-*s   GPU   SCORE  LOAD  USABLE  SOURCE\n", width, "NODE");
        is_first &= !node->gpus;
        print_gpus(node, width);
    }
}

int sdwm_nodes(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"prometheus", no_argument, NULL, 'p'},
                                            {"sort", required_argument, NULL, 'S'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    bool json = false, prometheus = false;
    const char *keys = NULL;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        json |= option == 'j';
        prometheus |= option == 'p';
        if (option == 'h' || option == '?')
            return sdwm_print_help(NODES_HELP, option == 'h');
        if (option == 'S' && !nodes_can_sort(keys = optarg))
            return admin_refuse("--sort takes name, speed, load, usable or age (with a - in front to reverse "
                                "the order), not ",
                                optarg);
    }
    if (json && prometheus)
        return admin_refuse("--json cannot go with ", "--prometheus");
    slurm_init(NULL);
    cluster_view_t view;
    bool answered = ask_nodes(&view);
    if (!answered)
        report_print_line("sdwm: ", view.answer.error, stderr);
    bool shows = answered && (optind == argc || nodes_keep(&view, argv + optind));
    if (shows && keys)
        nodes_sort(&view, keys);
    if (shows)
        (json ? print_json : prometheus ? nodes_print_prometheus : print_text)(&view);
    if (shows && !json && optind == argc)
        (prometheus ? placed_print_prometheus : placed_print_text)();
    cluster_view_free(&view);
    return !shows;
}
