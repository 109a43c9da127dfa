// SPDX-License-Identifier: GPL-2.0-or-later
// Gives each running command GPUs of its own, of those that Slurm shows to its task.
#ifndef DWM_SDWM_RUN_GPUS_H
#define DWM_SDWM_RUN_GPUS_H

#include <stdint.h>

// All that describes a task's GPUs. A command must have the worker's very entries, which gpus_claim rewrites.
#define GPUS_VARIABLES                                                                                       \
    "SLURM_STEP_GPUS SLURM_GPUS_ON_NODE SLURM_SHARDS_ON_NODE CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES "     \
    "GPU_DEVICE_ORDINAL ZE_AFFINITY_MASK CUDA_MPS_* DWM_GPU_SCOPE"

// Call this before the commands' environment is noted. `local_tasks` is 0 for the tasks of a step.
void gpus_prepare(uint32_t local_tasks);
// Claims GPUs for the next command, and names them in its environment. Returns 0 if it has them, or needs
// none; else the seconds after which to try again.
double gpus_claim(void);
// After the command, or when no command waits any more.
void gpus_release(void);

#endif
