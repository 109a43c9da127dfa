// SPDX-License-Identifier: GPL-2.0-or-later
// The options with which `sdwm run`, `exec` and `submit` say what a command needs.
#ifndef DWM_SDWM_CLIENT_NEEDS_H
#define DWM_SDWM_CLIENT_NEEDS_H

#include <getopt.h>

#include "sched/needs.h"

enum {
    NEEDS_OPTION_MEM = 1024,
    NEEDS_OPTION_GPUS,
};

// For getopt_long, and for --help.
#define NEEDS_SHORT_OPTIONS "c:t:"
// clang-format off
#define NEEDS_LONG_OPTIONS                                                                                   \
    {"cpus-per-task", required_argument, NULL, 'c'}, {"mem", required_argument, NULL, NEEDS_OPTION_MEM},     \
    {"gpus", required_argument, NULL, NEEDS_OPTION_GPUS}, {"time", required_argument, NULL, 't'}
// clang-format on
#define NEEDS_USAGE                                                                                          \
    "  -c, --cpus-per-task N  give the command N CPUs of its own\n"                                          \
    "      --mem SIZE         let it use this much memory, such as 4G; more kills it\n"                      \
    "      --gpus N           give it N GPUs, or a fraction of one such as 0.25\n"                           \
    "  -t, --time TIME        kill it after TIME, and start it only if the job has that long left;\n"        \
    "                         TIME is as in Slurm: 30 (minutes), 0:45 or 1:30:00\n"

// Which need an option that getopt_long has returned stands for; NEED_KINDS if none.
need_kind_t needs_of_option(int option);
// Returns whether it is one of these options. Dies if its value is bad. Start from `{.cpus = 1}`.
bool needs_take_option(needs_t *needs, int option, const char *value);

#endif
