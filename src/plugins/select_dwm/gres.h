// SPDX-License-Identifier: GPL-2.0-or-later
// Reads Slurm's records of GRES, and hides some GPUs from cons_tres for the length of a trial.
#ifndef DWM_SELECT_GRES_H
#define DWM_SELECT_GRES_H

#include "compat.h"
#include "place/devices.h"

enum {
    GRES_MAX_WISHES = 4
};

// A job has one wish for each type of GPU, or of a share in one, that it asks for.
typedef struct {
    unsigned count;
    const gres_state_t *each[GRES_MAX_WISHES];
} gres_wishes_t;

gres_wishes_t gres_wishes_of(const job_record_t *job);

bool gres_has_gpus(const node_record_t *node);
// How many GPUs the node has, and how many of them jobs hold.
uint16_t gres_count_gpus(const node_record_t *node, uint16_t *busy);
// How many the job takes on each of so many nodes. A share in a GPU counts as one.
uint64_t gres_gpus_wanted(const job_record_t *job, uint32_t nodes);

// Returns how many GPUs Slurm counts on the node.
unsigned gres_describe(const job_record_t *job, const place_job_t *shape, const gres_state_t *wish,
                       const node_record_t *node, place_devices_t *devices);

// These three take an entry of a job's gres_list_req, for any GRES. The first returns NULL if the entry
// cannot be read, and then the others must not be called.
const gres_job_state_t *gres_asked(const gres_state_t *wish);
// How many of that name and type the node has.
uint64_t gres_count(const gres_state_t *wish, const node_record_t *node, bool only_free);
// How many the last trial for a start gave the wish on a node.
uint64_t gres_selected(const gres_state_t *wish, size_t node_index);

// Marks free GPUs as allocated, or as free again.
void gres_hide(const node_record_t *node, uint64_t set, bool hidden);

#endif
