// SPDX-License-Identifier: GPL-2.0-or-later
// --results: files for each command, laid out as GNU parallel's are.
#ifndef DWM_SDWM_RUN_RESULTS_H
#define DWM_SDWM_RUN_RESULTS_H

#include "sdwm/run/input/template.h"

// The folders or files that have been named so far, in 11 to 22 bytes each. Start from {0}.
typedef struct {
    uint64_t *digests; // a hash table, where 0 is free
    size_t count, capacity;
    char *current_folder;
} results_t;

void results_free(results_t *results);

// A command has three files. They are in the folder that is its stem, if that ends in a slash; otherwise
// their names start with the stem.
enum {
    RESULTS_OUT,
    RESULTS_ERR,
    RESULTS_NUMBER,
    RESULTS_FILES,
};

// Returns text to free().
char *results_path(const char *stem, int file);

// Appends /NAME/VALUE for each column of each of the `rows` among the values. No value leads out of the
// folder, and long ones stay distinct. If an earlier command has that folder, \#NUMBER is added, which no
// value can give. So that each command gets the same folder after a resume, call it for those that are
// skipped too.
void results_name_folder(results_t *results, const values_t *names, const values_t *values, size_t rows,
                         uint64_t number, wire_writer_t *out);
// For a stem from a template. Returns false if an earlier command has one of its files.
bool results_claim(results_t *results, const char *stem);

// Both make the folders above it too, and die if they cannot. The second returns a descriptor.
void results_make_folder(const char *path);
int results_create(const char *path);

#endif
