// SPDX-License-Identifier: GPL-2.0-or-later
// What the dispatcher calls in each SPANK context, and what those files may ask of each other.
#ifndef DWM_SPANK_DWM_H
#define DWM_SPANK_DWM_H

#include <slurm/spank.h>
#include <stdbool.h>
#include <stdint.h>

#define BROKER_PROGRAM DWM_LIBEXECDIR "/dwm-broker"
// From srun to slurmstepd, as WIRE_ROOT_PORT_ENV is.
#define BROKER_MUNGE_ENV "SLURM_DWM_MUNGE_SOCKET"
#define BROKER_SECRET_ENV "SLURM_DWM_SECRET"
#define BROKER_MEMORY_ENV "SLURM_DWM_BROKER_MEMORY"
#define BROKER_CONNECTIONS_ENV "SLURM_DWM_BROKER_CONNECTIONS"

// settings.c: this step's settings, from the flags, plugstack.conf and dwm.conf. Valid from init_post_opt.

int settings_register_flags(spank_t spank);
// In slurmstepd, once Slurm has passed on the flags that it has.
void settings_recover_flags(spank_t spank);
// In sbatch, salloc and srun: sends the request along with the job.
void settings_submit(spank_t spank);
// In those too: says why, and exits. Slurm ignores a failed hook of a plugin that is optional in
// plugstack.conf.
_Noreturn void settings_refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Whether any flag is this command's own, and not inherited from its job.
bool settings_has_own_flag(void);
// Whether there is a flag, own or inherited, and no --dwm=off.
bool settings_asks_for_brokers(void);
// Whether srun is to start brokers and report: the job has --dwm, or Inject=always, and never with --dwm=off.
bool settings_want_brokers(void);
// The value of --dwm-report, or NULL; "none" under --dwm=off. Its %j and %s are not yet expanded.
const char *settings_report(void);
// Whether that is "none".
bool settings_silence_report(void);
// The policy that the flags ask for, or else "fast".
const char *settings_policy(void);
// The flag that asks for a floor, as "--dwm-min-speed", or NULL.
const char *settings_floor_flag(void);
// The value of --dwm-runtime, or 0.
unsigned settings_runtime_s(void);
// In srun: the socket of the munged that Slurm uses, or "" for the default.
const char *settings_munge_socket(void);
// In srun: SrunPortRange, or two zeros.
void settings_srun_ports(unsigned *first, unsigned *last);

// This node's figures in the step's profile; NAN where unknown.
typedef struct {
    double speed, load, usable;
    uint32_t profile, cpus; // for which they hold; no CPUs if they are those of GPUs
} node_figures_t;

// In slurmstepd: the variable that has Slurm's numbers of the step's GPUs.
const char *settings_gpus_variable(spank_t spank);
// In task_init: the latest figures from the node's agent.
node_figures_t settings_node_figures(spank_t spank);

// floor.c: a floor without the select plugin, which alone can apply it.

// In sbatch, salloc and srun: exits, after saying why, if a new job's floor would be ignored.
void floor_check_submission(spank_t spank);
// In srun and in a batch script's task: warns if the job has started without its floor.
void floor_warn_in_srun(spank_t spank);
void floor_warn_in_task(spank_t spank);

// srun.c: the root broker.
// The value of --jobid, or 0.
uint32_t srun_named_job(void);
void srun_init_post_opt(void);
int srun_local_user_init(spank_t spank);

// shrunk.c
void shrunk_follow_job(void);

// stepd.c: the node's broker, or the script's. A failure in any of these but task_init can drain the node, so
// they give none.
void stepd_init_post_opt(spank_t spank);
void stepd_task_post_fork(spank_t spank);
void stepd_task_init_privileged(spank_t spank);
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
