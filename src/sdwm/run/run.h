// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm run. One process, the dispatcher, reads the list (input/), hands commands out (farm/) and keeps the
// output and the log (ledger/). It is a client of the brokers, whose tasks are workers (worker/).
#ifndef DWM_SDWM_RUN_H
#define DWM_SDWM_RUN_H

#include "common/codec.h"

// GNU parallel's exit statuses; below these, the status is the number of commands that failed.
enum {
    RUN_EXIT_MANY_FAILED = 101,
    RUN_EXIT_ERROR = 255,
};

// A line on standard error. Control characters are replaced, since it may quote the user's text.
void run_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
// The same, and then exits with RUN_EXIT_ERROR. The other processes of the run end too.
_Noreturn void run_die(const char *format, ...) __attribute__((format(printf, 1, 2)));
// The same, where the user has been told.
_Noreturn void run_abort(void);
// Names what those two call, once, before the exit.
void run_on_death(void (*tidy)(void));
// Draws an unfinished line on standard error, in place of the last. The functions above take it away.
void run_show_bar(const char *line, int columns);
// So does this, for other output to follow.
void run_hide_bar(void);
// Dies if `memory` is NULL.
void *run_need(void *memory);
// Ends the writer's bytes with a NUL, which is not counted.
char *run_text(wire_writer_t *writer);
// Such as "SIGTERM", for those that users send to a job.
const char *run_signal_name(int signal);
// For poll: the time until then, which may be INFINITY.
int run_wait_ms(double until_s);

#endif
