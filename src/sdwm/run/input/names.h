// SPDX-License-Identifier: GPL-2.0-or-later
// Tells a mistyped {name} from braces that are the shell's or another program's, as in {a,b} or {print $1}.
// Both take the text between the braces.
#ifndef DWM_SDWM_RUN_NAMES_H
#define DWM_SDWM_RUN_NAMES_H

#include "sdwm/run/input/template.h"

// Whether it is only words, as the name of a column usually is.
bool names_is_wordlike(const char *text, size_t size);
// The name that differs from it by no more than a slip of the hand, or NULL.
const char *names_find_similar(const values_t *names, const char *text, size_t size);

#endif
