// SPDX-License-Identifier: GPL-2.0-or-later
// With `sbatch -c4` and `sdwm run -j4`, the one task is split in four.
#ifndef DWM_SCHED_SPLIT_H
#define DWM_SCHED_SPLIT_H

#include "sched/capacity.h"

// The largest equal needs of which the nodes can run so many at once, or as many as they have CPUs. The GPUs
// are divided too, since each task had some. It gives a task's share if that would be no more than the tasks,
// or if only some nodes have GPUs.
needs_t split_tasks(const capacity_node_t *nodes, uint32_t count, uint32_t slots);

#endif
