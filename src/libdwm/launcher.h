// SPDX-License-Identifier: MIT
// Tells from the environment what started this process. Launchers nest, and their variables are inherited by
// processes that are none of their tasks, so a variable alone proves nothing.
#ifndef DWM_LIBDWM_LAUNCHER_H
#define DWM_LIBDWM_LAUNCHER_H

#include <stdbool.h>
#include <stdint.h>

#include "wire/protocol.h"

typedef enum {
    LAUNCHER_NONE,
    LAUNCHER_PLUGIN, // srun, whose SPANK plugin has started the brokers
    LAUNCHER_PMIX,
    LAUNCHER_SRUN, // with neither the plugin's brokers nor PMIx
    LAUNCHER_PMI,  // the mpiexec of MPICH or Intel MPI
} launcher_kind_t;

typedef struct {
    launcher_kind_t kind;
    uint32_t tasks, local_tasks; // 0 if only PMIx knows
    uint32_t local_id;
    bool heterogeneous; // a step of several components
    bool lacks_broker;  // srun started a root broker, but this node no broker of its own
} launcher_t;

launcher_t launcher_find(void);

// Marks this process as the launcher's task, so that what it starts from now on finds no launcher.
void launcher_claim(void);
enum {
    LAUNCHER_CLAIM_BYTES = 3 * WIRE_TEXT_BYTES
};
// The same mark as NAME=VALUE, for children that get none of the launcher's variables. `job` is their
// SLURM_JOB_ID, which on a lent node is not this process's.
const char *launcher_claim_without_step(const char *job, char entry[LAUNCHER_CLAIM_BYTES]);
// Whether a task of this Slurm job has done that, and then started this process.
bool launcher_is_inside_rank(void);

// For a program that has found no launcher. Returns how many tasks its Slurm job has, unless a rank or sdwm
// run has started it, or it has asked before; then, as outside a job, 0.
uint32_t launcher_claim_job(void);

// Those of this step on this node.
uint32_t launcher_local_tasks(void);
// Returns 0 for Slurm's task, whose parent is slurmstepd, and where there is none.
uint32_t launcher_parent_in_task(uint32_t pid);

// Slurm's name for this node, or else the host's.
const char *launcher_node_name(char name[WIRE_TEXT_BYTES]);

// A variable's value as a number, or 0.
uint32_t launcher_number(const char *name);

#endif
