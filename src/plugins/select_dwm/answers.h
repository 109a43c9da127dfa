// SPDX-License-Identifier: GPL-2.0-or-later
// What the controller tells sdwm, as far as PrivateData allows.
#ifndef DWM_SELECT_ANSWERS_H
#define DWM_SELECT_ANSWERS_H

#include <sys/types.h>

#include "common/codec.h"
#include "wire/query.h"

// Writes the answer to an authenticated user's question. It may wait for slurmctld's locks, and refuses if
// answers have held those for too long.
void answers_write(const wire_question_t *question, uid_t user, wire_writer_t *answer);

#endif
