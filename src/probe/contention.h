// SPDX-License-Identifier: GPL-2.0-or-later
// A model of Linux's scheduler: what foreign threads would take from a job. Pure.
//
// Cores are shared by weight, level by level down a tree of groups, within each thread's demand and affinity
// and each group's quota. The hardware threads of one core count as one place to run.
#ifndef DWM_PROBE_CONTENTION_H
#define DWM_PROBE_CONTENTION_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    CONTENTION_MAX_CORES = 1024,
    CONTENTION_MAX_GROUPS = 128,
    CONTENTION_MAX_CLASSES = 64,
    CONTENTION_TOP = 0, // the group that holds all others
};

// Weights are relative to a thread at nice 0, or to a cgroup that has the default.
#define CONTENTION_IDLE_WEIGHT (3.0 / 1024)
#define CONTENTION_REAL_TIME INFINITY

typedef struct {
    uint64_t words[CONTENTION_MAX_CORES / 64];
} core_set_t;

// One thread, or several that are alike.
typedef struct {
    double demand; // the mean number that run or wait to run
    double weight; // of each
    unsigned group;
    core_set_t cores; // where they may run
} contention_class_t;

typedef struct {
    unsigned parent;
    double weight;
    double quota; // in CPUs; INFINITY if there is none
} contention_group_t;

typedef struct {
    core_set_t cores;   // where jobs may run
    unsigned cpus;      // how many hardware threads those cores have
    unsigned job_group; // where a job's tasks would be
    unsigned group_count, class_count;
    contention_group_t groups[CONTENTION_MAX_GROUPS];
    contention_class_t classes[CONTENTION_MAX_CLASSES + 1]; // the last is for the job
} contention_t;

// All three are in CPUs, so a whole core counts for as many as it has hardware threads.
typedef struct {
    // As much ordinary load as would cost a job the same, by wire_core_share. Unpinned threads at nice 0, in
    // the job's own cgroup, count one core each.
    double load;
    double occupied;   // what the threads use if jobs give way to them, as on a shared node
    double foreground; // the same, with niced threads counted by their weight
} contention_result_t;

static inline void core_set_add(core_set_t *set, unsigned core)
{
    core %= CONTENTION_MAX_CORES;
    set->words[core / 64] |= UINT64_C(1) << core % 64;
}

double contention_weight_of_nice(int nice);

void contention_init(contention_t *model, const core_set_t *cores, unsigned cpus);
// Returns the new group, or its parent if there is no room for another.
unsigned contention_add_group(contention_t *model, contention_group_t group);
// Past CONTENTION_MAX_CLASSES, threads are merged with those most like them.
void contention_add_threads(contention_t *model, contention_class_t threads);
contention_result_t contention_solve(contention_t *model);

#endif
