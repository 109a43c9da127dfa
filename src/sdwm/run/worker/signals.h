// SPDX-License-Identifier: GPL-2.0-or-later
// The signals that reach a worker, sorted by what they mean for its command.
#ifndef DWM_SDWM_RUN_SIGNALS_H
#define DWM_SDWM_RUN_SIGNALS_H

#include <stdbool.h>

// Warnings are what `sbatch --signal` and `scancel --signal` send to a program that may handle it and go on.
// A command gets its own from Slurm. These are their names in a shell's trap.
#define SIGNALS_WARNING_NAMES "USR1 USR2 ALRM XCPU QUIT"
bool signals_is_warning(int signal);

typedef struct {
    int stop, warning;  // the first of each kind, or 0
    bool was_continued; // as after `scontrol suspend`, and just before Slurm ends a job
    bool child_has_news;
} signals_t;

// Blocks all those. Returns a descriptor that is readable while one is pending.
int signals_watch(void);
// Takes the pending ones.
signals_t signals_take(int fd);

#endif
