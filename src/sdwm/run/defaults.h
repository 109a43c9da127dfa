// SPDX-License-Identifier: GPL-2.0-or-later
// $PARALLEL, in which GNU parallel's users keep their usual options.
#ifndef DWM_SDWM_RUN_DEFAULTS_H
#define DWM_SDWM_RUN_DEFAULTS_H

// Splits the text at blanks, with a shell's quotes and backslashes but none of its expansions. Returns the
// words from index 1, as getopt wants them, in one block to free(); or NULL if a quote is never closed.
char **defaults_split(const char *text, int *count);

#endif
