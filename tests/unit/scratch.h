// SPDX-License-Identifier: GPL-2.0-or-later
// A fixture that runs a test inside a folder of its own.
#ifndef DWM_TESTS_SCRATCH_H
#define DWM_TESTS_SCRATCH_H

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "unit.h"

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

// The state is the folder's path. Others may read it, since a benchmark gives up root.
static inline int scratch_enter_below(const char *parent, void **state)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/dwm-test-XXXXXX", parent);
    *state = path;
    return mkdtemp(path) && chmod(path, 0755) == 0 ? chdir(path) : -1;
}

static inline int scratch_enter(void **state)
{
    return scratch_enter_below("/tmp", state);
}

static inline int scratch_remove(const char *path, const struct stat *file, int type, struct FTW *walk)
{
    return remove(path);
}

static inline int scratch_leave(void **state)
{
    return chdir("/") == 0 ? nftw(*state, scratch_remove, 8, FTW_DEPTH | FTW_PHYS) : -1;
}

// Makes the file's folders too.
static inline void scratch_write_bytes(const char *path, const void *data, size_t size)
{
    char folder[PATH_MAX];
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0755);
    }
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

static inline void scratch_write(const char *path, const char *text)
{
    scratch_write_bytes(path, text, strlen(text));
}

// The text lasts until the next call. A missing file reads as "".
static inline const char *scratch_read(const char *path)
{
    static char text[1 << 16];
    FILE *file = fopen(path, "re");
    text[file ? fread(text, 1, sizeof text - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
    return text;
}

#endif
