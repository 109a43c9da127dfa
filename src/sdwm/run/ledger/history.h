// SPDX-License-Identifier: GPL-2.0-or-later
// What an earlier joblog says: which commands are done, and how long they took.
#ifndef DWM_SDWM_RUN_HISTORY_H
#define DWM_SDWM_RUN_HISTORY_H

#include <limits.h>
#include <stdio.h>

#include "common/codec.h"

#define JOBLOG_HEADER "Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand"

typedef struct {
    uint64_t digest; // of the command
    uint64_t number;
    float run_s;
    uint32_t host;
    bool succeeded;
    uint32_t line;
} history_entry_t;

// Start from {0}.
typedef struct {
    history_entry_t *entries;
    size_t count;
    void *host_tree;
    const char **hosts;
    uint32_t host_count;
    off_t sound_bytes;         // of the file, without a last line that is torn before its command
    const char *missing_end;   // what the last of those lines lacks, or NULL
    bool has_header, has_crlf; // the second is of the first header
} history_t;

// Dies, naming `path`, if the file is not a joblog.
void history_read(history_t *history, FILE *file, const char *path);
void history_free(history_t *history);

// The latest entry of a command with this text and number, or with 0 of any number.
const history_entry_t *history_find(const history_t *history, const char *command, uint64_t number);

// Makes the entry's line, with its end, into its command as that was run. NULL if it is another line.
const char *history_command_of(const history_entry_t *entry, char *line, size_t size);

// Counts a newline and a NUL, which stands for one in the log, alike.
uint64_t history_digest(const char *text, size_t size);

// Creates a log named STEM.N and then END, with the first N from 1 that is free. Returns its descriptor, or
// -1.
int history_create_numbered(char path[PATH_MAX], const char *stem, const char *end);

#endif
