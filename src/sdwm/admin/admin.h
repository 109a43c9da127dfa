// SPDX-License-Identifier: GPL-2.0-or-later
// What the subcommands in sdwm-admin share.
#ifndef DWM_SDWM_ADMIN_H
#define DWM_SDWM_ADMIN_H

#include <stdbool.h>

#include "sdwm/admin/help.h"
#include "sdwm/sdwm.h"

// Reads the options of a subcommand that takes at most --json (pass NULL if not) and `operands` others, which
// are then at argv[optind]. Returns -1 to go on, or else the exit status.
int admin_parse_options(int argc, char **argv, const char *help, bool *json, int operands);

// Says that the user's `value`, quoted after `message`, will not do. Returns the exit status.
int admin_refuse(const char *message, const char *value);

int sdwm_model(int argc, char **argv);
int sdwm_replay(int argc, char **argv);
int sdwm_report(int argc, char **argv);

#endif
