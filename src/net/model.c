// SPDX-License-Identifier: GPL-2.0-or-later
// A message holds a link for its body's time and for all its later waits, so stages are solved from the last
// to the first.
#include "net/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "net/flows.h"

enum {
    BISECTIONS = 24
};

// A time's mean and mean square.
typedef struct {
    double s, s2;
} moments_t;

struct net_model {
    net_flows_t flows;
    moments_t *blocked; // for each stage: the waits that a message has yet to make while it holds the link
    net_figures_t figures;
};

// What one feeder, or all, put on one link.
typedef struct {
    double rate;
    double busy;       // the share of the time in which they hold it
    double residual_s; // the mean rest of their hold, at a random moment
} load_t;

static moments_t sum_of(moments_t a, moments_t b)
{
    return (moments_t){a.s + b.s, a.s2 + 2 * a.s * b.s + b.s2};
}

static load_t feeder_load(const net_model_t *model, const net_turn_t *turn, double rate)
{
    moments_t hold = sum_of((moments_t){turn->body_s, turn->body_s2}, model->blocked[turn->to]);
    rate *= turn->rate / (model->flows.stages[turn->to].links * turn->feeders);
    return (load_t){rate, rate * hold.s, rate * hold.s2 / 2};
}

// An M/G/1 queue. A gateway's feeder has already spaced its own messages by their time on that link, which
// spares them the wait that they would have in an M/D/1 queue of that time.
static double stored_wait_s(const net_turn_t *turn, load_t own, load_t all)
{
    double spacing_s = fmin(turn->earlier_body_s, own.busy / own.rate), spaced = own.rate * spacing_s;
    return fmax(0, all.residual_s / (1 - all.busy) - spaced * spacing_s / (2 * (1 - spaced)));
}

// In a switch, a header waits only for other feeders: for the rest of one's hold, and for those that wait
// already. With Q the work that waits in all, W = (R - r) + (Q - busy W).
static double switch_wait_s(load_t own, load_t all, double queued_s)
{
    return fmax(0, all.residual_s - own.residual_s + queued_s) / (1 + own.busy);
}

// Solves those equations for Q.
static double queued_work_s(const net_model_t *model, const net_turn_t *first, const net_turn_t *end,
                            double rate, load_t all)
{
    double work_s = 0, share = 0;
    for (const net_turn_t *turn = first; turn < end; turn++) {
        load_t own = feeder_load(model, turn, rate);
        work_s += turn->feeders * own.busy * switch_wait_s(own, all, 0);
        share += turn->feeders * own.busy / (1 + own.busy);
    }
    return work_s / (1 - share);
}

// Takes the turns into one stage. Returns their waits, weighted by rate.
static double solve_stage(net_model_t *model, const net_turn_t *first, const net_turn_t *end, double rate)
{
    load_t all = {0};
    for (const net_turn_t *turn = first; turn < end; turn++) {
        load_t own = feeder_load(model, turn, rate);
        all.busy += turn->feeders * own.busy;
        all.residual_s += turn->feeders * own.residual_s;
    }
    if (all.busy >= 1)
        return INFINITY;
    bool stored = model->flows.stages[first->to].stored;
    double queued_s = stored ? 0 : queued_work_s(model, first, end, rate, all), waits_s = 0;
    for (const net_turn_t *turn = first; turn < end; turn++) {
        load_t own = feeder_load(model, turn, rate);
        double wait_s = stored ? stored_wait_s(turn, own, all) : switch_wait_s(own, all, queued_s);
        waits_s += turn->rate * wait_s;
        if (stored)
            continue;
        // Takacs's second moment, with a hold's third moment from its first two.
        moments_t wait = {wait_s, 2 * wait_s * wait_s + 4 * wait_s * all.residual_s / (3 * all.busy)};
        moments_t later = sum_of(wait, model->blocked[turn->to]);
        double share = turn->rate / model->flows.stages[turn->from].rate;
        model->blocked[turn->from].s += share * later.s;
        model->blocked[turn->from].s2 += share * later.s2;
    }
    return waits_s;
}

double net_model_latency_s(net_model_t *model, double rate)
{
    const net_flows_t *flows = &model->flows;
    const net_turn_t *last = flows->turns + flows->turn_count;
    memset(model->blocked, 0, flows->stage_count * sizeof *model->blocked);
    double waits_s = 0;
    for (const net_turn_t *first = flows->turns, *end = first; rate > 0 && first < last; first = end) {
        while (end < last && end->to == first->to)
            end++;
        waits_s += solve_stage(model, first, end, rate);
        if (isinf(waits_s))
            break;
    }
    return flows->unloaded_s + waits_s / flows->rate;
}

static void find_limits(net_model_t *model, const net_t *net, net_traffic_t traffic)
{
    const net_flows_t *flows = &model->flows;
    net_figures_t *figures = &model->figures;
    *figures = (net_figures_t){flows->mean_links, flows->unloaded_s, flows->delay_s, .wire_rate = INFINITY};
    for (const net_stage_t *stage = flows->stages; stage < flows->stages + flows->stage_count; stage++) {
        if (stage->rate == 0)
            continue;
        double bytes_per_s = stage->links * net->parts[stage->part].link.bytes_per_s;
        double full_rate = bytes_per_s / (stage->rate * traffic.flits * traffic.flit_bytes);
        if (full_rate < figures->wire_rate) {
            figures->wire_rate = full_rate;
            figures->busiest = stage->part;
        }
    }
    // Blocking behind one slow link can put saturation far below the wire's limit.
    double low = figures->wire_rate / 2;
    while (isinf(net_model_latency_s(model, low)))
        low /= 2;
    double high = 2 * low;
    for (int i = 0; i < BISECTIONS; i++)
        *(isinf(net_model_latency_s(model, (low + high) / 2)) ? &high : &low) = (low + high) / 2;
    figures->saturation_rate = high;
}

net_model_t *net_model_create(const net_t *net, net_traffic_t traffic, const char **error)
{
    net_model_t *model = calloc(1, sizeof *model);
    *error = model ? net_flows_trace(&model->flows, net, traffic) : NULL;
    if (!model || *error || !(model->blocked = calloc(model->flows.stage_count, sizeof *model->blocked))) {
        *error = *error ? *error : "out of memory";
        net_model_destroy(model);
        return NULL;
    }
    find_limits(model, net, traffic);
    return model;
}

void net_model_destroy(net_model_t *model)
{
    if (!model)
        return;
    net_flows_free(&model->flows);
    free(model->blocked);
    free(model);
}

net_figures_t net_model_figures(const net_model_t *model)
{
    return model->figures;
}

void net_round_add(net_round_t *round, net_link_t link, uint32_t width, uint32_t below)
{
    if (below >= round->nodes)
        return;
    double crossing = below * (round->nodes - below) / (round->nodes - 1);
    round->busiest_s = fmax(round->busiest_s, crossing * round->bytes / (width * link.bytes_per_s));
    round->delay_s += 2 * crossing / round->nodes * link.latency_s;
}

double net_round_s(const net_round_t *round)
{
    return round->busiest_s + round->delay_s;
}
