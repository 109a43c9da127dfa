// SPDX-License-Identifier: GPL-2.0-or-later
// The job's time limit, for commands that say how long they may take. Slurm is asked only for their sake.
#ifndef DWM_SERVICES_EXECUTORS_LIMIT_H
#define DWM_SERVICES_EXECUTORS_LIMIT_H

#include "overlay/root.h"

typedef struct limit limit_t;

limit_t *limit_create(root_t *root, void (*on_answer)(void *owner), void *owner);
// The time that the job has left, for a command of this length. NAN until Slurm has answered.
double limit_left_s(limit_t *limit, double time_s);

#endif
