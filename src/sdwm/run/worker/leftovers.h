// SPDX-License-Identifier: GPL-2.0-or-later
// What commands leave in the background. It may still write to its command's output, which is read and
// dropped, since a closed pipe would kill it.
#ifndef DWM_SDWM_RUN_WORKER_LEFTOVERS_H
#define DWM_SDWM_RUN_WORKER_LEFTOVERS_H

#include "overlay/link.h"

// Takes over a pipe's end for reading.
void leftovers_keep_pipe(reactor_t *reactor, int fd);
// A command of this run has ended, and its process group, or others that it has made, may live on. The root
// hears through `link` when a run has its first leftover here, and from leftovers_review when it has lost its
// last.
void leftovers_note(link_t *link, uint32_t run, pid_t group);
bool leftovers_have_group(pid_t group);
// After a SIGCHLD. `is_left` tells the worker's children that are none of a running command's.
typedef bool leftovers_test_f(pid_t child, const void *context);
void leftovers_review(link_t *link, leftovers_test_f *is_left, const void *context);
// For a worker that is about to exit: leaves a process behind that reads the pipes until they end, if any is
// open.
void leftovers_leave_reader(reactor_t *reactor);

#endif
