// SPDX-License-Identifier: GPL-2.0-or-later
// Between a step's root and the script's broker. The first message is the step_attach of wire/protocol.h.
#ifndef DWM_SERVICES_SCRIPT_MESSAGES_H
#define DWM_SERVICES_SCRIPT_MESSAGES_H

#include "wire/usage.h"

typedef struct {
    bool takes_over; // the step is an mpirun's, and part of its report
} script_welcome_t;
MESSAGE(script_welcome, 208, takes_over);

// When a node joins; and, if the script's broker has taken over, whenever it has new figures.
typedef struct {
    uint32_t id;
    const char *name;
    double speed, load, usable;
    usage_share_t share;
} script_node_t;
MESSAGE(script_node, 209, id, name, speed, load, usable, share.ranks, share.yielded_s, share.began_s,
        share.measured);

// The root has made a report of its own.
typedef struct {
    bool has_queue; // that has had commands
} script_reported_t;
MESSAGE(script_reported, 210, has_queue);

// The script has ended, and Slurm is about to kill what it has left. The root hangs up when it has no more to
// say.
MESSAGE_WITHOUT_FIELDS(script_end, 211);

#endif
