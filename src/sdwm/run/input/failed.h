// SPDX-License-Identifier: GPL-2.0-or-later
// --retry-failed: the list is made of the commands that a joblog has as failed.
#ifndef DWM_SDWM_RUN_FAILED_H
#define DWM_SDWM_RUN_FAILED_H

#include <stdbool.h>
#include <stdint.h>

typedef struct failed failed_t;

// Dies if the file is no joblog, or may have only a part of such a command.
failed_t *failed_open(const char *path);
void failed_close(failed_t *failed);

// Gives each number whose latest entry is a failure, from the lowest. The text lasts until the next call.
// Dies if it is not as a run has written it.
bool failed_next(failed_t *failed, uint64_t *number, uint64_t *line, const char **command);

#endif
