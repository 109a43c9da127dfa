// SPDX-License-Identifier: GPL-2.0-or-later
// The file is a heading with its version, the scale and the key; then a line for each run: Unix time, "short"
// or the share of its CPU time that a full run got, and scores. Version 1 lacks the second field.
#include "agent/history.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probe/child.h"

enum {
    FORMAT_VERSION = 2,
    MAX_LINE = PATH_MAX + 512,
};

static const char SHORT[] = " short";

static void format_heading(int version, const char *key, char heading[MAX_LINE])
{
    snprintf(heading, MAX_LINE, "dwm-benchmarks %d scale %d on %s\n", version, WIRE_SCALE_VERSION, key);
}

static bool parse_run(char *line, int version, history_run_t *run)
{
    char *rest;
    *run = (history_run_t){.at = strtoll(line, &rest, 10), .share = 1};
    if (rest == line || *rest != ' ' || !strchr(line, '\n'))
        return false;
    run->is_short = version > 1 && strncmp(rest, SHORT, strlen(SHORT)) == 0;
    if (run->is_short)
        rest += strlen(SHORT);
    else if (version > 1)
        run->share = strtod(rest, &rest);
    return run->share > 0 && run->share <= 1 && *rest == ' ' && probe_parse_scores(rest, run->speed);
}

void history_load(history_t *history, const char *path, const char *key)
{
    char heading[MAX_LINE], line[MAX_LINE];
    history->count = 0;
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    int version = fgets(line, sizeof line, file) ? FORMAT_VERSION : 0;
    for (; version > 0; version--) {
        format_heading(version, key, heading);
        if (!strcmp(line, heading))
            break;
    }
    for (history_run_t run; version > 0 && fgets(line, sizeof line, file);)
        if (parse_run(line, version, &run))
            history_add(history, &run);
    fclose(file);
}

bool history_save(const history_t *history, const char *path, const char *key)
{
    char heading[MAX_LINE], draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s.new", path);
    FILE *file = fopen(draft, "we");
    if (!file)
        return false;
    format_heading(FORMAT_VERSION, key, heading);
    fputs(heading, file);
    for (const history_run_t *run = history->runs; run < history->runs + history->count; run++) {
        fprintf(file, "%lld", (long long)run->at);
        if (run->is_short)
            fputs(SHORT, file);
        else
            fprintf(file, " %.3g", run->share);
        for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++)
            fprintf(file, " %s=%.6g", wire_profile_name(profile), run->speed[profile]);
        fputc('\n', file);
    }
    bool written = !ferror(file);
    if (fclose(file) == 0 && written && rename(draft, path) == 0)
        return true;
    int cause = errno;
    remove(draft);
    errno = cause;
    return false;
}

void history_add(history_t *history, const history_run_t *run)
{
    if (history->count == HISTORY_LENGTH)
        memmove(history->runs, history->runs + 1, --history->count * sizeof *run);
    history->runs[history->count++] = *run;
}
