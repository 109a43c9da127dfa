// SPDX-License-Identifier: GPL-2.0-or-later
// Chooses among the GPUs of one node. A job goes at the pace of the slowest that it gets.
#ifndef DWM_PLACE_DEVICES_H
#define DWM_PLACE_DEVICES_H

#include "place/place.h"
#include "wire/gpus.h"

// Sets of GPUs have a bit for each of Slurm's indexes.
typedef struct {
    uint64_t suited; // of the type that the job asks for
    uint64_t free;
    unsigned least, likely; // how many the job takes on this node; at least 1
    bool is_open;           // the job gets any or all of them, whatever is chosen here
} place_devices_t;

typedef struct {
    wire_gpu_t pace; // of the slowest that the job would get
    float benchmark; // the best that this could ever be
    bool has_room;
    bool is_suited;       // it would have room if all were free
    uint64_t too_slow;    // free ones under the floor, on a node that has enough others
    uint64_t passed_over; // those, and the free ones that the policy likes clearly less than the chosen
} place_pick_t;

// Of `place` it needs only the job and the reference.
place_pick_t place_pick_devices(const place_t *place, const wire_gpus_t *gpus,
                                const place_devices_t *devices);

#endif
