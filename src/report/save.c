// SPDX-License-Identifier: MIT
// Names and opens a report's file.
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>

#include "report/report.h"

static bool expand(const report_t *report, const char *pattern, char path[PATH_MAX], bool *names_step)
{
    int length = 0;
    *path = '\0';
    for (; *pattern && length < PATH_MAX - 32; pattern++) {
        bool escaped = pattern[0] == '%' && pattern[1] && strchr("js%", pattern[1]);
        pattern += escaped;
        if (escaped && *pattern != '%')
            length += sprintf(path + length, "%u", *pattern == 'j' ? report->job : report->step);
        else
            length += sprintf(path + length, "%c", *pattern);
        *names_step |= escaped && *pattern == 's';
    }
    errno = ENAMETOOLONG;
    return !*pattern;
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

static bool is_recent(const report_t *report, const char *path)
{
    return age_s(path) < report->elapsed_s;
}

// A file from before step 0 is an earlier job's, which a rerun replaces as it does its output file.
static bool may_be_another_steps(const report_t *report, const char *path)
{
    return report->step > 0 ? !isnan(age_s(path)) : is_recent(report, path);
}

static FILE *open_report(const report_t *report, const char *pattern, char path[PATH_MAX], FILE *log)
{
    bool names_step = false;
    if (!expand(report, pattern, path, &names_step))
        return NULL;
    if (names_open_stream(path))
        return fopen(path, "ae");
    FILE *file = fopen(path, "wxe");
    if (file || errno != EEXIST)
        return file;
    if (!names_step && may_be_another_steps(report, path)) {
        char ending[PATH_MAX];
        char *end = path + stem_length(path);
        snprintf(ending, sizeof ending, "%s", end);
        snprintf(end, path + PATH_MAX - end, ".%u%s", report->step, ending);
        // Jobs that run at once, as an array's do, have the same step ids.
        if (!(file = fopen(path, "wxe")) && is_recent(report, path))
            snprintf(end, path + PATH_MAX - end, ".%u.%u%s", report->job, report->step, ending);
        fputs("dwm: the report's file exists, so this step's goes to ", log);
        report_put_text(path, log);
        fputc('\n', log);
    }
    return file ? file : fopen(path, "we");
}

bool report_save(const report_t *report, const char *pattern, FILE *log)
{
    char path[PATH_MAX];
    FILE *file = open_report(report, pattern, path, log);
    bool saved = false;
    if (file) {
        saved = report_format_of(path)(report, file);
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
