// SPDX-License-Identifier: MIT
// Names and opens a report's file.
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/printable.h"
#include "report/filename.h"
#include "wire/protocol.h"

enum {
    NAME_BYTES = 128,     // of a job's name in a file's, which can have only 255
    HEAD_BYTES = 8 << 10, // every format names its job within these
};

// A job's name is any text, and must lead to no other folder.
static bool expand(const report_t *report, const char *pattern, char path[PATH_MAX])
{
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "%s", report->name && *report->name ? report->name : "_");
    for (char *next = name; *next;) {
        size_t length = wire_printable_length(next);
        if (!length || *next == '/' || (next == name && *next == '.'))
            *next = '_';
        next += length ? length : 1;
    }
    report_t named = *report;
    named.name = name;
    return report_expand(&named, pattern, path);
}

static size_t stem_length(const char *path)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *dot = strrchr(name, '.');
    return dot && dot != name ? (size_t)(dot - path) : strlen(path);
}

report_format_f *report_format_named(const char *name)
{
    return !strcasecmp(name, "json")                               ? report_print_json
           : !strcasecmp(name, "html") || !strcasecmp(name, "htm") ? report_print_html
           : !strcasecmp(name, "text")                             ? report_print
                                                                   : NULL;
}

report_format_f *report_format_of(const char *path)
{
    const char *ending = path + stem_length(path);
    report_format_f *format = *ending ? report_format_named(ending + 1) : NULL;
    return format ? format : report_print;
}

// Such a name may lead to a plain file, which then holds the job's output too.
static bool names_open_stream(const char *path)
{
    static const char *const starts[] = {"/dev/std", "/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (!strncmp(path, starts[i], strlen(starts[i])))
            return true;
    return false;
}

// The age of a plain file, or NAN.
static double age_s(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return NAN;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return difftime(now.tv_sec, file.st_mtim.tv_sec) + (now.tv_nsec - file.st_mtim.tv_nsec) * 1e-9;
}

static bool is_of_same_array(const report_t *report, const char *path)
{
    char head[HEAD_BYTES], id[32];
    FILE *file = report->array_job ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    head[fread(head, 1, sizeof head - 1, file)] = '\0';
    fclose(file);
    for (const char *const *before = (const char *[]){"dwm: job ", "\"id\": \"", "<title>Job ", NULL};
         *before; before++) {
        snprintf(id, sizeof id, "%s%u_", *before, report->array_job);
        if (strstr(head, id))
            return true;
    }
    return false;
}

// Such a file keeps its name. A mistake here changes only which report has which name.
static bool is_of_this_run(const report_t *report, const char *path)
{
    return age_s(path) < report->elapsed_s || is_of_same_array(report, path);
}

// To PATH.1, PATH.2 and so on. Another job may be doing the same, so the new name is created first.
static bool move_aside(const char *path, FILE *log)
{
    char aside[PATH_MAX + 16];
    int fd = -1;
    errno = EEXIST;
    for (unsigned number = 1; fd < 0 && errno == EEXIST; number++) {
        snprintf(aside, sizeof aside, "%s.%u", path, number);
        fd = open(aside, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    }
    if (fd < 0)
        return false;
    close(fd);
    if (rename(path, aside) == 0) {
        report_print_line("dwm: kept the earlier report as ", aside, log);
        return true;
    }
    int error = errno;
    unlink(aside);
    errno = error;
    return error == ENOENT;
}

// Creates the file, or the one that it links to. Fails with EEXIST if `gives_way` and that is of this run.
static FILE *claim(const report_t *report, const char *path, bool gives_way, FILE *log)
{
    char target[PATH_MAX];
    struct stat old;
    if (lstat(path, &old) == 0 && S_ISLNK(old.st_mode)) {
        if (!realpath(path, target))
            return fopen(path, "we");
        path = target;
    }
    FILE *file;
    while (!(file = fopen(path, "wxe")) && errno == EEXIST) {
        // Another job may have moved it aside by now.
        if (lstat(path, &old) != 0)
            continue;
        if (!S_ISREG(old.st_mode))
            return fopen(path, "we");
        if (gives_way && is_of_this_run(report, path)) {
            errno = EEXIST;
            return NULL;
        }
        // As mktemp leaves it.
        if (old.st_size == 0)
            return fopen(path, "we");
        if (!move_aside(path, log))
            return NULL;
    }
    return file;
}

static FILE *open_report(const report_t *report, const char *pattern, char path[PATH_MAX], FILE *log)
{
    char plain[PATH_MAX];
    if (!expand(report, pattern, path))
        return NULL;
    if (names_open_stream(path))
        return fopen(path, "ae");
    // The script's report spans those of all steps, so `claim` can tell theirs by their age.
    bool follows_a_step = report->launcher != REPORT_BY_SCRIPT &&
                          ((report->step > 0 && report->step < WIRE_FIRST_SPECIAL_STEP) || report->run > 1);
    bool is_an_earlier_steps = follows_a_step && !report_pattern_has(pattern, "sJ") && !isnan(age_s(path));
    errno = EEXIST;
    FILE *file = is_an_earlier_steps ? NULL : claim(report, path, true, log);
    if (file || errno != EEXIST)
        return file;

    int stem = stem_length(memcpy(plain, path, PATH_MAX));
    if (!report->array_job) {
        snprintf(path + stem, PATH_MAX - stem, ".%s%s", report_step_id(report).text, plain + stem);
        file = claim(report, path, true, log);
    }
    // Jobs that run at once have the same step ids.
    if (!file && errno == EEXIST) {
        snprintf(path + stem, PATH_MAX - stem, ".%s.%s%s", report_id(report).text,
                 report_step_id(report).text, plain + stem);
        file = claim(report, path, false, log);
    }
    if (file)
        report_print_line("dwm: the report's file exists, so this step's goes to ", path, log);
    return file;
}

int report_check_file(const report_t *report, const char *pattern, int folder, char path[PATH_MAX])
{
    char copy[PATH_MAX];
    struct stat file;
    if (!expand(report, pattern, path))
        return errno;
    if (fstatat(folder, path, &file, 0) == 0 && S_ISDIR(file.st_mode))
        return EISDIR;
    if (names_open_stream(path) || readlinkat(folder, path, copy, sizeof copy) > 0 ||
        faccessat(folder, path, W_OK, 0) == 0)
        return 0;
    int error = 0;
    for (char *above = dirname(memcpy(copy, path, PATH_MAX)); faccessat(folder, above, W_OK, 0) != 0;
         above = dirname(above)) {
        if (errno != ENOENT || !strcmp(above, "."))
            return errno;
        error = ENOENT;
    }
    return error;
}

bool report_save(const report_t *report, const char *pattern, FILE *log)
{
    char path[PATH_MAX];
    FILE *file = open_report(report, pattern, path, log);
    bool saved = false;
    if (file) {
        saved = report_format_of(pattern)(report, file);
        saved &= fclose(file) == 0;
    }
    if (!saved) {
        const char *cause = strerror(errno == EINTR ? ETIMEDOUT : errno);
        fputs("dwm: cannot write the report to ", log);
        report_put_text(path, log);
        fprintf(log, ": %s\n", cause);
    }
    return saved;
}
