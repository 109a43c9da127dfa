// SPDX-License-Identifier: GPL-2.0-or-later
// Puts users' text on a terminal as lines that neither wrap nor drive it.
#ifndef DWM_SDWM_STATUS_SCREEN_H
#define DWM_SDWM_STATUS_SCREEN_H

#include <stdio.h>

typedef struct {
    unsigned rows, columns; // 0 columns for no limit
    const char *line_end;
    FILE *out;
} screen_t;

// Takes one of the rows, or does nothing if none is left. Colours are dropped, a tab or a line break becomes
// a space, and any other control character or broken UTF-8 a '?'.
void screen_line(screen_t *screen, const char *format, ...) __attribute__((format(printf, 2, 3)));

typedef struct {
    const char *start;
    int length;
} screen_span_t;

// Finds the last lines of a program's output that are not blank, and of each what follows its last carriage
// return, as a terminal would show a progress bar. Returns how many; the last comes first.
unsigned screen_last_lines(const char *text, screen_span_t *lines, unsigned most);

#endif
