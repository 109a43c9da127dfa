// SPDX-License-Identifier: GPL-2.0-or-later
// A job's variables describe the nodes that it began with. These give the values for the nodes that it has
// now, one NAME=VALUE to a line. A variable that no longer describes the whole job, since the user or a step
// has set it, is left alone.
#ifndef DWM_SDWM_ELASTIC_RESIZED_H
#define DWM_SDWM_ELASTIC_RESIZED_H

#include <stdint.h>
#include <stdio.h>

// The lists are as in slurm.h.
typedef struct {
    uint32_t job;
    const char *old_nodes, *nodes;
    const char *hostlist; // of `nodes`
    uint32_t gpus;        // on those; 0 if unknown
} resized_t;

// Goes by this process's variables. Prints nothing if the job has all its nodes.
void resized_print(const resized_t *job, FILE *out);

#endif
