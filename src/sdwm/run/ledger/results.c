// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/ledger/results.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "sdwm/run/ledger/history.h"
#include "sdwm/run/run.h"

enum {
    DIGEST_CHARS = 16
};

static void put_step(const char *text, wire_writer_t *out)
{
    wire_put_u8(out, '/');
    size_t start = out->size;
    if (!*text || !strcmp(text, ".") || !strcmp(text, ".."))
        wire_put_u8(out, '\\');
    for (const char *at = text; *at; at++) {
        if (*at == '/' || *at == '\\')
            wire_put_u8(out, '\\');
        wire_put_u8(out, *at == '/' ? '_' : *at);
    }
    if (out->size - start <= NAME_MAX)
        return;
    char digest[DIGEST_CHARS + 1];
    out->size = start + NAME_MAX - DIGEST_CHARS;
    wire_put_raw(out, digest, sprintf(digest, "%016" PRIx64, history_digest(text, strlen(text))));
}

static int by_name(const void *left, const void *right, void *names)
{
    const char **each = ((const values_t *)names)->each;
    return strcmp(each[*(const size_t *)left], each[*(const size_t *)right]);
}

void results_name_folder(const values_t *names, const values_t *values, wire_writer_t *out)
{
    size_t *order = run_need(calloc(values->count + 1, sizeof *order));
    size_t named = names->count < values->count ? names->count : values->count;
    for (size_t i = 0; i < values->count; i++)
        order[i] = i;
    qsort_r(order, named, sizeof *order, by_name, (void *)names);
    for (size_t i = 0; i < values->count; i++) {
        char number[24];
        sprintf(number, "%zu", i + 1);
        put_step(i < named ? names->each[order[i]] : number, out);
        put_step(values->each[order[i]], out);
    }
    free(order);
}

void results_make_folder(char *path)
{
    if (mkdir(path, 0777) == 0 || errno == EEXIST)
        return;
    char *slash = strrchr(path, '/');
    if (errno != ENOENT || !slash || slash == path)
        run_die("cannot make the folder %s: %m", path);
    *slash = '\0';
    results_make_folder(path);
    *slash = '/';
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        run_die("cannot make the folder %s: %m", path);
}
