// SPDX-License-Identifier: GPL-2.0-or-later
// --results: a folder for each command, laid out as GNU parallel's are.
#ifndef DWM_SDWM_RUN_RESULTS_H
#define DWM_SDWM_RUN_RESULTS_H

#include "sdwm/run/input/template.h"

// Appends /NAME/VALUE for each column. No value leads out of the folder, and long ones stay distinct.
void results_name_folder(const values_t *names, const values_t *values, wire_writer_t *out);

// Makes the folder, with those above it. Dies if it cannot.
void results_make_folder(char *path);

#endif
