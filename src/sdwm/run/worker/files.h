// SPDX-License-Identifier: GPL-2.0-or-later
// The folder and the output files that an order names for its command.
#ifndef DWM_SDWM_RUN_WORKER_FILES_H
#define DWM_SDWM_RUN_WORKER_FILES_H

#include <limits.h>
#include <sys/types.h>

#include "wire/orders.h"

typedef struct {
    int outputs[STREAMS]; // -1 for none
    int home;             // the folder that the worker has left, or -1
    char error[WIRE_TEXT_BYTES + PATH_MAX];
} files_t;

// Moves the worker to the folder, and opens the files from there. Returns false and an error on failure. Call
// the next two even then.
bool files_open(files_t *files, const order_run_t *order, mode_t mask);
// Once the command has started.
void files_leave_folder(files_t *files);
void files_close(files_t *files);

#endif
