// SPDX-License-Identifier: MIT
// Gives a report to its user.
#include <signal.h>
#include <unistd.h>

#include "report/report.h"

enum {
    SAVE_TIMEOUT_S = 10
};

static void interrupt(int number)
{
    alarm(1);
}

// Someone waits for the caller, so a pipe with no reader must not hold it.
static bool save_in_time(const report_t *report, const char *pattern, FILE *log)
{
    struct sigaction before;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, &before);
    unsigned left_s = alarm(SAVE_TIMEOUT_S);
    bool is_saved = report_save(report, pattern, log);
    alarm(left_s);
    sigaction(SIGALRM, &before, NULL);
    return is_saved;
}

bool report_deliver(const report_t *report, bool is_printed, const char *pattern, FILE *log)
{
    if (is_printed)
        report_print(report, log);
    else
        report_print_line("dwm: ", report->recovered, log);
    return !*pattern || save_in_time(report, pattern, log);
}

void report_describe_recovery(const char *first_loss, unsigned losses, bool is_whole, char *text, size_t size)
{
    char more[48] = "";
    if (losses > 1)
        snprintf(more, sizeof more, ", the first of %u losses", losses);
    snprintf(text, size, "%s%s; others took over%s", first_loss, more,
             is_whole ? ", and no work is missing" : "");
}
