// SPDX-License-Identifier: GPL-2.0-or-later
// What commands leave in the background. It may still write to its command's output, which is read and
// dropped, since a closed pipe would kill it.
#ifndef DWM_SDWM_RUN_WORKER_LEFTOVERS_H
#define DWM_SDWM_RUN_WORKER_LEFTOVERS_H

#include "overlay/reactor.h"

// Takes over a pipe's end for reading.
void leftovers_keep_pipe(reactor_t *reactor, int fd);
// For a worker that is about to exit: leaves a process behind that reads the pipes until they end, if any is
// open.
void leftovers_leave_reader(reactor_t *reactor);

#endif
