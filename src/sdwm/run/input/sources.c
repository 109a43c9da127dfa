// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/input/sources.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>

#include "sdwm/client/common.h"

enum {
    MAX_HELD_BYTES = 1 << 30,
    MAX_COMMANDS = 1000000000,
};

struct held {
    wire_writer_t header, rows; // the second has each row as bytes of the codec's
    uint64_t count;
    wire_reader_t rest;
    const void *row;
    size_t row_size;

    // Only in the first of a group. The first source's length does not count in its own.
    size_t group_end;
    uint64_t length, turns;
};

// Returns whether to try again, having waited for the source if that is needed.
static bool must_retry(const rows_t *rows, rows_status_t status)
{
    if (status == ROWS_ERROR)
        sdwm_abort();
    if (status == ROWS_WAIT)
        poll(&(struct pollfd){.fd = rows_fd(rows), .events = POLLIN}, 1, -1);
    return status == ROWS_WAIT;
}

static bool follows(const options_t *options, size_t index)
{
    return index > 0 && index < options->source_count && (options->link || options->sources[index].is_linked);
}

// To skip a line in the middle of a linked file would give each later row another partner.
static rows_status_t next_row(const options_t *options, size_t index, rows_t *rows, wire_writer_t *row)
{
    rows_status_t status = rows_next(rows, row);
    if (status != ROWS_MORE || !rows_skipped_line(rows) ||
        !(follows(options, index) || follows(options, index + 1)))
        return status;
    sdwm_say("%s:%" PRIu64 ": this line has no argument, so it is unclear which rows of the linked sources "
             "belong together; remove it, or fill it in",
             rows_name(rows), rows_skipped_line(rows));
    return ROWS_ERROR;
}

static void keep_row(held_t *held, const rows_t *rows, const wire_writer_t *row)
{
    wire_put_bytes(&held->rows, row->data, row->size);
    held->count++;
    if (held->rows.size > MAX_HELD_BYTES)
        sdwm_die("%s is over 1 GiB; only the first source may be that large, so put it first",
                 rows_name(rows));
    if (held->rows.failed)
        sdwm_die("%s does not fit in memory; put it first, since the first source is not kept in memory",
                 rows_name(rows));
}

static void hold(sources_t *sources, size_t index)
{
    const options_t *options = sources->options;
    held_t *held = &sources->held[index];
    header_search_t search = sources->search;
    rows_t *rows = search.rows = rows_open(&options->sources[index], options);
    while (options->header && must_retry(rows, header_read(&search, &held->header)))
        continue;
    values_add(&sources->held_names, held->header.data, held->header.size);
    wire_writer_t row = {0};
    for (rows_status_t status; (status = next_row(options, index, rows, &row)) != ROWS_END;)
        if (!must_retry(rows, status))
            keep_row(held, rows, &row);
    sources->is_empty |= held->count == 0;
    wire_writer_free(&row);
    rows_close(rows);
}

static void say_lengths_differ(uint64_t shortest)
{
    sdwm_say("the linked sources differ in length, so only the first %" PRIu64 " of each are used", shortest);
}

// As in GNU parallel, :::+ ends with the shortest source, and --link with the longest.
static void measure_group(sources_t *sources, size_t start)
{
    held_t *group = &sources->held[start];
    for (group->group_end = start + 1; follows(sources->options, group->group_end);)
        group->group_end++;
    uint64_t shortest = UINT64_MAX, longest = 0;
    for (const held_t *held = group + (start == 0); held < sources->held + group->group_end; held++) {
        shortest = held->count < shortest ? held->count : shortest;
        longest = held->count > longest ? held->count : longest;
    }
    group->length = sources->options->link ? longest : shortest;
    if (!sources->options->link && shortest < longest)
        say_lengths_differ(shortest);
}

