// SPDX-License-Identifier: GPL-2.0-or-later
// The table and the JSON of sdwm model.
#include <inttypes.h>
#include <math.h>

#include "report/json.h"
#include "report/report.h"
#include "sdwm/admin/model.h"

// Each of the four units is a thousand times the last.
static const char *scaled_text(double value, const char *const units[4], char text[MODEL_TEXT_BYTES])
{
    int unit = 0;
    for (; unit < 3 && value >= 999.5; unit++)
        value /= 1000;
    snprintf(text, MODEL_TEXT_BYTES, value < 999.5 ? "%.3g %s" : "%.0f %s", value, units[unit]);
    return text;
}

const char *model_time_text(double time_s, char text[MODEL_TEXT_BYTES])
{
    return scaled_text(1e9 * time_s, (const char *[]){"ns", "us", "ms", "s"}, text);
}

const char *model_speed_text(double bytes_per_s, char text[MODEL_TEXT_BYTES])
{
    return scaled_text(8 * bytes_per_s, (const char *[]){"bit/s", "kbit/s", "Mbit/s", "Gbit/s"}, text);
}

static void print_rate(const char *title, const model_result_t *result, double rate)
{
    char text[MODEL_TEXT_BYTES];
    printf("%-11s %.*f messages a second from each node (%s)", title, (int)fmax(0, 2 - floor(log10(rate))),
           rate, model_speed_text(rate * model_message_bytes(result), text));
}

static void print_summary(const model_result_t *result)
{
    const net_t *net = &result->net;
    const net_figures_t *figures = &result->figures;
    char text[MODEL_TEXT_BYTES];
    printf("network     %u nodes and %" PRIu64 " switch%s", net->nodes, net->switches,
           net->switches == 1 ? "" : "es");
    if (net->clusters)
        printf(" in %u clusters", net->clusters);
    printf("; a message crosses %.2f links on average\n", figures->mean_links);
    if (result->links_are_assumed)
        printf("links       all taken as %s, since no dwm.conf states a LinkSpeed=\n",
               model_speed_text(result->options->link.bytes_per_s, text));
    printf("traffic     messages of %.0f bytes in %u flits, from each node to all others alike\n",
           model_message_bytes(result), result->options->run.traffic.flits);
    printf("unloaded    %s\n", model_time_text(figures->unloaded_s, text));
    print_rate("saturation", result, figures->saturation_rate);
    if (!isnan(result->simulated_saturation_rate))
        print_rate("\n  simulated ", result, result->simulated_saturation_rate);
    fputs("\nbusiest     the link above ", stdout);
    report_put_text(net->parts[figures->busiest].name, stdout);
    printf(" (%s), which is then %.0f%% full\n",
           model_speed_text(net->parts[figures->busiest].link.bytes_per_s, text),
           100 * figures->saturation_rate / figures->wire_rate);
}

void model_print_table(const model_result_t *result)
{
    print_summary(result);
    printf("\n LOAD  MESSAGES/S      PER NODE    LATENCY%s\n",
           result->options->simulate ? "  SIMULATED  MARGIN   ERROR" : "");
    for (const model_point_t *point = result->points; point < result->points + result->point_count; point++) {
        const net_sample_t *sample = &point->sample;
        char speed[MODEL_TEXT_BYTES], time[MODEL_TEXT_BYTES];
        printf("%4.3g%% %11.*f %13s %10s", 100 * point->rate / result->figures.saturation_rate,
               (int)fmax(0, 2 - floor(log10(point->rate))), point->rate,
               model_speed_text(point->rate * model_message_bytes(result), speed),
               model_time_text(point->latency_s, time));
        if (sample->is_saturated)
            fputs("  saturated", stdout);
        else if (result->options->simulate)
            printf(" %10s %6.1f%% %+6.1f%%", model_time_text(sample->latency_s, time),
                   100 * sample->margin_s / sample->latency_s,
                   100 * (point->latency_s / sample->latency_s - 1));
        putchar('\n');
    }
}

static void add_point(json_object *element, const model_result_t *result, const model_point_t *point)
{
    const net_sample_t *sample = &point->sample;
    bool is_simulated = result->options->simulate, is_steady = is_simulated && !sample->is_saturated;
    report_json_figure(element, "load", point->rate / result->figures.saturation_rate);
    report_json_figure(element, "rate", point->rate);
    report_json_figure(element, "latency_s", point->latency_s);
    report_json_figure(element, "simulated_s", is_steady ? sample->latency_s : NAN);
    report_json_figure(element, "margin_s", is_steady ? sample->margin_s : NAN);
    json_object_object_add(element, "saturated",
                           is_simulated ? json_object_new_boolean(sample->is_saturated) : NULL);
}

void model_print_json(const model_result_t *result)
{
    const net_figures_t *figures = &result->figures;
    json_object *document = report_json_begin();
    report_json_count(document, "nodes", result->net.nodes);
    report_json_count(document, "switches", result->net.switches);
    report_json_count(document, "clusters", result->net.clusters ? result->net.clusters : 1);
    json_object_object_add(document, "mean_links", json_object_new_double(figures->mean_links));
    json_object_object_add(document, "links_assumed", json_object_new_boolean(result->links_are_assumed));
    report_json_count(document, "message_bytes", llround(model_message_bytes(result)));
    report_json_count(document, "flits", result->options->run.traffic.flits);
    report_json_figure(document, "unloaded_s", figures->unloaded_s);
    report_json_figure(document, "saturation_rate", figures->saturation_rate);
    report_json_figure(document, "simulated_saturation_rate", result->simulated_saturation_rate);
    report_json_figure(document, "wire_rate", figures->wire_rate);
    report_json_text(document, "busiest", result->net.parts[figures->busiest].name);
    json_object *points = report_json_array(document, "points");
    for (size_t i = 0; i < result->point_count; i++)
        add_point(report_json_element(points), result, &result->points[i]);
    report_json_end(document, stdout);
}
