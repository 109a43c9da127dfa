// SPDX-License-Identifier: GPL-2.0-or-later
// The speed and latency of links: their units, and what holds where the site states none.
#ifndef DWM_CONF_LINKS_H
#define DWM_CONF_LINKS_H

#include "conf/conf.h"
#include "net/net.h"

// 10 Gbit/s and 1 us.
#define CONF_USUAL_LINK ((net_link_t){1.25e9, 1e-6})

// Both return NULL, or what a valid value looks like.
const char *conf_parse_link_speed(const char *text, double *bytes_per_s);
const char *conf_parse_latency(const char *text, double *latency_s);

// Fills in what is NAN.
net_link_t conf_link_or(net_link_t stated, net_link_t usual);
// Both give the link up, with `usual` for what is not stated.
net_link_t conf_node_link(const conf_t *conf, const char *node, net_link_t usual);
net_link_t conf_switch_link(const conf_t *conf, const char *name, net_link_t usual);
// A switch's link is rarely slower than a node's, so its usual speed is the fastest stated for any node.
net_link_t conf_usual_switch_link(const conf_t *conf, net_link_t usual);
bool conf_states_link_speeds(const conf_t *conf);

#endif
