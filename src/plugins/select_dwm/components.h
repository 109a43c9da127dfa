// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm places the components of a heterogeneous job in order, on different nodes, and never goes back. So a
// job whose first component takes the only nodes that suit its second waits for ever.
#ifndef DWM_SELECT_COMPONENTS_H
#define DWM_SELECT_COMPONENTS_H

#include "compat.h"

// Returns the next component of the same job that may want the same nodes as `job`, or NULL. Start with
// `last` equal to `job`.
const job_record_t *components_next_rival(const job_record_t *job, const job_record_t *last);
// Whether some nodes of `job`'s partition might not do for `rival`, however idle and fast.
bool components_is_choosy(const job_record_t *job, const job_record_t *rival);

#endif
