// SPDX-License-Identifier: GPL-2.0-or-later
// Stands between a program and one function of a shared library, as LD_PRELOAD would. A plugin is loaded too
// late for its own symbols to do that.
#ifndef DWM_SPANK_REDIRECT_H
#define DWM_SPANK_REDIRECT_H

#include <stdbool.h>

// From now on, the main program's calls of `name` go to `replacement`; those of libraries do not. Returns
// false, having changed nothing, if the program does not call it through the dynamic linker.
bool redirect_calls(const char *name, void *replacement);

#endif
