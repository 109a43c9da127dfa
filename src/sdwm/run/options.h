// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm run's command line. The options have GNU parallel's names and meanings.
#ifndef DWM_SDWM_RUN_OPTIONS_H
#define DWM_SDWM_RUN_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "sched/needs.h"
#include "sdwm/run/ledger/halt.h"

// A file, where "-" is standard input; or else words.
typedef struct {
    const char *path;
    char **words;
    size_t count;
    bool is_linked; // to the one before it
} source_t;

// What is printed in one piece.
typedef enum {
    GROUP_COMMANDS,
    GROUP_LINES,
    GROUP_NOTHING,
} grouping_t;

typedef struct {
    char **command; // with no words, the sources hold whole commands
    size_t command_words;
    source_t *sources;
    size_t source_count;

    const char *colsep, *replace;
    int delimiter; // -1 for lines
    bool header, csv, quote, link;
    bool is_batched, repeats_words; // by -N or -n; only by the first
    uint32_t batch_rows;

    const char *tagstring, *results, *tmpdir;
    grouping_t grouping;
    bool keep_order, verbose, dry_run, progress;

    const char *joblog, *longest_first, *workdir;
    bool appends, resume, resume_failed, retry_failed, shrink, speculate;
    bool has_slots;
    uint32_t slots; // 0 for all that there are
    uint32_t tries;
    double timeout_s, delay_s; // 0 for none
    halt_t halt;

    needs_t needs;                          // for those that come from columns, the least there can be
    const char *need_templates[NEED_KINDS]; // for those; else NULL

    const char *dispatcher; // only in the workers that it starts: its socket
    char **defaults;        // the words of $PARALLEL, or NULL
} options_t;

// Reads $PARALLEL first. Exits after --help or an error.
options_t options_read(int argc, char **argv);

// Whether each command has needs of its own.
static inline bool options_vary_needs(const options_t *options)
{
    const char *const *texts = options->need_templates;
    return texts[NEED_CPUS] || texts[NEED_MEM] || texts[NEED_GPUS] || texts[NEED_TIME];
}

// For a message about a bad -t.
#define OPTIONS_NOT_VERBOSE "; GNU parallel's -t is -v here"

// Whether output is printed while its command runs.
static inline bool options_is_live(const options_t *options)
{
    return options->grouping != GROUP_COMMANDS && !options->results;
}

#endif
