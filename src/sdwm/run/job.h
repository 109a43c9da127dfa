// SPDX-License-Identifier: GPL-2.0-or-later
// One command of the list, on its way from the input to the log.
#ifndef DWM_SDWM_RUN_JOB_H
#define DWM_SDWM_RUN_JOB_H

#include <sys/queue.h>

#include "sched/needs.h"
#include "sdwm/run/spool.h"
#include "services/commands/messages.h"

typedef struct {
    uint64_t number; // the log's Seq
    uint64_t line;
    const char *command, *tag;
    const char *folder;  // for --results: the start of its files' names
    const char *workdir; // "" for the run's own
    needs_t needs;
} job_text_t;

// What a command has printed: for each stream, an array of extent_t in the ledger's spool.
typedef struct {
    wire_writer_t extents[STREAMS];
    bool is_shown;        // as it comes, so that the extents hold only the rest
    uint64_t shown_bytes; // of standard output
} printed_t;

static inline bool printed_has_any(const printed_t *printed)
{
    return printed->extents[STREAM_OUT].size + printed->extents[STREAM_ERR].size > 0;
}

enum {
    JOB_REMEMBERED_NODES = 4,
    JOB_MOST_HOLDERS = 3, // with --speculate
};

typedef struct job {
    job_text_t text;
    uint64_t turn;     // its place among those that this run is to do, from 0
    double estimate_s; // at speed 1, by --longest-first; else 0

    // Of its last run. If that never ended, there is only what it had printed.
    ending_t ending;
    const char *host;
    uint32_t node; // that host's id
    printed_t printed;
    struct job_errors *errors; // for farm/news.h; may be NULL
    bool was_shown;            // some run of it has been printed as it went

    uint32_t failures, deaths, holders;
    uint32_t failed_on[JOB_REMEMBERED_NODES]; // the latest failure's node is at `(failures - 1) % the count`
    bool is_settled;                          // so that a copy's end means nothing
    uint32_t held_by[JOB_MOST_HOLDERS];       // slots
    double free_s;                            // from when it may run again
    STAILQ_ENTRY(job) queued;
    char packed[];
} job_t;

typedef STAILQ_HEAD(job_list, job) job_list_t;

// Waiting jobs are kept in a spool. With `finished`, that also keeps its last run, and takes over its output.
extent_t job_store(spool_t *spool, const job_text_t *text, uint64_t turn, job_t *finished);
// The second drops it from the spool.
job_t *job_peek(spool_t *spool, extent_t extent);
job_t *job_load(spool_t *spool, extent_t extent);
void job_free(job_t *job);

// The shorter of its -t and the run's --timeout; 0 for neither.
double job_timeout_s(const job_t *job, double timeout_s);
bool job_succeeded(const job_t *job);
bool job_has_failed_on(const job_t *job, uint32_t node);
// Takes the first of the list; NULL if it is empty.
job_t *job_pop(job_list_t *list);

#endif
