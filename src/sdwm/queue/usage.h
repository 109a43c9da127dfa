// SPDX-License-Identifier: GPL-2.0-or-later
// What the command lines of `sdwm exec`, `submit`, `wait` and `cancel` have in common. Since a low exit
// status is a command's or a count, a mistake gives SDWM_EXIT_ERROR.
#ifndef DWM_SDWM_QUEUE_USAGE_H
#define DWM_SDWM_QUEUE_USAGE_H

#include "common/message.h"

// Call it first. It fills closed standard streams, and names the program for getopt.
void usage_begin(char **argv);
// For an option that getopt has returned and that is not the subcommand's own: -h, or a mistake.
_Noreturn void usage_exit(const char *usage, int option);
// The words from `optind` on, each with its NUL. Dies if there is none, or too much.
bytes_t usage_command(int argc, char **argv);
// Dies unless the text has ids, which are then appended. `what` says where it is from.
void usage_ids(wire_writer_t *ids, const char *what, const char *text);
// For the words of usage_command.
_Noreturn void usage_die_of_refusal(const char *refusal, bytes_t words);

#endif