void sources_open(sources_t *sources, const options_t *options, const char *command)
{
    *sources = (sources_t){.options = options, .first = rows_open(&options->sources[0], options)};
    sources->search = (header_search_t){
        .rows = sources->first, .options = options, .command = command, .other_names = &sources->held_names};
    sources->held = sdwm_need(calloc(options->source_count, sizeof *sources->held));
    for (size_t i = 1; i < options->source_count; i++)
        hold(sources, i);
    double combinations = options->sources[0].path ? 1 : options->sources[0].count;
    for (size_t i = 0; i < options->source_count; i = sources->held[i].group_end) {
        measure_group(sources, i);
        if (i > 0)
            combinations *= sources->held[i].length;
    }
    if (combinations > MAX_COMMANDS)
        sdwm_die("the arguments have over a billion combinations; split the run");
}

void sources_close(sources_t *sources)
{
    for (size_t i = 0; i < sources->options->source_count; i++) {
        wire_writer_free(&sources->held[i].header);
        wire_writer_free(&sources->held[i].rows);
    }
    wire_writer_free(&sources->header);
    wire_writer_free(&sources->row);
    rows_close(sources->first);
    free((void *)sources->names.each);
    free((void *)sources->held_names.each);
    free(sources->held);
}

static void step(held_t *held, const held_t *end, bool from_start)
{
    for (; held < end; held++) {
        if (from_start || held->rest.left == 0)
            held->rest = wire_reader(held->rows.data, held->rows.size);
        held->row = wire_get_bytes(&held->rest, &held->row_size);
    }
}

// Turns the groups after the first, as an odometer does. Returns false once all are back at their first rows.
static bool turn_groups(sources_t *sources, bool from_start)
{
    for (held_t *group = sources->held + sources->options->source_count; --group > sources->held;) {
        if (!group->group_end)
            continue;
        bool wraps = from_start || ++group->turns == group->length;
        step(group, sources->held + group->group_end, wraps);
        if (!wraps)
            return true;
        group->turns = 0;
    }
    return false;
}

static rows_status_t turn_first_group(sources_t *sources)
{
    const options_t *options = sources->options;
    held_t *first = sources->held;
    bool has_partners = first->group_end > 1, have_more = sources->first_rows < first->length;
    rows_status_t status = next_row(options, 0, sources->first, &sources->row);
    if (status == ROWS_WAIT || status == ROWS_ERROR)
        return status;
    if (has_partners && !options->link && (status == ROWS_MORE) != have_more) {
        say_lengths_differ(sources->first_rows);
        return ROWS_END;
    }
    if (status == ROWS_END && !(options->link && have_more && first->count > 0))
        return ROWS_END;
    if (status == ROWS_END) {
        step(first, first + 1, false);
    } else {
        if (options->link && have_more)
            keep_row(first, sources->first, &sources->row);
        first->row = sources->row.data;
        first->row_size = sources->row.size;
    }
    step(first + 1, first + first->group_end, false);
    sources->first_rows++;
    return ROWS_MORE;
}

static rows_status_t begin(sources_t *sources)
{
    if (sources->is_empty)
        return ROWS_END;
    rows_status_t status =
        sources->options->header ? header_read(&sources->search, &sources->header) : ROWS_MORE;
    if (status != ROWS_MORE)
        return status;
    values_add(&sources->names, sources->header.data, sources->header.size);
    for (size_t i = 1; i < sources->options->source_count; i++)
        values_add(&sources->names, sources->held[i].header.data, sources->held[i].header.size);
    turn_groups(sources, true);
    sources->has_begun = true;
    return ROWS_MORE;
}

rows_status_t sources_next(sources_t *sources, wire_writer_t *fields)
{
    if (sources->is_over)
        return ROWS_END;
    rows_status_t status = sources->has_begun ? ROWS_MORE : begin(sources);
    if (status == ROWS_MORE && !(sources->has_row && turn_groups(sources, false)))
        status = turn_first_group(sources);
    sources->has_row = status == ROWS_MORE;
    sources->is_over = status == ROWS_END;
    for (size_t i = 0; sources->has_row && i < sources->options->source_count; i++)
        wire_put_raw(fields, sources->held[i].row, sources->held[i].row_size);
    sdwm_need(fields->failed ? NULL : fields);
    return status;
}
