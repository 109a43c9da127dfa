// SPDX-License-Identifier: MIT
// A step has one broadcast at a time. Its source is a task, or a client of the root. An epoch names one
// schedule.
#ifndef DWM_SERVICES_BCAST_MESSAGES_H
#define DWM_SERVICES_BCAST_MESSAGES_H

#include "common/message.h"

enum {
    CAST_PACKET_BYTES = (64 << 10) - 8, // with its offset, one read takes it
    CAST_NO_RANK = -1,
};

// Client to root, with only the size; and root to all.
typedef struct {
    uint64_t size;
    int64_t source_rank;
    bool has_callers; // nodes will call each other
} cast_begin_t;
MESSAGE(cast_begin, 88, size, source_rank, has_callers);

// Where a broker gets the packets from.
typedef enum {
    CAST_FED_BY_TREE, // as all do until a `cast_route` says otherwise
    CAST_FED_BY_PARENT,
    CAST_FED_BY_SOURCE,
} cast_feed_kind_t;

// Root to node.
typedef struct {
    uint32_t epoch, children;
    cast_feed_kind_t feed;
    uint64_t offset;
    const char *parent; // an endpoint, or "" for the root
} cast_route_t;
MESSAGE(cast_route, 89, epoch, children, feed, offset, parent);

// A child's first word to its parent.
typedef struct {
    uint32_t epoch;
} cast_feed_t;
MESSAGE(cast_feed, 90, epoch);

// Towards the source. It replaces an earlier one.
typedef struct {
    uint64_t offset;
    uint32_t size;
} cast_pull_t;
MESSAGE(cast_pull, 91, offset, size);

// A taker ignores what it has, and what leaves a gap.
typedef struct {
    uint64_t offset;
    bytes_t packet;
} cast_data_t;
MESSAGE(cast_data, 92, offset, packet);

// Node to root.
typedef struct {
    uint64_t bytes;
} cast_have_t;
MESSAGE(cast_have, 93, bytes);

// Node to root: it has no link to its parent.
typedef struct {
    uint32_t epoch;
} cast_broken_t;
MESSAGE(cast_broken, 94, epoch);

// Root to all, and on to the source.
MESSAGE_WITHOUT_FIELDS(cast_end, 95);

// Root to node: measure the rate from there.
typedef struct {
    uint32_t round;
    const char *endpoint; // "" for the root
} gauge_order_t;
MESSAGE(gauge_order, 96, round, endpoint);

typedef struct {
    uint32_t round;
    double bytes_per_s; // 0 after a failure
} gauge_result_t;
MESSAGE(gauge_result, 97, round, bytes_per_s);

// An empty one, as a caller's first word, asks for a flow of full ones.
typedef struct {
    bytes_t zeros;
} gauge_flow_t;
MESSAGE(gauge_flow, 98, zeros);

#endif
