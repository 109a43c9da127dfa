// SPDX-License-Identifier: GPL-2.0-or-later
// One process of the step, and what /proc has said of it.
#ifndef DWM_METER_MEMBER_H
#define DWM_METER_MEMBER_H

#include <time.h>

#include "meter/offsets.h"
#include "meter/pids.h"
#include "meter/waiting.h"
#include "probe/process.h"

// The kernel adds all of a child's counters to those of the parent that waits for it.
typedef enum {
    COUNTER_OWN_CPU,    // seconds
    COUNTER_REAPED_CPU, // seconds
    COUNTER_READ,       // bytes, its own and its children's together
    COUNTER_WRITTEN,
    COUNTER_COUNT,
} counter_t;

typedef struct {
    pid_t id;
    double ran_s, waited_s;
    double last_ran_s; // between the last two samples
} thread_t;

// In bytes.
typedef struct {
    double anonymous;
    double mapped; // of files and of shared memory
    double peak;
} resident_t;

typedef struct member {
    pid_t pid;
    clockid_t clock;
    probe_stat_t stat;
    double counters[COUNTER_COUNT];
    thread_t *threads; // by id
    size_t thread_count;
    resident_t resident;
    offsets_t offsets;
    io_bytes_t uncounted; // what its files' offsets have shown beyond its counters

    // Since the sample before.
    double gained[COUNTER_COUNT];
    io_bytes_t gained_uncounted;
    census_t census;
    double spike_bytes; // by how much it was larger than it is now, if that was a new peak

    // For family.c.
    struct member *parent; // NULL for an orphan
    bool is_new, is_gone, is_left_out;
    unsigned claim;             // which span has it apart from the rest; 0 for none
    unsigned heir;              // likewise for the child that it has just reaped
    double owed[COUNTER_COUNT]; // counted for children that have gone, and still to appear in its counters
    bool has_old_debt;

    // For memory.c.
    double inherited_bytes; // the most that it can share with the process that it is a copy of
    struct share {
        double bytes; // its proportional share of the pages that it has; 0 if unknown
        resident_t then;
    } share, next_share;
    bool is_share_due;
} member_t;

// Returns NULL if the process is gone, or memory has run out. Its counters begin at 0.
member_t *member_create(pid_t pid);
void member_free(member_t *member);

// Sets what it has gained, or `is_gone`. Returns false if it has not run, and `always` is not set: it has
// then cost one system call.
bool member_refresh(member_t *member, bool always);
// Raises a counter, and adds the rise to what it has gained.
void member_count(member_t *member, counter_t counter, double value);
void member_list_children(const member_t *member, pids_t *children);
// Takes time in proportion to its size.
struct share member_read_share(const member_t *member);

// Of any process; 0 if it is hidden.
double member_peak_bytes(pid_t pid);
double member_ticks_s(unsigned long long ticks);

#endif
