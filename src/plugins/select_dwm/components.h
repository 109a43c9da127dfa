// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm places the components of a heterogeneous job in order, on different nodes, and never goes back. So a
// job whose first component takes the only nodes that suit its second waits for ever.
#ifndef DWM_SELECT_COMPONENTS_H
#define DWM_SELECT_COMPONENTS_H

#include "compat.h"
#include "conf/conf.h"
#include "place/place.h"

// Returns the next component of the same job that may want the same nodes as `job`, or NULL. Start with
// `last` equal to `job`.
const job_record_t *components_next_rival(const job_record_t *job, const job_record_t *last);
// Whether some nodes of `job`'s partition might not do for `rival`, however idle and fast.
bool components_is_choosy(const job_record_t *job, const job_record_t *rival);

// The component of the same job that follows `last`, or the first if that is NULL. Returns NULL after the
// last one, and for an ordinary job. During a submission, it ends before the job itself.
const job_record_t *components_next(const job_record_t *job, const job_record_t *last);

// Whether the components that see the nodes of `place` as this one does need more fast nodes than there are.
// Slurm starts no two of them on one node, but tests each by itself.
bool components_outnumber_fast_nodes(const job_record_t *job, const conf_t *conf, const place_t *place);

#endif
