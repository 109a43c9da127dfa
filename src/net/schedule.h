// SPDX-License-Identifier: GPL-2.0-or-later
// The tree along which a broadcast's packets are forwarded. Pure.
#ifndef DWM_NET_SCHEDULE_H
#define DWM_NET_SCHEDULE_H

#include <stdbool.h>
#include <stdint.h>

enum {
    NET_NO_PARENT = -1
};

typedef struct {
    const char *place; // its switches from the top down, with dots between; "" if they are unknown
    bool is_absent;
    bool is_slow; // it would hold up those behind it
    // Set by net_schedule
    int32_t parent;
    uint32_t children;
} net_host_t;

typedef struct {
    double size_bytes, packet_bytes;
    double bytes_per_s; // of a host's link
    uint32_t most_children;
} net_cast_t;

// How many switches two places share.
unsigned net_closeness(const char *a, const char *b);

// The data enters each place once, and leaves it once. Slow hosts are leaves, beyond `most_children`, unless
// their place has no others. Returns false if memory ran out.
bool net_schedule(net_host_t *hosts, uint32_t count, uint32_t source, net_cast_t cast);

#endif
