// SPDX-License-Identifier: GPL-2.0-or-later
#include "conf/sources.h"

#include <argz.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "conf/lines.h"

// The inode and the change time also catch a file that is moved into place with an old modification time.
static uint64_t add_to_stamp(uint64_t stamp, const char *pattern)
{
    glob_t found = {0};
    glob(pattern, GLOB_NOCHECK, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat file = {0};
        stat(found.gl_pathv[i], &file);
        const uint64_t fields[] = {file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
        for (size_t k = 0; k < sizeof fields / sizeof *fields; k++)
            stamp = 1000000007 * stamp + fields[k];
    }
    globfree(&found);
    return stamp;
}

static void add_pattern(void *context, const char *pattern)
{
    conf_sources_t *sources = context;
    if (argz_add(&sources->patterns, &sources->size_bytes, pattern) == 0)
        sources->stamp = add_to_stamp(sources->stamp, pattern);
}

void conf_sources_add(conf_sources_t *sources, const char *path)
{
    add_pattern(sources, path);
    conf_each_include(path, add_pattern, sources);
}

bool conf_sources_changed(const conf_sources_t *sources)
{
    uint64_t stamp = 0;
    for (const char *next = NULL; (next = argz_next(sources->patterns, sources->size_bytes, next));)
        stamp = add_to_stamp(stamp, next);
    return stamp != sources->stamp;
}

void conf_sources_free(conf_sources_t *sources)
{
    free(sources->patterns);
    *sources = (conf_sources_t){0};
}
