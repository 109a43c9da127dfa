// SPDX-License-Identifier: GPL-2.0-or-later
// How much traffic turns from which links onto which. Links that symmetry makes alike form one stage, so the
// work grows with the kinds of node and not with their number. Rates are at one message a second.
#ifndef DWM_NET_FLOWS_H
#define DWM_NET_FLOWS_H

#include "net/net.h"

// A message meets stages in rising order. Stage 0 stands for the sources.
typedef struct {
    uint32_t part;
    bool stored;
    double links, rate; // the rate is that of all its links
} net_stage_t;

// A message's body takes as long as the slowest link between the two places that store it.
typedef struct {
    uint32_t from, to;
    uint32_t feeders; // how many links of `from` lead to one link of `to`
    float rate;
    float body_s, body_s2; // the mean and the mean square, on `to`
    float earlier_body_s;  // on `from`
} net_turn_t;

typedef struct {
    net_stage_t *stages;
    net_turn_t *turns; // by falling `to`
    size_t stage_count, turn_count;
    double rate, mean_links, unloaded_s, delay_s;
} net_flows_t;

// Returns NULL, or what is wrong. Call net_flows_free in any case.
const char *net_flows_trace(net_flows_t *flows, const net_t *net, net_traffic_t traffic);
void net_flows_free(net_flows_t *flows);

#endif
