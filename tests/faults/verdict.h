// SPDX-License-Identifier: GPL-2.0-or-later
// The first broken promise of a schedule, and the trace that explains it.
#ifndef DWM_TESTS_FAULTS_VERDICT_H
#define DWM_TESTS_FAULTS_VERDICT_H

#include <stdbool.h>

void verdict_begin(bool traces);
void verdict_trace(const char *format, ...) __attribute__((format(printf, 1, 2)));
void verdict_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
// NULL while all promises hold.
const char *verdict_failure(void);

#endif
