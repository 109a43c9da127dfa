// SPDX-License-Identifier: MIT
// Text and figures as HTML.
#include <math.h>
#include <string.h>

#include "common/printable.h"
#include "report/html.h"

enum {
    MAX_TICKS = 8
};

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

void html_begin_lanes(const html_page_t *page, const char *class)
{
    static const double STEPS[] = {1, 2, 5};
    double elapsed_s = page->report->elapsed_s;
    double unit_s = elapsed_s < 300 ? 1 : elapsed_s < 5 * 3600 ? 60 : 3600, tick = 0.001;
    for (int i = 1; elapsed_s / (tick * unit_s) > MAX_TICKS; i++)
        tick = STEPS[i % 3] * pow(10, floor(i / 3.0) - 3);
    fprintf(page->out, "<table class=\"%s\"><thead><tr><th><th class=axis>", class);
    // A label needs room on its right.
    for (int i = 0; i * tick * unit_s < 0.94 * elapsed_s; i++)
        fprintf(page->out, "<span style=\"left:%.2f%%\">%g %s</span>", 100 * i * tick * unit_s / elapsed_s,
                i * tick,
                unit_s == 1    ? "s"
                : unit_s == 60 ? "min"
                               : "h");
}

void html_begin_lane(const html_page_t *page, int levels)
{
    fprintf(page->out, "<td><svg viewBox=\"0 0 %.4g %d\" preserveAspectRatio=none>",
            page->report->elapsed_s / page->report->interval_s, levels);
}

void html_put_area(const html_page_t *page, report_use_t colour, const int *heights, int levels)
{
    fprintf(page->out, "<path class=u%d d=\"M0 %d", colour, levels);
    for (int i = 0, run, count = report_intervals(page->report); i < count; i += run) {
        for (run = 1; i + run < count && heights[i + run] == heights[i];)
            run++;
        fprintf(page->out, "V%dh%d", levels - heights[i], run);
    }
    fprintf(page->out, "V%d\"/>", levels);
}
