// SPDX-License-Identifier: GPL-2.0-or-later
// The file is a heading with its version, the scale and the key; then a line for each run: Unix time, scores.
#include "agent/history.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probe/child.h"

enum {
    FORMAT_VERSION = 1,
    MAX_LINE = PATH_MAX + 512,
};

static void format_heading(const char *key, char heading[MAX_LINE])
{
    snprintf(heading, MAX_LINE, "dwm-benchmarks %d scale %d on %s\n", FORMAT_VERSION, WIRE_SCALE_VERSION,
             key);
}

void history_load(history_t *history, const char *path, const char *key)
{
    char heading[MAX_LINE], line[MAX_LINE], *scores;
    history->count = 0;
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    format_heading(key, heading);
    bool ours = fgets(line, sizeof line, file) && !strcmp(line, heading);
    while (ours && fgets(line, sizeof line, file)) {
        history_run_t run = {.at = strtoll(line, &scores, 10)};
        if (scores > line && *scores == ' ' && strchr(line, '\n') && probe_parse_scores(scores, run.speed))
            history_add(history, &run);
    }
    fclose(file);
}

bool history_save(const history_t *history, const char *path, const char *key)
{
    char heading[MAX_LINE], draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s.new", path);
    FILE *file = fopen(draft, "we");
    if (!file)
        return false;
    format_heading(key, heading);
    fputs(heading, file);
    for (const history_run_t *run = history->runs; run < history->runs + history->count; run++) {
        fprintf(file, "%lld", (long long)run->at);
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

double history_usual_speed(const history_t *history, wire_profile_t profile)
{
    size_t earlier = history->count ? history->count - 1 : 0;
    double usual = NAN;
    for (size_t i = 0; i < earlier; i++) {
        double speed = history->runs[i].speed[profile];
        size_t as_fast = 0;
        for (size_t j = 0; j < earlier; j++)
            as_fast += history->runs[j].speed[profile] >= speed;
        if (4 * as_fast >= earlier)
            usual = fmax(usual, speed);
    }
    return usual;
}
