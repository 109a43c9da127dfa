// SPDX-License-Identifier: GPL-2.0-or-later
// How much of each node a job asks for. Both functions need a job with details and a partition.
#ifndef DWM_SELECT_SHAPE_H
#define DWM_SELECT_SHAPE_H

#include "compat.h"
#include "place/demand.h"

// In equal parts on so many nodes, or on more if no node is large enough.
place_shape_t shape_on(const job_record_t *job, uint32_t nodes);
// In the smallest parts into which Slurm may split it.
place_shape_t shape_of_parts(const job_record_t *job);

#endif
