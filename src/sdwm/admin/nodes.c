// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm nodes: the controller's view.
#include <math.h>
#include <string.h>

#include "conf/site.h"
#include "report/json.h"
#include "report/report.h"
#include "sdwm/admin/admin.h"
#include "sdwm/admin/ask.h"

static const char *const OWNERS[WIRE_OWNER_COUNT] = {NULL, "away", "busy", "short of memory"};

static double usable_of(const node_view_t *node)
{
    return wire_status_usable(&node->status, WIRE_PROFILE_MIXED, 1);
}

static void print_json(const cluster_view_t *view)
{
    json_object *document = report_json_begin();
    report_json_figure(document, "reference", view->reference);
    json_object *nodes = report_json_array(document, "nodes");
    for (const node_view_t *node = view->nodes; node < view->nodes + view->count; node++) {
        const wire_status_t *status = &node->status;
        json_object *element = report_json_element(nodes);
        bool has_speed = !isnan(status->speed[WIRE_PROFILE_MIXED]);
        report_json_text(element, "name", node->name);
        report_json_figure(element, "speed", status->speed[WIRE_PROFILE_MIXED]);
        report_json_figure(element, "load", status->load);
        report_json_figure(element, "usable", usable_of(node));
        report_json_figure(element, "age_s", round(node->age_s * 10) / 10);
        report_json_speeds(element, status->speed);
        report_json_text(element, "source", has_speed ? wire_source_name(status->source) : NULL);
        report_json_text(element, "owner", OWNERS[status->owner]);
        json_object_object_add(element, "degraded", json_object_new_boolean(wire_status_is_degraded(status)));
    }
    report_json_end(document, stdout);
}

static void print_note(const node_view_t *node)
{
    const wire_status_t *status = &node->status;
    if (wire_owner_needs_node(status->owner))
        printf("  its owner is %s", OWNERS[status->owner]);
    else if (status->source == WIRE_SOURCE_STATED)
        fputs("  speed from dwm.conf", stdout);
    else if (isnan(node->age_s))
        fputs("  no report", stdout);
    else if (!wire_status_is_fresh(status, node->age_s))
        fputs("  its reports have stopped", stdout);
    else if (status->source == WIRE_SOURCE_PENDING)
        fputs("  benchmark due at the next idle moment", stdout);
    else if (status->source == WIRE_SOURCE_FAILED)
        fputs("  the benchmark failed; see the node's syslog", stdout);
    else if (wire_status_is_degraded(status))
        printf("  degraded: it used to score %.3f", status->past_speed);
}

static void print_text(const cluster_view_t *view)
{
    int width = strlen("NODE");
    for (size_t i = 0; i < view->count; i++)
        width = fmax(width, strlen(view->nodes[i].name));
    printf("%-*s   SCORE  SPEED  LOAD  USABLE    AGE\n", width, "NODE");
    for (const node_view_t *node = view->nodes; node < view->nodes + view->count; node++) {
        double speed = node->status.speed[WIRE_PROFILE_MIXED];
        report_put_text(node->name, stdout);
        printf("%*s", width - (int)strlen(node->name), "");
        report_put_figure(speed, 7, 3, "", stdout);
        report_put_figure(100 * speed / view->reference, 6, 0, "%", stdout);
        report_put_figure(node->status.load, 5, 1, "", stdout);
        report_put_figure(100 * usable_of(node) / view->reference, 7, 0, "%", stdout);
        report_put_figure(node->age_s, 6, 0, " s", stdout);
        print_note(node);
        putchar('\n');
    }
}

int sdwm_nodes(int argc, char **argv)
{
    bool json = false;
    int status = admin_parse_options(argc, argv, "sdwm nodes [--json]", &json, 0);
    if (status >= 0)
        return status;
    slurm_init(NULL);
    cluster_view_t view;
    bool answered = ask_nodes(&view);
    if (answered)
        (json ? print_json : print_text)(&view);
    else
        report_print_line("sdwm: ", view.answer.error, stderr);
    cluster_view_free(&view);
    return !answered;
}
