// SPDX-License-Identifier: GPL-2.0-or-later
// Reads a cluster's past jobs from the output of sacct -P. It needs no libslurm.
#ifndef DWM_SDWM_SACCT_H
#define DWM_SDWM_SACCT_H

#include <stdio.h>

#include "common/codec.h"

#define SACCT_COMMAND                                                                                        \
    "sacct -a -X -P -D -S now-30days -o "                                                                    \
    "JobID,Submit,Eligible,Elapsed,Timelimit,State,Partition,NodeList,NCPUS,ReqCPUS,AllocTRES"

enum {
    SACCT_MAX_JOBS = 10000000,
    SACCT_EXAMPLES = 5,
    SACCT_MAX_LABEL = 40,
    SACCT_MAX_ERROR = 512,
};

// A figure that the file does not give is 0.
typedef struct {
    double submit_s;   // since 1970; when the job became eligible, if that is known
    double elapsed_s;  // at least 1
    double limit_s;    // also 0 if is_unlimited
    double memory_mib; // over all its nodes, as are the CPUs and GPUs
    uint32_t nodes, cpus, gpus;
    uint32_t asked_cpus;
    uint32_t line;
    uint32_t id, partition, node_list; // for sacct_text
    bool timed_out, is_unlimited;
} sacct_job_t;

// The jobs that were left out for one reason, and the first few by their id or line.
typedef struct {
    size_t count;
    char examples[SACCT_EXAMPLES][SACCT_MAX_LABEL];
} sacct_skipped_t;

typedef enum {
    SACCT_NEVER_RAN,
    SACCT_UNFINISHED,
    SACCT_REPEATED,
    SACCT_MISSHAPEN,
    SACCT_REASONS,
} sacct_reason_t;

typedef struct {
    sacct_job_t *jobs; // by submit_s, and then as in the file
    size_t count, capacity;
    sacct_skipped_t skipped[SACCT_REASONS];
    size_t steps; // lines of steps, which are no jobs
    bool has_ids, has_eligible;
    wire_writer_t texts;
    char error[SACCT_MAX_ERROR]; // printable
    size_t error_line;           // or 0
} sacct_t;

// On failure, `error` has the cause and what to do. Call sacct_free afterwards in any case.
bool sacct_read(FILE *file, sacct_t *history);
void sacct_free(sacct_t *history);

// "" if the file does not give it.
static inline const char *sacct_text(const sacct_t *history, uint32_t text)
{
    return text ? (const char *)history->texts.data + text : "";
}

// Completes "3 jobs were skipped: ...".
const char *sacct_reason_text(sacct_reason_t reason);
// `id` may be "".
void sacct_skip(sacct_skipped_t *skipped, const char *id, size_t line);

#endif
