// SPDX-License-Identifier: GPL-2.0-or-later
// Foreign load: what the threads that are not Slurm's would take from a job. It is found from the processes
// in sight, so inside a container it describes the container, which /proc/stat and /proc/loadavg do not.
#ifndef DWM_PROBE_LOAD_H
#define DWM_PROBE_LOAD_H

#include <stdbool.h>
#include <sys/types.h>

// A benchmark counts only if foreign demand stayed under this share of the CPUs.
#define PROBE_QUIET_SHARE 0.1

typedef struct probe_load probe_load_t;

typedef struct {
    // Since the last look, and NAN if /proc cannot be read. contention_result_t explains the first three.
    double load, occupied, foreground;
    double demand;      // the mean number of foreign threads that ran or waited to run, whatever their weight
    bool has_job;       // some step is running on the node
    unsigned processes; // how many were looked at, which is what a look costs
} probe_look_t;

// The load that a benchmark must heed. A shared node is its owner's whatever the weight of the owner's
// threads.
static inline double probe_load_to_heed(const probe_look_t *look, bool is_shared)
{
    return is_shared && look->occupied > look->load ? look->occupied : look->load;
}

// The caller and its descendants never count. Returns NULL if memory ran out.
probe_load_t *probe_load_create(void);
void probe_load_destroy(probe_load_t *load);
probe_look_t probe_load_look(probe_load_t *load, double now_s);
// Of the last look.
void probe_load_each_job_process(const probe_load_t *load, void (*visit)(pid_t pid));

// Start from {0}.
typedef struct {
    double recent[3];
    unsigned count;
} probe_smoother_t;

// Returns the load to report: the median of the last three looks, with the noise of an idle system removed.
double probe_smooth(probe_smoother_t *smoother, double load);

#endif
