// SPDX-License-Identifier: GPL-2.0-or-later
// The log of a run in a job that was given no --joblog. It is kept only if the run is cut short, and lies in
// the user's state folder, where no command comes across it. Nobody asked for it, so its failure stops
// nothing.
#ifndef DWM_SDWM_RUN_SPARE_H
#define DWM_SDWM_RUN_SPARE_H

#include <limits.h>
#include <stdio.h>

#include "sdwm/run/options.h"

// Start from {0}.
typedef struct {
    char folder[PATH_MAX];
    char mark[PATH_MAX]; // a link, named after the list, to the log of its latest unfinished run; or ""
    char path[PATH_MAX];
    FILE *file;
    int error;
    bool stays;
} spare_t;

// Does nothing outside a job.
void spare_open(spare_t *spare, const options_t *options, const char *first_command);
// Tells the user if an earlier run of this list was cut short.
void spare_offer_earlier(const spare_t *spare);
void spare_write(spare_t *spare, const char *line, size_t size);
// Keeps the log. Returns its path; or NULL if there is none, having said why if there should be.
const char *spare_keep(spare_t *spare);
// `is_finished` says that nothing of the list is left to resume, whichever log the run had.
void spare_close(spare_t *spare, bool is_finished);

#endif
