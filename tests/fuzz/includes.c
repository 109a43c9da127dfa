// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps a fuzzed Include inside the scratch folder; link with --wrap=glob.
#include <glob.h>

#include "fuzz.h"

typedef int glob_f(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found);
glob_f __real_glob, __wrap_glob;

int __wrap_glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found)
{
    return strchr(pattern, '/') ? GLOB_NOMATCH : __real_glob(pattern, flags, on_error, found);
}
