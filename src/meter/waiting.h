// SPDX-License-Identifier: GPL-2.0-or-later
// The kernel forgets how long a thread has waited for a CPU when the thread ends, but not its CPU time. This
// estimates the waiting that went with the CPU time that no sample has seen.
#ifndef DWM_METER_WAITING_H
#define DWM_METER_WAITING_H

// Of the threads that a sample has found, since the sample before.
typedef struct {
    double ran_s, waited_s;
    double new_ran_s;  // the part of `ran_s` of the threads that are new
    double new_active; // how many of those run, or are ready to
    double old_ran_s;  // how long the others had run between the two samples before
} census_t;

// Start from {0}.
typedef struct {
    double cpu_s, demand_s;   // fading with time
    double ran_s, last_cpu_s; // in the last census, and in all at that time
} waiting_t;

void census_add(census_t *sum, const census_t *part);
// `cpu_s` is all that was used since the sample before, `length_s` ago.
void waiting_learn(waiting_t *waiting, const census_t *census, double cpu_s, double length_s);
double waiting_total_s(const waiting_t *waiting, const census_t *census, double cpu_s);

#endif
