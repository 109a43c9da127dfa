// SPDX-License-Identifier: GPL-2.0-or-later
#ifndef DWM_SHARE_PRIORITY_H
#define DWM_SHARE_PRIORITY_H

#include <stdbool.h>
#include <sys/types.h>

// Gives a process, or with 0 the caller, the lowest priorities for CPU and disk. It cannot raise the first
// again. Returns false, with errno, on failure.
bool priority_lower(pid_t pid);

#endif
