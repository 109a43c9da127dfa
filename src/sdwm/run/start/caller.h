// SPDX-License-Identifier: GPL-2.0-or-later
// The caller's environment: all that a child of the script which called `sdwm run` would inherit. The
// dispatcher describes it, and each worker gives it to that run's commands.
//
// A job's workers began with the environment of the run that started them, as their nodes' prologs and
// plugins have changed it. They know a digest of it, so that those changes reach every run, and nothing else
// does.
#ifndef DWM_SDWM_RUN_START_CALLER_H
#define DWM_SDWM_RUN_START_CALLER_H

#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "wire/orders.h"

// Encodes a `run_caller` from this process, so call this before anything has been changed.
bytes_t caller_describe(void);
// Puts the digest in this process's variables, for the workers that it is about to start.
void caller_leave_digest(void);

// In one of those: the limits that it began with are meant for the first run's commands, and must not end it.
void caller_shed_limits(void);

// What a worker's child must change before it becomes a command.
typedef struct {
    mode_t umask;
    int nice;                // 0 to leave it
    uint64_t ignores, heeds; // signals, a bit for each
    sigset_t blocked;
    uint32_t changed_limits; // a bit for each resource
    struct rlimit limits[RLIM_NLIMITS];
} inheritance_t;

typedef struct {
    char **variables; // as environ. The list is the caller's to free, and the entries are not
    const char *folder, *shell;
    inheritance_t inheritance;
} caller_t;

// In a worker. The strings lie in `description`. Returns false if that is malformed.
bool caller_read(bytes_t description, caller_t *caller);
// Makes only system calls, and none where the worker has the caller's setting anyway.
void caller_imitate(const inheritance_t *inheritance);

#endif
