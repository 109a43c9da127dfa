// SPDX-License-Identifier: GPL-2.0-or-later
// Notices edits to files in slurm.conf's syntax and to all that they include, without reading them again.
#ifndef DWM_CONF_SOURCES_H
#define DWM_CONF_SOURCES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Start from {0}.
typedef struct {
    char *patterns; // an argz vector
    size_t size_bytes;
    uint64_t stamp;
} conf_sources_t;

// Call this before the file is read for its settings, so that no edit falls in between. It need not exist.
void conf_sources_add(conf_sources_t *sources, const char *path);
// Whether any file has been changed, made or removed since it was added.
bool conf_sources_changed(const conf_sources_t *sources);
void conf_sources_free(conf_sources_t *sources);

#endif
