// SPDX-License-Identifier: GPL-2.0-or-later
// The words of a line in slurm.conf's syntax: settings, numbers and hostlists.
#ifndef DWM_CONF_WORDS_H
#define DWM_CONF_WORDS_H

#include "conf/conf.h"

enum {
    CONF_MAX_NAMES = 500000 // in one file
};

// Returns NULL, or what a valid value looks like.
typedef const char *conf_set_f(void *context, const char *key, const char *value);
// Changes `line`. Mistakes go to `conf`.
void conf_each_setting(conf_t *conf, char *line, const char *path, unsigned number, conf_set_f *set,
                       void *context);

// Unlike strtoul, takes no sign and no space.
bool conf_cut_whole(const char **text, unsigned long *number);

// libslurm misreads a bracket that is left open, leaks on a bad range, and expands brackets in memory, so
// it must see only lists that were counted here. It aborts if memory runs out. Returns NAN for a malformed
// list, or a name of over 255 bytes.
double conf_count_names(const char *text);

#endif
