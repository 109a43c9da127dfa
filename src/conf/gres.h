// SPDX-License-Identifier: GPL-2.0-or-later
// What slurm.conf and gres.conf say of one node's GPUs. Slurm itself reports their mistakes.
#ifndef DWM_CONF_GRES_H
#define DWM_CONF_GRES_H

#include "wire/gpus.h"

typedef struct {
    char file[96], type[64];
} conf_gpu_t;

typedef struct {
    char detect[16];  // AutoDetect=, or ""
    bool is_unlisted; // slurm.conf lacks the node, and gres.conf has neither GPUs nor AutoDetect= for it
    unsigned wanted;  // by the node's Gres=; 0 if slurm.conf does not say, as for a dynamic node
    unsigned count;
    conf_gpu_t gpus[WIRE_MAX_GPUS]; // those that have a file, in the order that Slurm has without AutoDetect
} conf_gres_t;

void conf_read_gres(conf_gres_t *gres, const char *slurm_conf_path, const char *gres_path, const char *node);

#endif
