// SPDX-License-Identifier: GPL-2.0-or-later
// The templates of --wd and --results. An argument that begins the template names the place itself, and may
// be any path. No other can lead out of the folder in which the template puts it.
#ifndef DWM_SDWM_RUN_PATHS_H
#define DWM_SDWM_RUN_PATHS_H

#include "sdwm/run/input/template.h"

// Replaces `out` with the path. Returns what is wrong with that, or NULL.
const char *paths_fill(const template_t *template, const values_t *values, uint64_t number,
                       wire_writer_t *out);

// Replaces `out` with one spelling of the path, as seen from `folder`. It does not look for symbolic links.
void paths_simplify(const char *folder, const char *path, wire_writer_t *out);

#endif
