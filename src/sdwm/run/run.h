// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm run: what its files share.
#ifndef DWM_SDWM_RUN_H
#define DWM_SDWM_RUN_H

// GNU parallel's exit statuses; below these, the status is the number of commands that failed.
enum {
    RUN_EXIT_MANY_FAILED = 101,
    RUN_EXIT_ERROR = 255,
};

// In each task of the step. Only rank 0 opens `path`, where "-" is standard input; messages call it `name`.
int farm_run(const char *path, const char *name);

// Opens the list for reading, or says why not and returns -1.
int run_open_list(const char *path);

// Says what failed, with errno's text, and exits. The other ranks then end too.
_Noreturn void run_die(const char *action);

#endif
