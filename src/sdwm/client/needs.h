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
    "  -c, --cpus-per-task N  a command gets N CPUs of its own\n"                                            \
    "      --mem SIZE         it needs so much memory: 500M, 4G\n"                                           \
    "      --gpus N           it gets N GPUs, or a fraction of one such as 0.25\n"                           \
    "  -t, --time TIME        it is killed after TIME, and starts only if the job has that long: 30 is\n"    \
    "                         minutes, as in Slurm; also 0:45, 1:30:00\n"

// Which need an option that getopt_long has returned stands for; NEED_KINDS if none.
need_kind_t needs_of_option(int option);
// Returns whether it is one of these options. Dies if its value is bad. Start from `{.cpus = 1}`.
bool needs_take_option(needs_t *needs, int option, const char *value);

#endif
