// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/input/header.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "sdwm/client/common.h"
#include "sdwm/run/ledger/history.h"

bool header_may_be_title(const wire_writer_t *row)
{
    for (size_t i = strlen((const char *)row->data); i < row->size; i++)
        if (row->data[i])
            return false;
    return true;
}

// Those that are not empty.
static size_t count_cells(const wire_writer_t *row)
{
    size_t count = 0;
    for (size_t i = 1; i < row->size; i++)
        count += !row->data[i] && row->data[i - 1];
    return count;
}

static header_fit_t measure(const header_search_t *search, reading_t reading, const wire_writer_t *row)
{
    values_t names = {0};
    values_add(&names, row->data, row->size);
    size_t columns = names.count;
    for (size_t i = 0; i < search->other_names->count; i++)
        values_add(&names, search->other_names->each[i], 1);
    template_t *template = template_command(search->command, search->options->replace, &names);
    const char *text = (const char *)row->data;
    header_fit_t fit = {reading, template_needs(template, columns), history_digest(text, row->size),
                        // A lone # is the name of a column of numbers.
                        .is_comment = *text == '#' && (text[1] || columns == 1),
                        .may_be_title = header_may_be_title(row)};
    template_free(template);
    free((void *)names.each);
    return fit;
}

// More names are better. A comment that lists the columns, or a title that is also a column's name, gives
// way to the header itself.
static int compare(const header_fit_t *a, const header_fit_t *b)
{
    if (a->needs.names_found != b->needs.names_found)
        return a->needs.names_found > b->needs.names_found ? 1 : -1;
    return a->is_comment != b->is_comment ? b->is_comment - a->is_comment : b->may_be_title - a->may_be_title;
}

static void consider(header_search_t *search, header_fit_t fit)
{
    if (!search->first.reading.line)
        search->first = fit;
    else if (!search->second_line && fit.reading.line > search->first.reading.line && !fit.is_comment)
        search->second_line = fit.reading.line;
    if (fit.needs.names_found == 0)
        return;
    int order = compare(&fit, &search->best);
    // Without --csv, a line is read as CSV only if that gives more names.
    if (search->best.reading.line == fit.reading.line && search->best.reading.separator == ROWS_PLAIN &&
        fit.needs.names_found == search->best.needs.names_found)
        return;
    if (order > 0) {
        search->best = fit;
        search->rival = (header_fit_t){0};
    } else if (order == 0 && fit.digest != search->best.digest && !search->rival.reading.line) {
        search->rival = fit;
    }
}

// A reading that has been considered before changes nothing, so a line can be tried again after ROWS_WAIT.
static rows_status_t try_line(header_search_t *search, uint64_t line, wire_writer_t *row)
{
    for (const char *separator = rows_separators(search->rows); *separator; separator++) {
        reading_t reading = {line, *separator};
        rows_status_t status = rows_peek(search->rows, reading, row);
        if (status != ROWS_MORE)
            return status;
        if (row->size > 0)
            consider(search, measure(search, reading, row));
    }
    return ROWS_MORE;
}

static bool first_is_among_the_best(const header_search_t *search)
{
    return !search->best.reading.line || compare(&search->first, &search->best) == 0;
}

// Most tables begin with their header, and a stream's first command must wait for no row but its own.
static bool has_seen_enough(const header_search_t *search)
{
    const header_fit_t *fit = search->best.reading.line ? &search->best : &search->first;
    if (!fit->reading.line)
        return false;
    // The names may all be other tables', and one of this table's values may happen to be such a name.
    if (search->options->source_count > 1 && search->first.needs.uses_positions)
        return true;
    return search->second_line && fit->reading.line == search->first.reading.line &&
           fit->needs.names_missing == 0;
}

static rows_status_t refuse_both(const header_search_t *search)
{
    reading_t one = search->best.reading, other = search->rival.reading;
    if (one.line == other.line)
        sdwm_say("%s:%" PRIu64 ": the columns could be separated by '%s' or by '%s'; say which with --colsep",
                 rows_name(search->rows), one.line, rows_show_separator(one.separator),
                 rows_show_separator(other.separator));
    else
        sdwm_say("%s: lines %" PRIu64 " and %" PRIu64
                 " could each be the header, since both have the column names that the command uses; remove "
                 "the lines above the header",
                 rows_name(search->rows), one.line, other.line);
    return ROWS_ERROR;
}

// A title is a few words, or has fewer cells than the table. A first line with some of the command's names
// may be the header of another table.
static bool may_belong_to_table(const header_search_t *search, reading_t reading, const wire_writer_t *row,
                                size_t columns)
{
    header_fit_t fit = measure(search, reading, row);
    size_t cells = count_cells(row);
    if (fit.is_comment || cells == 0)
        return false;
    if (columns == 1)
        return !strchr((const char *)row->data, ' ');
    return cells >= columns ||
           (cells > 1 && fit.needs.names_found > 0 && reading.line == search->first.reading.line);
}

// A mistyped name may happen to be a value, and the rows above that would be lost.
static rows_status_t check_lines_above(const header_search_t *search, wire_writer_t *row)
{
    reading_t header = search->best.reading;
    rows_peek(search->rows, header, row);
    size_t columns = count_cells(row);
    for (reading_t above = {search->first.reading.line, header.separator}; above.line < header.line;
         above.line++) {
        if (rows_peek(search->rows, above, row) != ROWS_MORE || row->size == 0 ||
            !may_belong_to_table(search, above, row, columns))
            continue;
        sdwm_say(
            "%s:%" PRIu64 ": this line has the column names that the command uses, but line %" PRIu64
            " above it looks like a part of the table; check the names, or remove the lines above the header",
            rows_name(search->rows), header.line, above.line);
        return ROWS_ERROR;
    }
    return ROWS_MORE;
}

rows_status_t header_read(header_search_t *search, wire_writer_t *header)
{
    rows_status_t status = rows_can_peek(search->rows) ? ROWS_MORE : ROWS_END;
    while (status == ROWS_MORE && search->lines_tried < LINES_KEPT && !has_seen_enough(search))
        if ((status = try_line(search, search->lines_tried + 1, header)) == ROWS_MORE)
            search->lines_tried++;
    if (status == ROWS_WAIT || status == ROWS_ERROR)
        return status;
    bool keeps_first =
        first_is_among_the_best(search) && search->first.reading.separator == *rows_separators(search->rows);
    if (!keeps_first && search->rival.reading.line)
        return refuse_both(search);
    if (search->best.reading.line && check_lines_above(search, header) == ROWS_ERROR)
        return ROWS_ERROR;
    if (search->best.reading.line)
        rows_begin_at(search->rows, search->best.reading);
    return rows_next(search->rows, header);
}
