// SPDX-License-Identifier: GPL-2.0-or-later
// Chooses the shell that reads the commands.
#ifndef DWM_SDWM_RUN_SHELL_H
#define DWM_SDWM_RUN_SHELL_H

#include <stdbool.h>

// A run's shell, for a run among its commands, which has no shell above it on its node.
#define SHELL_OF_RUN_ENV "DWM_SHELL"

// As GNU parallel chooses it: $PARALLEL_SHELL, the nearest shell among this process's ancestors, $SHELL, or
// sh. Only shells like sh count.
const char *shell_find(void);

// Arguments are quoted for these.
bool shell_is_like_sh(const char *path);

#endif
