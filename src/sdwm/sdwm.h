// SPDX-License-Identifier: GPL-2.0-or-later
// The subcommands. Each gets its own name in argv[0], and returns the exit status.
#ifndef DWM_SDWM_H
#define DWM_SDWM_H

enum {
    SDWM_EXIT_USAGE = 2
};

int sdwm_run(int argc, char **argv);
int sdwm_bcast(int argc, char **argv);
int sdwm_nodes(int argc, char **argv);
int sdwm_why(int argc, char **argv);
int sdwm_bench(int argc, char **argv);
int sdwm_doctor(int argc, char **argv);

#endif
