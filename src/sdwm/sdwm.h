// SPDX-License-Identifier: GPL-2.0-or-later
// The subcommands. Each gets its own name in argv[0], and returns the exit status.
#ifndef DWM_SDWM_H
#define DWM_SDWM_H

#include <stdbool.h>

enum {
    SDWM_EXIT_USAGE = 2
};

// Whether getopt has left that many arguments. If not, the user has been told.
bool sdwm_has_operands(int argc, char **argv, int count);
// Prints all of `help` if it is asked for, and otherwise its first line as an error. Returns the exit status.
int sdwm_print_help(const char *help, bool is_asked_for);

int sdwm_run(int argc, char **argv);
int sdwm_exec(int argc, char **argv);
int sdwm_submit(int argc, char **argv);
int sdwm_wait(int argc, char **argv);
int sdwm_cancel(int argc, char **argv);
int sdwm_bcast(int argc, char **argv);
int sdwm_status(int argc, char **argv);
int sdwm_relay(int argc, char **argv);
int sdwm_bridge(int argc, char **argv);
int sdwm_join(int argc, char **argv);
int sdwm_env(int argc, char **argv);
int sdwm_give_back(int argc, char **argv);
int sdwm_nodes(int argc, char **argv);
int sdwm_why(int argc, char **argv);
int sdwm_bench(int argc, char **argv);
int sdwm_doctor(int argc, char **argv);

#endif
