// SPDX-License-Identifier: GPL-2.0-or-later
// What --help prints for the subcommands in sdwm-admin. The first line of each is its usage.
#ifndef DWM_ADMIN_HELP_H
#define DWM_ADMIN_HELP_H

extern const char NODES_HELP[], WHY_HELP[], REPORT_HELP[], REPLAY_HELP[], BENCH_HELP[], MODEL_HELP[],
    DOCTOR_HELP[];

#endif
