// SPDX-License-Identifier: MIT
// Text and figures as HTML.
#include <math.h>
#include <string.h>

#include "common/printable.h"
#include "report/html.h"

void html_put(FILE *out, const char *before, const char *text, const char *after)
{
    if (!text || !*text)
        return;
    fputs(before, out);
    for (size_t length; *text; text += length ? length : 1) {
        length = wire_printable_length(text);
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fwrite(length ? text : "?", 1, length ? length : 1, out);
    }
    fputs(after, out);
}

void html_put_time(FILE *out, double seconds)
{
    if (seconds < 100)
        fprintf(out, "%.*f s", seconds < 1 ? 2 : 1, seconds);
    else
        fprintf(out, seconds < 6000 ? "%.1f min" : "%.1f h", seconds / (seconds < 6000 ? 60 : 3600));
}

void html_put_cell(FILE *out, double value, int decimals, const char *unit)
{
    if (isfinite(value))
        fprintf(out, "<td>%.*f%s", decimals, value, unit);
    else
        fputs("<td>?", out);
}

void html_begin_row(FILE *out, const report_row_t *row)
{
    html_put(out, "\n<tr><th>", row->total.name, "");
    if (row->count > 1)
        fprintf(out, " <small>%zu nodes</small>", row->count);
}
