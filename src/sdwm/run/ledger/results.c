// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/ledger/results.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "sdwm/client/common.h"
#include "sdwm/run/ledger/history.h"

enum {
    DIGEST_CHARS = 16,
    FIRST_CAPACITY = 1024,
};

// Leaves `spare_bytes` of a file name's length unused.
static void put_step(const char *text, size_t spare_bytes, wire_writer_t *out)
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
    if (out->size - start <= NAME_MAX - spare_bytes)
        return;
    char digest[DIGEST_CHARS + 1];
    out->size = start + NAME_MAX - spare_bytes - DIGEST_CHARS;
    wire_put_raw(out, digest, sprintf(digest, "%016" PRIx64, history_digest(text, strlen(text))));
}

static int by_name(const void *left, const void *right, void *names)
{
    const char **each = ((const values_t *)names)->each;
    return strcmp(each[*(const size_t *)left], each[*(const size_t *)right]);
}

static void put_folder(const values_t *names, const values_t *values, const char *ending, wire_writer_t *out)
{
    size_t *order = sdwm_need(calloc(values->count + 1, sizeof *order));
    size_t named = names->count < values->count ? names->count : values->count;
    for (size_t i = 0; i < values->count; i++)
        order[i] = i;
    qsort_r(order, named, sizeof *order, by_name, (void *)names);
    for (size_t i = 0; i < values->count; i++) {
        char number[24];
        sprintf(number, "%zu", i + 1);
        put_step(i < named ? names->each[order[i]] : number, 0, out);
        put_step(values->each[order[i]], i + 1 == values->count ? strlen(ending) : 0, out);
    }
    wire_put_raw(out, ending, strlen(ending));
    free(order);
}

// Returns whether the digest is new.
static bool insert(results_t *results, uint64_t digest)
{
    size_t at = (digest ^ digest >> 32) % results->capacity;
    while (results->digests[at] && results->digests[at] != digest)
        at = (at + 1) % results->capacity;
    if (results->digests[at])
        return false;
    results->digests[at] = digest;
    results->count++;
    return true;
}

static void make_room(results_t *results)
{
    if (results->count < results->capacity / 4 * 3)
        return;
    results_t larger = {.capacity = results->capacity ? 2 * results->capacity : FIRST_CAPACITY};
    larger.digests = sdwm_need(calloc(larger.capacity, sizeof *larger.digests));
    for (size_t i = 0; i < results->capacity; i++)
        if (results->digests[i])
            insert(&larger, results->digests[i]);
    results_free(results);
    *results = larger;
}

void results_free(results_t *results)
{
    free(results->digests);
}

// Two folders with one digest would only move the second aside, and lose nothing.
void results_name_folder(results_t *results, const values_t *names, const values_t *values, uint64_t number,
                         wire_writer_t *out)
{
    size_t start = out->size;
    put_folder(names, values, "", out);
    make_room(results);
    const char *folder = sdwm_text(out) + start;
    if (insert(results, history_digest(folder, strlen(folder)) ?: 1))
        return;
    char ending[24];
    sprintf(ending, "\\#%" PRIu64, number);
    out->size = start;
    put_folder(names, values, ending, out);
}

void results_make_folder(char *path)
{
    if (mkdir(path, 0777) == 0 || errno == EEXIST)
        return;
    char *slash = strrchr(path, '/');
    if (errno != ENOENT || !slash || slash == path)
        sdwm_die("cannot make the folder %s: %m", path);
    *slash = '\0';
    results_make_folder(path);
    *slash = '/';
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        sdwm_die("cannot make the folder %s: %m", path);
}
