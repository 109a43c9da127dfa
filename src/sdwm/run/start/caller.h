// SPDX-License-Identifier: GPL-2.0-or-later
// The caller's environment: all that a child of the script which called `sdwm run` would inherit. The
// dispatcher notes it and passes it to the workers, which give it to the commands.
#ifndef DWM_SDWM_RUN_CALLER_H
#define DWM_SDWM_RUN_CALLER_H

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

typedef struct {
    char **variables;   // as environ
    const char *folder; // NULL if it has been removed
    const char *shell;
    mode_t umask;
    int nice;
    sigset_t ignored, blocked;
    bool has_limits; // those of a login node are for Slurm to pass on, or not
    struct rlimit limits[RLIM_NLIMITS];
} caller_t;

// Takes it from this process, so call this before anything has been changed.
void caller_note(void);
// Puts it in this process's variables, for the workers that it is about to start.
void caller_send(void);
// In such a worker. The variables then also have what a TaskProlog or a plugin has set for this node.
void caller_receive(void);

// After caller_note or caller_receive.
const caller_t *caller_get(void);
// Gives this process the caller's umask, priority, signals and limits, which its children then inherit at no
// cost.
void caller_imitate(const caller_t *model);

#endif
