// SPDX-License-Identifier: GPL-2.0-or-later
// What `sdwm bcast` says to its workers, one on each node, around the broadcast itself:
//
//     offer -> READY, SAME or FAILED;  the broadcast, and sum -> DONE or FAILED
#ifndef DWM_SERVICES_COPY_MESSAGES_H
#define DWM_SERVICES_COPY_MESSAGES_H

#include "common/message.h"

// Client to root to all. Of the source, only what is here travels.
typedef struct {
    const char *destination;
    bool force, preserve;
    bool follows; // another component of the job, whose copy it may find on a shared file system
    uint64_t inode, size;
    uint32_t mode;
    int64_t accessed_ns, modified_ns, changed_ns; // since 1970
} copy_offer_t;
MESSAGE(copy_offer, 112, destination, force, preserve, follows, inode, size, mode, accessed_ns, modified_ns,
        changed_ns);

// The root's answer, once the workers are there.
typedef struct {
    bytes_t nodes; // a `copy_node` for each
} copy_roster_t;
MESSAGE(copy_roster, 113, nodes);

typedef struct {
    const char *name;
} copy_node_t;
MESSAGE(copy_node, 114, name);

// Client to root to all.
typedef struct {
    uint64_t low, high; // of the XXH3 hash
} copy_sum_t;
MESSAGE(copy_sum, 115, low, high);

typedef enum {
    COPY_OFFERED,
    COPY_READY,
    COPY_SAME, // the destination is the source itself
    COPY_DONE,
    COPY_FAILED,
    COPY_LOST, // the node is, and not only its worker
} copy_state_t;

// Worker to node to root, which fills in the node, to client.
typedef struct {
    uint32_t node;
    copy_state_t state;
    const char *why; // it has failed
} copy_verdict_t;
MESSAGE(copy_verdict, 116, node, state, why);

#endif
