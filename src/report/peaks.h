// SPDX-License-Identifier: MIT
// The peak memory of commands, in bounded space: their mean, and the largest by name.
#ifndef DWM_REPORT_PEAKS_H
#define DWM_REPORT_PEAKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    REPORT_MOST_PEAKS = 1000
};

typedef struct {
    uint64_t number;
    const char *command, *node;
    uint64_t bytes; // 0 if it was not measured
    uint32_t run;   // where those of several runs are kept together
} report_peak_t;

// Start from {0}.
typedef struct {
    uint64_t measured;
    double total_bytes;
    report_peak_t *largest; // first, and the earlier of equal ones
    size_t count;
} report_peaks_t;

// Copies the strings, of the command only its beginning. Returns false without memory.
bool report_peaks_add(report_peaks_t *peaks, const report_peak_t *peak);
// Adds all that `more` has counted.
bool report_peaks_join(report_peaks_t *peaks, const report_peaks_t *more);
void report_peaks_free(report_peaks_t *peaks);
// In whole bytes; NAN if none was measured.
double report_peaks_mean_bytes(const report_peaks_t *peaks);

typedef struct {
    char text[200 + sizeof "..."];
} report_brief_t;

// A command's beginning, which ends with "..." if there is more.
report_brief_t report_brief(const char *command);

#endif
