// SPDX-License-Identifier: GPL-2.0-or-later
#include "place/forecast.h"

#include <stdlib.h>

#include "net/model.h"

// An owner's node can leave a job no speed at all, yet its time must stay comparable.
static const double LEAST_SPEED = 1e-4;

bool place_judge_init(place_judge_t *judge, const place_t *place, uint32_t nodes)
{
    *judge = (place_judge_t){.place = place,
                             .nodes = nodes,
                             .reference = isnan(place->reference) ? place->neutral_speed : place->reference,
                             .best_round_s = INFINITY,
                             .below = calloc(place->network->switch_count, sizeof *judge->below)};
    // On one switch, a round takes as long for any number of like nodes as for two.
    EACH_NODE (node, place) {
        const place_uplink_t *uplink = place_uplink(place, node);
        double round_s = place_crossing_s(place, uplink) + uplink->link.latency_s;
        judge->best_round_s = round_s < judge->best_round_s ? round_s : judge->best_round_s;
    }
    return judge->below;
}

void place_judge_free(place_judge_t *judge)
{
    free(judge->below);
}

static double comm_share(const place_judge_t *judge)
{
    return judge->place->job.request.comm_permille / 1000.0;
}

static double compute_time(const place_judge_t *judge, float usable)
{
    return (1 - comm_share(judge)) / fmax(usable / judge->reference, LEAST_SPEED);
}

double place_least_time(const place_judge_t *judge, float usable)
{
    return compute_time(judge, usable) + comm_share(judge);
}

double place_crossing_s(const place_t *place, const place_uplink_t *uplink)
{
    return uplink->link.latency_s +
           place->job.request.message_bytes / (uplink->width * uplink->link.bytes_per_s);
}

place_forecast_t place_judge(place_judge_t *judge, place_node_t *const *set, uint32_t count)
{
    const place_t *place = judge->place;
    const place_uplink_t *switches = place->network->switches;
    net_round_t round = {.nodes = count, .bytes = place->job.request.message_bytes};
    float slowest = INFINITY;
    for (uint32_t i = 0; i < count; i++) {
        const place_uplink_t *uplink = place_uplink(place, set[i]);
        slowest = set[i]->usable < slowest ? set[i]->usable : slowest;
        net_round_add(&round, uplink->link, uplink->width, 1);
        for (uint32_t id = uplink->parent; id; id = switches[id].parent)
            judge->below[id]++;
    }
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t id = place_uplink(place, set[i])->parent; judge->below[id]; id = switches[id].parent) {
            net_round_add(&round, switches[id].link, switches[id].width, judge->below[id]);
            judge->below[id] = 0;
        }
    }
    // Tasks on one node still communicate, at a cost that is not known here.
    double slowdown = fmax(1, net_round_s(&round) / judge->best_round_s);
    double work = count < judge->nodes ? (double)judge->nodes / count : 1;
    return (place_forecast_t){work * compute_time(judge, slowest), work * comm_share(judge) * slowdown,
                              count};
}
