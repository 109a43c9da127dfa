// SPDX-License-Identifier: MIT
#ifndef DWM_WIRE_USAGE_H
#define DWM_WIRE_USAGE_H

#include "common/message.h"

// What a node has measured so far.
typedef struct {
    uint32_t ranks;   // of an mpirun
    double yielded_s; // NAN if the node is not shared
    double began_s;   // when the measuring did, by this host's clock
    bytes_t measured; // as wire_put_measured writes it; empty if nothing has come
} usage_share_t;

#endif
