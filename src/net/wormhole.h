// SPDX-License-Identifier: GPL-2.0-or-later
// Simulates wormhole switching flit by flit. It shares only net.h with the model, which it is there to check.
// A link has a buffer of one flit at its far end, and serves waiting headers in their order of arrival.
#ifndef DWM_NET_WORMHOLE_H
#define DWM_NET_WORMHOLE_H

#include "net/net.h"

typedef struct {
    net_traffic_t traffic;
    uint32_t messages; // how many to measure, after a tenth as many to warm up
    uint64_t seed;
} net_run_t;

typedef struct {
    double latency_s, mean_links;
    double margin_s;   // half of the latency's 95% confidence interval
    bool is_saturated; // queues grew throughout, so the latency depends on the length of the run
} net_sample_t;

// A rate is in messages a second from each node of speed 1. Both return NULL, or what went wrong.
const char *net_simulate(const net_t *net, const net_run_t *run, double rate, net_sample_t *sample);
// Finds, to about 1%, the rate from which queues grow. It must be below `high_rate`.
const char *net_simulate_saturation(const net_t *net, const net_run_t *run, double high_rate, double *rate);

#endif
