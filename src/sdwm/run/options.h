// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm run's command line. The options have GNU parallel's names and meanings.
#ifndef DWM_SDWM_RUN_OPTIONS_H
#define DWM_SDWM_RUN_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "sdwm/run/ledger/halt.h"

// A file, where "-" is standard input; or else words.
typedef struct {
    const char *path;
    char **words;
    size_t count;
} source_t;

typedef struct {
    char **command; // with no words, the sources hold whole commands
    size_t command_words;
    source_t *sources;
    size_t source_count;

    const char *colsep, *replace;
    int delimiter; // -1 for lines
    bool header, csv, quote;

    const char *tagstring, *results;
    bool keep_order, dry_run, progress;

    const char *joblog, *longest_first;
    bool appends, resume, resume_failed, speculate;
    bool has_slots;
    uint32_t slots; // 0 for all that there are
    uint32_t tries;
    double timeout_s; // 0 for none
    halt_t halt;

    const char *dispatcher; // only in the workers that it starts: its socket
} options_t;

// Exits after --help or an error.
options_t options_read(int argc, char **argv);

// Those that this process may use.
uint32_t options_cpus(void);

// Only for the process that reads the list: settles whether a lone word is a list or a command.
void options_settle_sources(options_t *options, bool input_is_sruns);

#endif
