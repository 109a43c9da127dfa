// SPDX-License-Identifier: GPL-2.0-or-later
// In place of steps.c, in a build without Slurm's source. That has no select/dwm to describe a job's nodes.
#include "steps.h"

void steps_init_post_opt(spank_t spank)
{
}
