// SPDX-License-Identifier: GPL-2.0-or-later
// Gives idle nodes back to Slurm. The root chooses them, and a client, the giver, deals with Slurm:
//
//     root                                     giver
//     closes the nodes, and offers them   ->
//                                         <-   accepts those on which the user has no step
//     dismisses their workers, and says go ->
//                                         <-   has Slurm take them, and says that it is done
//
// The workers leave first, so that Slurm has nothing to kill there, and srun nothing to complain of. Names
// are joined with commas, the slowest node's first.
#ifndef DWM_SERVICES_SHRINK_MESSAGES_H
#define DWM_SERVICES_SHRINK_MESSAGES_H

#include "wire/protocol.h"

// A giver's first word, and the root's answer. Nodes are given back for as long as any giver is there.
typedef struct {
    bool is_once; // Slurm resizes a job only once. In the answer: and it has.
} shrink_attach_t;
MESSAGE(shrink_attach, 240, is_once);

// From a run: all the nodes that it will need no more. A run that has sent none may need any.
typedef struct {
    bytes_t nodes; // node N is bit N % 8 of byte N / 8
} shrink_spare_t;
MESSAGE(shrink_spare, 241, nodes);

typedef struct {
    uint32_t step; // of the brokers
    bool has_plugin;
    const char *names;
} shrink_offer_t;
MESSAGE(shrink_offer, 242, step, has_plugin, names);

// With none, the offer is over.
typedef struct {
    const char *names; // in the offer's order
} shrink_accept_t;
MESSAGE(shrink_accept, 243, names);

MESSAGE_WITHOUT_FIELDS(shrink_go, 244);

typedef struct {
    bool has_given_all; // that it had accepted
} shrink_done_t;
MESSAGE(shrink_done, 245, has_given_all);

#endif
