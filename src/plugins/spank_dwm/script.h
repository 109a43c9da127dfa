// SPDX-License-Identifier: GPL-2.0-or-later
// The broker of a job's script: of the batch script, of an interactive step's shell, or of salloc's command.
#ifndef DWM_SPANK_SCRIPT_H
#define DWM_SPANK_SCRIPT_H

#include "spank_dwm.h"
#include "wire/launch.h"

enum {
    // Longer than the broker allows itself, the saving of a report included.
    SCRIPT_FAREWELL_MS = 15000,
};

// Whether the job's flags ask for reports.
bool script_is_wanted(void);
// As launch_broker, of which it completes the settings. `variables` are the script's.
pid_t script_launch(launch_t *launch, char *const *variables, int listener, int lifeline);

// In salloc and sbatch.
void script_init_post_opt(void);
// In srun: tells that broker, if there is one, of a step that has no root to do so.
void script_note_step(uint32_t job, uint32_t step);

#endif
