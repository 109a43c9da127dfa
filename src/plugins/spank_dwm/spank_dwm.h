// SPDX-License-Identifier: GPL-2.0-or-later
// What the dispatcher calls in each SPANK context, and what those files may ask of each other.
#ifndef DWM_SPANK_DWM_H
#define DWM_SPANK_DWM_H

#include <slurm/spank.h>
#include <stdbool.h>

// settings.c: this step's settings, from the flags, plugstack.conf and dwm.conf. Valid from init_post_opt.

int settings_register_flags(spank_t spank);
// In sbatch, salloc and srun: sends the request along with the job.
int settings_submit(spank_t spank);

// Whether srun is to start brokers and report: the job has --dwm, or Inject=always, and never with --dwm=off.
bool settings_want_brokers(void);
// The value of --dwm-report, or NULL; "none" under --dwm=off. Its %j and %s are not yet expanded.
const char *settings_report(void);
// The policy that the flags ask for, or else "fast".
const char *settings_policy(void);
// The value of --dwm-runtime, or 0.
unsigned settings_runtime_s(void);
// In srun: the socket of the munged that Slurm uses, or "" for the default.
const char *settings_munge_socket(void);
// In srun: SrunPortRange, or two zeros.
void settings_srun_ports(unsigned *first, unsigned *last);

// This node's figures in the step's profile; NAN where unknown.
typedef struct {
    double speed, load, usable;
} node_figures_t;

// In task_init: the latest figures from the node's agent.
node_figures_t settings_node_figures(spank_t spank);

// srun.c: the root broker.
int srun_init_post_opt(spank_t spank);
int srun_local_user_init(spank_t spank);
int srun_exit(spank_t spank);

// stepd.c: the node's broker. A failure in any of these but task_init can drain the node, so they give none.
void stepd_init_post_opt(spank_t spank);
int stepd_task_init(spank_t spank);
void stepd_task_exit(spank_t spank);
void stepd_exit(spank_t spank);

// yield.c: in slurmstepd, the owner's precedence.
void yield_init_post_opt(void);
bool yield_is_shared(void);
void yield_task_init_privileged(void);
void yield_task_post_fork(spank_t spank);
void yield_task_init(void);

// slurmd.c: the agent.
void slurmd_start_agent(void);
void slurmd_stop_agent(void);

#endif
