// SPDX-License-Identifier: GPL-2.0-or-later
// Reads a file in slurm.conf's syntax: comments, continued lines and Include.
#ifndef DWM_CONF_LINES_H
#define DWM_CONF_LINES_H

#include "conf/conf.h"

// Gets each line that is not empty, and may change it.
typedef void conf_line_f(void *context, char *line, const char *path, unsigned number);

// Mistakes go to `conf`, unless that is NULL. A missing file is none, unless an Include names it.
void conf_each_line(const char *path, conf_t *conf, conf_line_f *take, void *context);

// Gets the glob pattern of each Include, at any depth, before its files are read.
typedef void conf_include_f(void *context, const char *pattern);
void conf_each_include(const char *path, conf_include_f *take, void *context);

#endif
