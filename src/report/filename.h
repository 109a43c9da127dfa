// SPDX-License-Identifier: MIT
// Slurm's patterns for file names, as far as they are the same for all tasks of a step.
#ifndef DWM_REPORT_FILENAME_H
#define DWM_REPORT_FILENAME_H

#include <limits.h>

#include "report/report.h"

// Expands %j, %J, %s, %A, %a, %x and %% with the report's job, step, array and name. Digits after the % pad a
// number with zeros, and any other % stays. Returns false, with errno, if the path is too long.
bool report_expand(const report_t *report, const char *pattern, char path[PATH_MAX]);
// Whether the pattern has a % with one of these letters.
bool report_pattern_has(const char *pattern, const char *letters);
// Gives the path that report_save would try first, and the errno that it is bound to meet there, or 0. ENOENT
// means that the folder is missing, but could be made. A relative path starts in the open `folder`.
int report_check_file(const report_t *report, const char *pattern, int folder, char path[PATH_MAX]);

#endif
