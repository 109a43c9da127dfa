// SPDX-License-Identifier: MIT
#include "report/filename.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "wire/protocol.h"

// Both as in Slurm.
static const uint32_t NO_ARRAY_TASK = 0xfffffffe;
enum {
    MAX_WIDTH = 10
};

static const char *letter_after(const char *percent)
{
    return percent + 1 + strspn(percent + 1, "0123456789");
}

bool report_pattern_has(const char *pattern, const char *letters)
{
    for (; (pattern = strchr(pattern, '%')) && *(pattern = letter_after(pattern)); pattern++)
        if (strchr(letters, *pattern))
            return true;
    return false;
}

report_id_t report_step_id(const report_t *report)
{
    report_id_t id = {"batch"};
    if (report->launcher == REPORT_BY_SCRIPT)
        return id;
    if (report->step >= WIRE_FIRST_SPECIAL_STEP)
        snprintf(id.text, sizeof id.text, "batch-%u", report->run);
    else
        snprintf(id.text, sizeof id.text, report->run > 1 ? "%u-%u" : "%u", report->step, report->run);
    return id;
}

report_id_t report_step_title(const report_t *report)
{
    report_id_t title = report_step_id(report);
    if (report->launcher != REPORT_BY_SCRIPT && report->step < WIRE_FIRST_SPECIAL_STEP && report->run > 1)
        snprintf(title.text, sizeof title.text, "%u, part %u", report->step, report->run);
    return title;
}

static int put_field(const report_t *report, char letter, int width, char *to, size_t room)
{
    switch (letter) {
    case 'j':
        return snprintf(to, room, "%0*u", width, report->job);
    case 'J':
        return snprintf(to, room, "%0*u.%s", width, report->job, report_step_id(report).text);
    case 's':
        if (report->launcher == REPORT_BY_SCRIPT || report->step >= WIRE_FIRST_SPECIAL_STEP)
            return snprintf(to, room, "%s", report_step_id(report).text);
        return snprintf(to, room, "%0*u%s", width, report->step, strchrnul(report_step_id(report).text, '-'));
    case 'A':
        return snprintf(to, room, "%0*u", width, report->array_job ? report->array_job : report->job);
    case 'a':
        return snprintf(to, room, "%0*u", width, report->array_job ? report->array_task : NO_ARRAY_TASK);
    case 'x':
        return snprintf(to, room, "%s", report->name ? report->name : "");
    default:
        return snprintf(to, room, "%c", letter);
    }
}

bool report_expand(const report_t *report, const char *pattern, char path[PATH_MAX])
{
    size_t length = 0;
    *path = '\0';
    for (; *pattern && length < PATH_MAX; pattern++) {
        const char *letter = *pattern == '%' ? letter_after(pattern) : "";
        if (*letter && strchr("jJsAax%", *letter)) {
            int width = *letter == '%' ? 0 : MIN(strtoul(pattern + 1, NULL, 10), MAX_WIDTH);
            length += put_field(report, *letter, width, path + length, PATH_MAX - length);
            pattern = letter;
        } else {
            length += snprintf(path + length, PATH_MAX - length, "%c", *pattern);
        }
    }
    errno = ENAMETOOLONG;
    return length < PATH_MAX;
}
