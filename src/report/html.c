// SPDX-License-Identifier: MIT
// The text report as a self-contained page.
#include <stdlib.h>

#include "report/report.h"

bool report_print_html(const report_t *report, FILE *out)
{
    char *text = NULL;
    size_t size;
    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        return false;
    bool printed = report_print(report, memory);
    printed &= fclose(memory) == 0;
    fprintf(out, "<!DOCTYPE html>\n<meta charset=\"utf-8\">\n<title>DWM report of step %u.%u</title>\n<pre>",
            report->job, report->step);
    for (const char *next = text; printed && *next; next++)
        fprintf(out, *next == '<' || *next == '&' ? "&#%d;" : "%c", *next);
    fputs("</pre>\n", out);
    free(text);
    return printed && fflush(out) == 0 && !ferror(out);
}
