// SPDX-License-Identifier: GPL-2.0-or-later
// A node's past benchmarks, kept across restarts for as long as its hardware and the scale stay the same.
#ifndef DWM_AGENT_HISTORY_H
#define DWM_AGENT_HISTORY_H

#include <stddef.h>
#include <time.h>

#include "wire/score.h"

enum {
    HISTORY_LENGTH = 64
};

typedef struct {
    time_t at;
    double speed[WIRE_PROFILE_COUNT];
    double share; // of the CPU time due to it, how much it got; 1 if that is not known
    bool is_short;
} history_run_t;

// Oldest first.
typedef struct {
    history_run_t runs[HISTORY_LENGTH];
    size_t count;
} history_t;

// The history is empty if the file is missing or was written under another `key`. Skips damaged lines.
void history_load(history_t *history, const char *path, const char *key);
// Returns false, with errno, on failure.
bool history_save(const history_t *history, const char *path, const char *key);
void history_add(history_t *history, const history_run_t *run);

#endif
