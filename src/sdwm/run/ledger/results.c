// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/ledger/results.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sdwm/client/common.h"
#include "sdwm/run/input/paths.h"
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

static void put_folder(const values_t *names, const values_t *values, size_t rows, const char *ending,
                       wire_writer_t *out)
{
    size_t columns = values->count % rows ? values->count : values->count / rows;
    size_t *order = sdwm_need(calloc(columns + 1, sizeof *order));
    size_t named = names->count < columns ? names->count : columns;
    for (size_t i = 0; i < columns; i++)
        order[i] = i;
    qsort_r(order, named, sizeof *order, by_name, (void *)names);
    for (size_t first = 0; first < values->count; first += columns) {
        for (size_t i = 0; i < columns; i++) {
            char number[24];
            sprintf(number, "%zu", i + 1);
            put_step(i < named ? names->each[order[i]] : number, 0, out);
            put_step(values->each[first + order[i]], first + i + 1 == values->count ? strlen(ending) : 0,
                     out);
        }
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
    free(results->digests);
    results->digests = larger.digests;
    results->capacity = larger.capacity;
}

void results_free(results_t *results)
{
    free(results->digests);
    free(results->current_folder);
}

// Two folders with one digest would only move the second aside, and lose nothing.
void results_name_folder(results_t *results, const values_t *names, const values_t *values, size_t rows,
                         uint64_t number, wire_writer_t *out)
{
    size_t start = out->size;
    put_folder(names, values, rows, "", out);
    make_room(results);
    const char *folder = sdwm_text(out) + start;
    if (insert(results, history_digest(folder, strlen(folder)) ?: 1))
        return;
    char ending[24];
    sprintf(ending, "\\#%" PRIu64, number);
    out->size = start;
    put_folder(names, values, rows, ending, out);
}

char *results_path(const char *stem, int file)
{
    static const char *const NAMES[RESULTS_FILES] = {"stdout", "stderr", "seq"};
    static const char *const ENDINGS[RESULTS_FILES] = {"", ".err", ".seq"};
    char *path;
    const char *end = stem[strlen(stem) - 1] == '/' ? NAMES[file] : ENDINGS[file];
    return sdwm_need(asprintf(&path, "%s%s", stem, end) < 0 ? NULL : path);
}

bool results_claim(results_t *results, const char *stem)
{
    if (!results->current_folder)
        results->current_folder = sdwm_need(get_current_dir_name() ?: strdup("."));
    wire_writer_t simple = {0};
    bool is_new = true;
    for (int file = 0; is_new && file < RESULTS_FILES; file++) {
        char *path = results_path(stem, file);
        paths_simplify(results->current_folder, path, &simple);
        free(path);
        make_room(results);
        const char *text = sdwm_text(&simple);
        is_new = insert(results, history_digest(text, simple.size) ?: 1);
    }
    wire_writer_free(&simple);
    return is_new;
}

static void make_folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash || slash == path)
        return;
    char *folder = sdwm_need(strndup(path, slash - path));
    results_make_folder(folder);
    free(folder);
}

void results_make_folder(const char *path)
{
    if (mkdir(path, 0777) == 0 || errno == EEXIST)
        return;
    if (errno == ENOENT)
        make_folder_of(path);
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        sdwm_die("cannot make the folder %s: %m", path);
}

int results_create(const char *path)
{
    const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
    int fd = open(path, flags, 0666);
    if (fd < 0 && errno == ENOENT) {
        make_folder_of(path);
        fd = open(path, flags, 0666);
    }
    if (fd < 0)
        sdwm_die("cannot write %s: %m", path);
    return fd;
}
