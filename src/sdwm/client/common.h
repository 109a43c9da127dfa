// SPDX-License-Identifier: GPL-2.0-or-later
// What every part of `sdwm run` and `sdwm bcast` uses: lines for the user, the exit after an error, and a few
// small helpers.
#ifndef DWM_SDWM_CLIENT_COMMON_H
#define DWM_SDWM_CLIENT_COMMON_H

#include "common/codec.h"

enum {
    SDWM_EXIT_ERROR = 255
};

// A line on standard error. Control characters are replaced, since it may quote the user's text.
void sdwm_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
// The same, and then exits with SDWM_EXIT_ERROR. The other processes of the run end too.
_Noreturn void sdwm_die(const char *format, ...) __attribute__((format(printf, 1, 2)));
// The same, where the user has been told.
_Noreturn void sdwm_abort(void);
// Names what those two call, once, before the exit.
void sdwm_on_death(void (*tidy)(void));
// Draws an unfinished line on standard error, in place of the last. The functions above take it away.
void sdwm_show_bar(const char *line, int columns);
// So does this, for other output to follow.
void sdwm_hide_bar(void);
// Dies if `memory` is NULL.
void *sdwm_need(void *memory);
// Ends the writer's bytes with a NUL, which is not counted.
char *sdwm_text(wire_writer_t *writer);
// Such as "SIGTERM", for those that users send to a job.
const char *sdwm_signal_name(int signal);
// For poll: the time until then, which may be INFINITY.
int sdwm_wait_ms(double until_s);

#endif
