// SPDX-License-Identifier: GPL-2.0-or-later
// The job's time limit, for the queue's commands. Slurm is asked only for their sake.
#ifndef DWM_SERVICES_EXECUTORS_LIMIT_H
#define DWM_SERVICES_EXECUTORS_LIMIT_H

#include "overlay/root.h"

typedef struct limit limit_t;

limit_t *limit_create(root_t *root, void (*on_answer)(void *owner), void *owner);
// The time that the job must have left for a command of this length, or of 0, to start.
double limit_needed_s(double time_s);
// The time that the job has left, for such a command. NAN until Slurm has answered; but one of length 0 does
// not wait for the first answer.
double limit_left_s(limit_t *limit, double time_s);

#endif
