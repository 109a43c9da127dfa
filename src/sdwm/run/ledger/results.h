// SPDX-License-Identifier: GPL-2.0-or-later
// --results: a folder for each command, laid out as GNU parallel's are.
#ifndef DWM_SDWM_RUN_RESULTS_H
#define DWM_SDWM_RUN_RESULTS_H

#include "sdwm/run/input/template.h"

// The folders that have been named so far, in 11 to 22 bytes each. Start from {0}.
typedef struct {
    uint64_t *digests; // a hash table, where 0 is free
    size_t count, capacity;
} results_t;

void results_free(results_t *results);

// Appends /NAME/VALUE for each column. No value leads out of the folder, and long ones stay distinct. If an
// earlier command has that folder, \#NUMBER is added, which no value can give. So that each command gets the
// same folder after a resume, call it for those that are skipped too.
void results_name_folder(results_t *results, const values_t *names, const values_t *values, uint64_t number,
                         wire_writer_t *out);

// Makes the folder, with those above it. Dies if it cannot.
void results_make_folder(char *path);

#endif
