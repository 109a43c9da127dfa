// SPDX-License-Identifier: MIT
#include "report/peaks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

report_brief_t report_brief(const char *command)
{
    report_brief_t brief;
    size_t most = sizeof brief.text - sizeof "...", length = strnlen(command, sizeof brief.text);
    if (length < sizeof brief.text) {
        memcpy(brief.text, command, length + 1);
        return brief;
    }
    // A character has at most three bytes after its first.
    for (length = most; length > most - 3 && (command[length] & 0xc0) == 0x80;)
        length--;
    memcpy(mempcpy(brief.text, command, length), "...", sizeof "...");
    return brief;
}

static size_t place_of(const report_peaks_t *peaks, uint64_t bytes)
{
    size_t low = 0, high = peaks->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (peaks->largest[middle].bytes >= bytes)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Both strings lie in one block, which begins with the command.
static bool keep(report_peaks_t *peaks, const report_peak_t *peak)
{
    size_t place = place_of(peaks, peak->bytes);
    if (place == REPORT_MOST_PEAKS)
        return true;
    if (!peaks->largest && !(peaks->largest = calloc(REPORT_MOST_PEAKS, sizeof *peaks->largest)))
        return false;
    report_brief_t brief = report_brief(peak->command);
    size_t command_bytes = strlen(brief.text) + 1, node_bytes = strlen(peak->node) + 1;
    char *texts = malloc(command_bytes + node_bytes);
    if (!texts)
        return false;
    memcpy(mempcpy(texts, brief.text, command_bytes), peak->node, node_bytes);
    if (peaks->count == REPORT_MOST_PEAKS)
        free((char *)peaks->largest[--peaks->count].command);
    memmove(&peaks->largest[place + 1], &peaks->largest[place], (peaks->count++ - place) * sizeof *peak);
    peaks->largest[place] =
        (report_peak_t){peak->number, texts, texts + command_bytes, peak->bytes, peak->run};
    return true;
}

bool report_peaks_add(report_peaks_t *peaks, const report_peak_t *peak)
{
    if (peak->bytes == 0)
        return true;
    peaks->measured++;
    peaks->total_bytes += peak->bytes;
    return keep(peaks, peak);
}

bool report_peaks_join(report_peaks_t *peaks, const report_peaks_t *more)
{
    peaks->measured += more->measured;
    peaks->total_bytes += more->total_bytes;
    for (size_t i = 0; i < more->count; i++)
        if (!keep(peaks, &more->largest[i]))
            return false;
    return true;
}

void report_peaks_free(report_peaks_t *peaks)
{
    for (size_t i = 0; i < peaks->count; i++)
        free((char *)peaks->largest[i].command);
    free(peaks->largest);
    *peaks = (report_peaks_t){0};
}

double report_peaks_mean_bytes(const report_peaks_t *peaks)
{
    return peaks->measured ? round(peaks->total_bytes / peaks->measured) : NAN;
}
