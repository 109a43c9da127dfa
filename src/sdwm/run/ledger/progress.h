// SPDX-License-Identifier: GPL-2.0-or-later
// Progress on standard error: a bar on a terminal, or a plain line now and then.
#ifndef DWM_SDWM_RUN_PROGRESS_H
#define DWM_SDWM_RUN_PROGRESS_H

#include <stdbool.h>

#include "sdwm/run/ledger/halt.h"

// Without a terminal there is none unless it is `asked` for.
// A bar would wipe out a line that a command has only begun; without `may_draw` there is none.
void progress_begin(bool asked, bool may_draw);
// Shows it if that is due, and returns when it next is.
double progress_show(halt_counts_t counts, double now_s);
void progress_end(halt_counts_t counts);

#endif
