// SPDX-License-Identifier: GPL-2.0-or-later
// Sums samples into figures and series, in a fixed space. It has no I/O and no clock.
#ifndef DWM_METER_TOTALS_H
#define DWM_METER_TOTALS_H

#include "meter/gpus.h"
#include "wire/resources.h"

typedef enum {
    AMOUNT_CPU,      // seconds
    AMOUNT_CPU_WAIT, // seconds
    AMOUNT_READ,     // bytes
    AMOUNT_WRITTEN,  // bytes
    AMOUNT_COUNT,
} amount_t;

typedef struct {
    double of[AMOUNT_COUNT];
} amounts_t;

// What happened since the sample before.
typedef struct {
    amounts_t amounts;
    double rss_bytes;
    double load; // NAN if unknown
    gpus_reading_t gpus;
    double mpi_wait; // NAN if unknown
} interval_t;

// A level that is not always known.
typedef struct {
    wire_strip_t sum, known;
} level_t;

// Start from {began_s}.
typedef struct {
    double began_s, length_s;
    amounts_t total;
    wire_strip_t amounts[AMOUNT_COUNT];
    amounts_t unplaced; // in the total, but not yet in the strips
    double placed_s;    // how far those reach
    level_t load, gpu_use, mpi_wait;
    double rss_bytes[WIRE_STRIP_BINS];
    double gpu_memory_bytes;
    uint64_t gpus_worked;
    double window_s, window_demand_s, threads;
} totals_t;

void totals_add(totals_t *totals, double now_s, const interval_t *interval);
// Memory has been this high at some time. If no sample has shown that, it is put at the end.
void totals_note_peak(totals_t *totals, double rss_bytes);
// Removes what turns out to belong elsewhere, and was used since that moment. `rss_bytes` is what remains.
void totals_take_back(totals_t *totals, double since_s, const amounts_t *amounts, double rss_bytes);
// Leaves unknown what was given, and the figures of MPI.
wire_measured_t totals_read(const totals_t *totals);

#endif
