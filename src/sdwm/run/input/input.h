// SPDX-License-Identifier: GPL-2.0-or-later
// Turns the sources into commands: one for each combination of their rows, or for several with -N. The first
// source is read as it arrives.
#ifndef DWM_SDWM_RUN_INPUT_H
#define DWM_SDWM_RUN_INPUT_H

#include "sdwm/run/input/rows.h"
#include "sdwm/run/job.h"

typedef struct input input_t;

// Dies if a source is missing, or one after the first is bad.
input_t *input_open(const options_t *options);
void input_close(input_t *input);

// The job's texts last until the next call.
rows_status_t input_next(input_t *input, job_text_t *job);
// What to wait for after ROWS_WAIT.
int input_fd(const input_t *input);
// The name of the list, if each command is one of its lines; else NULL.
const char *input_list_name(const input_t *input);
// The folder of --results, unless that may be a template; else NULL.
const char *input_results_folder(const input_t *input);

#endif
