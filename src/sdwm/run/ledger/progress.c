// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/ledger/progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/clock.h"
#include "sdwm/client/common.h"

static const double BAR_EVERY_S = 0.2, FIRST_BAR_S = 0.5;
// Plain lines come after 2, 4, 8 ... seconds, and in the end this often.
static const double FIRST_LINE_S = 2, LINE_EVERY_S = 300;

enum {
    TEXT_BYTES = 128,
    MAX_BAR_COLUMNS = 30,
};

static struct {
    bool asked, has_terminal;
    double began_s, due_s;
} progress = {.due_s = INFINITY};

void progress_begin(bool asked, bool may_draw)
{
    const char *terminal = getenv("TERM");
    progress.asked = asked;
    progress.has_terminal = may_draw && isatty(STDERR_FILENO) && !(terminal && !strcmp(terminal, "dumb"));
    progress.began_s = clock_now_s();
    progress.due_s = progress.began_s + (progress.has_terminal ? FIRST_BAR_S
                                         : asked               ? FIRST_LINE_S
                                                               : INFINITY);
}

static void describe(halt_counts_t counts, double now_s, char text[TEXT_BYTES])
{
    uint64_t done = counts.succeeded + counts.failed;
    int size = sprintf(text, "%" PRIu64, done);
    if (counts.total)
        size += sprintf(text + size, " of %" PRIu64, counts.total);
    size += sprintf(text + size, " done");
    if (counts.failed)
        size += sprintf(text + size, ", %" PRIu64 " failed", counts.failed);
    if (done == 0 || counts.total <= done)
        return;
    double left_s = (now_s - progress.began_s) * (counts.total - done) / done;
    if (left_s < 100)
        sprintf(text + size, ", about %.0f s left", ceil(left_s));
    else if (left_s < 6000)
        sprintf(text + size, ", about %.0f min left", left_s / 60);
    else
        sprintf(text + size, ", about %.1f h left", left_s / 3600);
}

// A line that wrapped could not be taken back.
static void draw(halt_counts_t counts, const char *text)
{
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    int columns = (window.ws_col ? window.ws_col : 80) - 1;
    int width = counts.total ? fmin(MAX_BAR_COLUMNS, columns - (int)strlen(text) - 3) : 0;
    char line[MAX_BAR_COLUMNS + 3 + TEXT_BYTES] = "";
    for (int i = 0; i < width; i++)
        line[1 + i] = (counts.succeeded + counts.failed) * width >= (i + 1) * counts.total ? '#' : '.';
    if (width > 0) {
        line[0] = '[';
        sprintf(line + 1 + width, "] ");
    }
    snprintf(line + strlen(line), TEXT_BYTES, "%s", text);
    sdwm_show_bar(line, columns);
}

double progress_show(halt_counts_t counts, double now_s)
{
    if (now_s < progress.due_s)
        return progress.due_s;
    char text[TEXT_BYTES];
    describe(counts, now_s, text);
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (!progress.has_terminal)
        sdwm_say("%s", text);
    else if (foreground <= 0 || foreground == getpgrp())
        draw(counts, text);
    return progress.due_s =
               now_s + (progress.has_terminal ? BAR_EVERY_S : fmin(now_s - progress.began_s, LINE_EVERY_S));
}

void progress_end(halt_counts_t counts)
{
    sdwm_hide_bar();
    progress.due_s = INFINITY;
    if (progress.asked)
        sdwm_say("%" PRIu64 " done in %.1f s", counts.succeeded + counts.failed,
                 clock_now_s() - progress.began_s);
    progress.asked = false;
}
