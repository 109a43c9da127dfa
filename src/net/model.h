// SPDX-License-Identifier: GPL-2.0-or-later
// Predicts the mean latency of wormhole-switched messages, by queueing theory. docs/design/latency-model.md
// has the formulas. A rate is in messages a second from each node of speed 1.
#ifndef DWM_NET_MODEL_H
#define DWM_NET_MODEL_H

#include "net/net.h"

typedef struct net_model net_model_t;

typedef struct {
    double mean_links;
    double unloaded_s, delay_s; // the mean latency with no other traffic, and the links' latency in that
    double saturation_rate;     // the least at which some queue grows without end
    double wire_rate;           // at which the busiest link would be full, if no message blocked another
    uint32_t busiest;           // the part whose link that is
} net_figures_t;

// Returns NULL, with the cause in `*error`. The network must outlive the model.
net_model_t *net_model_create(const net_t *net, net_traffic_t traffic, const char **error);
void net_model_destroy(net_model_t *model);

net_figures_t net_model_figures(const net_model_t *model);
// INFINITY from the saturation rate on.
double net_model_latency_s(net_model_t *model, double rate);

// A round, in which all of a job's nodes send one message at once. That saturates the network, so it takes
// the model's 1 / wire_rate + delay_s. This works that out in one step for each link, with no memory.
typedef struct {
    double nodes, bytes; // start the others from 0
    double busiest_s, delay_s;
} net_round_t;

// Counts a bundle of links that has `below` of the nodes on its lower side.
void net_round_add(net_round_t *round, net_link_t link, uint32_t width, uint32_t below);
double net_round_s(const net_round_t *round);

#endif
