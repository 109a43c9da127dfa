// SPDX-License-Identifier: GPL-2.0-or-later
// What the parts of sdwm model share.
#ifndef DWM_SDWM_MODEL_H
#define DWM_SDWM_MODEL_H

#include <stdio.h>

#include "net/model.h"
#include "net/shapes.h"
#include "net/wormhole.h"

enum {
    MODEL_MAX_KINDS = 64,
    MODEL_MAX_POINTS = 64,
    MODEL_TEXT_BYTES = 32,
};

typedef struct {
    net_shape_t shape; // no clusters: a topology.conf
    net_clusters_t clusters[MODEL_MAX_KINDS];
    const char *topology, *conf, *top; // NULL for the site's own
    net_link_t link;
    net_run_t run;                  // no messages: as many as the network needs
    double loads[MODEL_MAX_POINTS]; // percent of the saturation rate, unless they are rates
    size_t load_count;
    bool loads_are_rates, simulate, find_saturation, json;
    const char *svg;
} model_options_t;

typedef struct {
    double rate, latency_s;
    net_sample_t sample;
} model_point_t;

typedef struct {
    const model_options_t *options;
    net_t net;
    net_model_t *model;
    net_figures_t figures;
    bool links_are_assumed;
    double simulated_saturation_rate; // or NAN
    model_point_t points[MODEL_MAX_POINTS];
    size_t point_count;
} model_result_t;

// Returns -1 to go on, or else the exit status.
int model_parse_options(int argc, char **argv, model_options_t *options);

void model_print_table(const model_result_t *result);
void model_print_json(const model_result_t *result);
void model_draw(const model_result_t *result, FILE *out);

// Both return `text`, with the figure in the unit that suits it.
const char *model_time_text(double time_s, char text[MODEL_TEXT_BYTES]);
const char *model_speed_text(double bytes_per_s, char text[MODEL_TEXT_BYTES]);

static inline double model_message_bytes(const model_result_t *result)
{
    return result->options->run.traffic.flits * result->options->run.traffic.flit_bytes;
}

#endif
