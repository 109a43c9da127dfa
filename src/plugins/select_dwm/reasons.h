// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm's reasons for which a job waits, in words.
#ifndef DWM_SELECT_REASONS_H
#define DWM_SELECT_REASONS_H

// `name` is as squeue shows it, such as "Resources". The result is never NULL, and follows "the job waits:".
const char *reasons_explain(const char *name);

#endif
