// SPDX-License-Identifier: GPL-2.0-or-later
// The answer to sdwm why.
#ifndef DWM_SELECT_WHY_H
#define DWM_SELECT_WHY_H

#include <sys/types.h>

#include "common/codec.h"
#include "compat.h"

// Needs slurmctld's read locks. `job` is NULL if there is none of that id.
void why_write(const job_record_t *job, uid_t user, wire_writer_t *answer);

#endif
