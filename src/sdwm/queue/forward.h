// SPDX-License-Identifier: GPL-2.0-or-later
// Takes the signals that reach `sdwm exec`, so that they can be passed to its command.
#ifndef DWM_SDWM_QUEUE_FORWARD_H
#define DWM_SDWM_QUEUE_FORWARD_H

// Takes over from interrupts.h. What was ignored stays so. Returns a descriptor that is readable after a
// signal, and after each change on `input`, which may be -1.
int forward_begin(int input);
// Clears that descriptor. Call it before looking at the signals and the input.
void forward_clear(void);
// Takes a signal that has come; 0 if there is none.
int forward_next(void);
// Stops this process, as the SIGTSTP that it has taken would have.
void forward_suspend(void);
// Ends this process as that signal would, but leaves no core file.
_Noreturn void forward_die_of(int number);

#endif
