// SPDX-License-Identifier: GPL-2.0-or-later
// The plugin's entry points, which pass each hook to the file of its context.
#include "spank_dwm.h"
#include "steps.h"

#include "script.h"
#include "verdict.h"

// NOLINTNEXTLINE(misc-redundant-expression): the macro is Slurm's
SPANK_PLUGIN(dwm, 1)

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
    if (spank_context() == S_CTX_SLURMD) {
        slurmd_start_agent();
        return 0;
    }
    if (spank_context() == S_CTX_LOCAL)
        shrunk_follow_job();
    if (spank_context() != S_CTX_JOB_SCRIPT)
        settings_register_flags(spank);
    return 0;
}

int slurm_spank_init_post_opt(spank_t spank, int argc, char **argv)
{
    switch (spank_context()) {
    case S_CTX_ALLOCATOR:
        floor_check_submission(spank);
        settings_submit(spank);
        script_init_post_opt();
        verdict_init_post_opt();
        return 0;
    case S_CTX_LOCAL:
        floor_check_submission(spank);
        settings_submit(spank);
        steps_init_post_opt(spank);
        srun_init_post_opt();
        return 0;
    case S_CTX_REMOTE:
        settings_recover_flags(spank);
        yield_init_post_opt();
        stepd_init_post_opt(spank);
        return 0;
    default:
        return 0;
    }
}

int slurm_spank_local_user_init(spank_t spank, int argc, char **argv)
{
    floor_warn_in_srun(spank);
    return srun_local_user_init(spank);
}

int slurm_spank_task_init_privileged(spank_t spank, int argc, char **argv)
{
    yield_task_init_privileged();
    stepd_task_init_privileged(spank);
    return 0;
}

int slurm_spank_task_post_fork(spank_t spank, int argc, char **argv)
{
    yield_task_post_fork(spank);
    stepd_task_post_fork(spank);
    return 0;
}

int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
    yield_task_init();
    floor_warn_in_task(spank);
    return stepd_task_init(spank);
}

int slurm_spank_task_exit(spank_t spank, int argc, char **argv)
{
    verdict_task_exit(spank);
    stepd_task_exit(spank);
    return 0;
}

int slurm_spank_exit(spank_t spank, int argc, char **argv)
{
    if (spank_context() == S_CTX_REMOTE)
        stepd_exit(spank);
    return 0;
}

int slurm_spank_slurmd_exit(spank_t spank, int argc, char **argv)
{
    slurmd_stop_agent();
    return 0;
}
