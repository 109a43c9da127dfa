// SPDX-License-Identifier: GPL-2.0-or-later
// The answer to sdwm why.
#ifndef DWM_SELECT_WHY_H
#define DWM_SELECT_WHY_H

#include <sys/types.h>

#include "common/codec.h"

// Waits for slurmctld's read locks.
void why_write(uint32_t job, uid_t user, wire_writer_t *answer);

#endif
