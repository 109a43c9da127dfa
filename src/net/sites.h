// SPDX-License-Identifier: GPL-2.0-or-later
// Finds which hosts are near each other from the rates between a few pairs. In each round a host is in at
// most one pair, and the rounds grow with the logarithm of the hosts. Pure.
#ifndef DWM_NET_SITES_H
#define DWM_NET_SITES_H

#include <stdbool.h>
#include <stdint.h>

typedef struct net_sites net_sites_t;

typedef struct {
    uint32_t a, b;
} net_pair_t;

// NULL if memory runs out. Nothing later allocates.
net_sites_t *net_sites_create(uint32_t hosts);
void net_sites_destroy(net_sites_t *sites);

// Gives the pairs to measure next, all at once, and returns how many; 0 once enough is known.
uint32_t net_sites_next_round(net_sites_t *sites, const net_pair_t **pairs);
// At most once for each of those. 0 means that it failed.
void net_sites_note(net_sites_t *sites, net_pair_t pair, double bytes_per_s);

typedef struct {
    uint32_t site; // a number that only the hosts of one site share
    bool is_slow;  // it is slow to reach from any host that was tried
} net_verdict_t;

// Judges by what is known so far, and returns the usual rate of a host's link; 0 if none is known.
double net_sites_judge(net_sites_t *sites, net_verdict_t *verdicts);

#endif
