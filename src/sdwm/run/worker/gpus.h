// SPDX-License-Identifier: GPL-2.0-or-later
// The GPUs that a task sees, and which of them a command gets. A set goes by their places in its lists.
#ifndef DWM_SDWM_RUN_GPUS_H
#define DWM_SDWM_RUN_GPUS_H

#include "services/executors/messages.h"

// All that describes a task's GPUs.
#define GPUS_VARIABLES                                                                                       \
    "SLURM_STEP_GPUS SLURM_GPUS_ON_NODE SLURM_SHARDS_ON_NODE CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES "     \
    "GPU_DEVICE_ORDINAL ZE_AFFINITY_MASK CUDA_MPS_* DWM_GPU_SCOPE"

// `local_tasks` is 0 for the tasks of a step. The second call follows once the task knows its place.
void gpus_prepare(uint32_t local_tasks);
void gpus_take_place(uint32_t local_id);
// With commas between.
const char *gpus_names(void);
// Those of a command that has no needs.
gpuset_t gpus_share(void);

// The root books GPUs only among the commands of one step. This keeps the next command's from those of the
// job's other steps. Returns 0 once it has them, or needs none; else the seconds after which to try again.
double gpus_claim(const worker_binding_t *binding);
// After the command, or when no command waits any more.
void gpus_release(void);
bool gpus_are_used_by(const worker_binding_t *binding);
// Puts the command's in a list of variables. The entries last until the next call.
void gpus_name(const worker_binding_t *binding, char ***variables);

#endif
