// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/input/input.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "sdwm/client/common.h"
#include "sdwm/run/input/header.h"
#include "sdwm/run/input/quoting.h"
#include "sdwm/run/input/template.h"
#include "sdwm/run/ledger/results.h"

enum {
    MAX_COMMAND_BYTES = 8 << 20,
    MAX_HELD_BYTES = 1 << 30,
    MAX_COMMANDS = 1000000000,
};

// A source after the first.
typedef struct {
    wire_writer_t header, rows; // the second has each row as bytes of the codec's
    wire_reader_t rest;
    const void *row;
    size_t row_size;
} held_t;

struct input {
    const options_t *options;
    rows_t *first;
    header_search_t search;
    wire_writer_t header, row;
    held_t *held;
    size_t held_count;
    bool has_row;
    double combinations; // of the held rows

    char *text;
    values_t names, held_names, values;
    template_t *command, *tag;
    uint64_t number;
    results_t results;
    wire_writer_t filled[3];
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

static bool await_row(rows_t *rows, wire_writer_t *row)
{
    rows_status_t status;
    while (must_retry(rows, status = rows_next(rows, row)))
        continue;
    return status == ROWS_MORE;
}

static header_search_t begin_search(const input_t *input, rows_t *rows)
{
    return (header_search_t){
        .rows = rows, .options = input->options, .command = input->text, .other_names = &input->held_names};
}

// Returns the number of rows.
static size_t hold(input_t *input, const source_t *source, held_t *held)
{
    rows_t *rows = rows_open(source, input->options);
    wire_writer_t row = {0};
    size_t count = 0;
    header_search_t search = begin_search(input, rows);
    while (input->options->header && must_retry(rows, header_read(&search, &held->header)))
        continue;
    values_add(&input->held_names, held->header.data, held->header.size);
    for (; await_row(rows, &row); count++) {
        wire_put_bytes(&held->rows, row.data, row.size);
        if (held->rows.size > MAX_HELD_BYTES)
            sdwm_die("%s is over 1 GiB; only the first source can be", rows_name(rows));
        if (held->rows.failed)
            sdwm_die("%s does not fit in memory; only the first source need not", rows_name(rows));
    }
    wire_writer_free(&row);
    rows_close(rows);
    return count;
}

static char *join_command(const options_t *options)
{
    wire_writer_t text = {0};
    for (size_t i = 0; i < options->command_words; i++) {
        wire_put_raw(&text, " ", i > 0);
        if (options->quote)
            quoting_put_word(options->command[i], strlen(options->command[i]), &text);
        else
            wire_put_raw(&text, options->command[i], strlen(options->command[i]));
    }
    return sdwm_text(&text);
}

input_t *input_open(const options_t *options)
{
    input_t *input = sdwm_need(calloc(1, sizeof *input));
    *input = (input_t){.options = options, .held_count = options->source_count - 1, .combinations = 1};
    input->text = join_command(options);
    input->first = rows_open(&options->sources[0], options);
    input->search = begin_search(input, input->first);
    input->held = sdwm_need(calloc(options->source_count, sizeof *input->held));
    for (size_t i = 0; i < input->held_count; i++)
        input->combinations *= hold(input, &options->sources[i + 1], &input->held[i]);
    if (input->combinations * (options->sources[0].path ? 1 : options->sources[0].count) > MAX_COMMANDS)
        sdwm_die("the arguments have over a billion combinations; split the run");
    return input;
}

void input_close(input_t *input)
{
    for (size_t i = 0; i < input->held_count; i++) {
        wire_writer_free(&input->held[i].header);
        wire_writer_free(&input->held[i].rows);
    }
    for (size_t i = 0; i < sizeof input->filled / sizeof *input->filled; i++)
        wire_writer_free(&input->filled[i]);
    wire_writer_free(&input->header);
    wire_writer_free(&input->row);
    template_free(input->command);
    template_free(input->tag);
    rows_close(input->first);
    results_free(&input->results);
    free(input->names.each);
    free(input->held_names.each);
    free(input->values.each);
    free(input->text);
    free(input->held);
    free(input);
}

int input_fd(const input_t *input)
{
    return rows_fd(input->first);
}

const char *input_list_name(const input_t *input)
{
    return input->held_count == 0 && input->options->sources[0].path ? rows_name(input->first) : NULL;
}

static void prepare_templates(input_t *input)
{
    const options_t *options = input->options;
    values_add(&input->names, input->header.data, input->header.size);
    for (size_t i = 0; i < input->held_count; i++)
        values_add(&input->names, input->held[i].header.data, input->held[i].header.size);
    input->command = template_command(input->text, options->replace, &input->names);
    if (options->tagstring)
        input->tag = template_tag(options->tagstring, options->replace, &input->names);
}

// Whether the command asks for a name that is only a part of this one.
static bool wants_part_of(const input_t *input, const char *name)
{
    for (const char *at = input->text; (at = strchr(at, '{')); at++) {
        size_t size = strcspn(at + 1, "}./");
        char *wanted = sdwm_need(strndup(at + 1, size));
        bool is_part = size > 0 && size < strlen(name) && strcasestr(name, wanted);
        free(wanted);
        if (is_part)
            return true;
    }
    return false;
}

// A table with another separator would otherwise run with empty arguments.
static bool separator_is_wrong(const input_t *input)
{
    const options_t *options = input->options;
    const char *first = options->header ? (char *)input->header.data : (char *)input->row.data;
    const char *other = strpbrk(first, ROWS_SEPARATORS);
    size_t row_size = options->header ? input->header.size : input->row.size;
    if (!options->sources[0].path || !other || strlen(first) + 1 < row_size ||
        !(template_needs(input->command, 0).highest_column > input->values.count ||
          (options->header && wants_part_of(input, first))))
        return false;
    sdwm_say("%s has one column, but the command wants more; if they are separated by it, add --colsep '%s'",
             rows_name(input->first), rows_show_separator(*other));
    return true;
}

static bool name_is_wrong(const input_t *input, const template_t *template)
{
    template_bad_name_t bad = template ? template_bad_name(template) : (template_bad_name_t){0};
    if (!bad.text)
        return false;
    const char *source = rows_name(input->first);
    int size = strcspn(bad.text, "}") + 1;
    if (bad.is_ambiguous)
        sdwm_say("more than one column has the name %.*s; rename one, or use its number, as in {2}", size,
                 bad.text);
    else if (bad.similar)
        sdwm_say("the header of %s has no column %.*s; did you mean {%s}? If it is plain text, put a pair of "
                 "quotes after its {",
                 source, size, bad.text, bad.similar);
    else
        sdwm_say("the header of %s, which starts with \"%.60s\", has no column %.*s; if that is plain text, "
                 "put it in single quotes within the command",
                 source, input->names.each[0], size, bad.text);
    return true;
}

// A spreadsheet pads a title to the table's width. With no name to find the header by, that would be run as a
// row.
static bool header_is_a_title(const input_t *input)
{
    if (!input->options->header || !input->options->sources[0].path || !header_may_be_title(&input->header) ||
        header_may_be_title(&input->row) || template_needs(input->command, 1).names_found > 0)
        return false;
    sdwm_say("%s starts with \"%.60s\", which looks like a title; remove it, or use the columns by {name}",
             rows_name(input->first), input->names.each[0]);
    return true;
}

// As an odometer turns. Returns false once all are back at their first rows.
static bool turn_held(input_t *input, bool from_start)
{
    for (held_t *held = input->held + input->held_count; held-- > input->held;) {
        bool wraps = from_start || held->rest.left == 0;
        if (wraps)
            held->rest = wire_reader(held->rows.data, held->rows.size);
        held->row = wire_get_bytes(&held->rest, &held->row_size);
        if (!wraps)
            return true;
    }
    return false;
}

static rows_status_t advance(input_t *input)
{
    if (input->combinations == 0)
        return ROWS_END;
    if (!input->command) {
        rows_status_t status =
            input->options->header ? header_read(&input->search, &input->header) : ROWS_MORE;
        if (status != ROWS_MORE)
            return status;
        prepare_templates(input);
        turn_held(input, true);
    }
    if (input->has_row && turn_held(input, false))
        return ROWS_MORE;
    rows_status_t status = rows_next(input->first, &input->row);
    input->has_row = status == ROWS_MORE;
    return status;
}

// Returns NULL if a value cannot be kept literal.
static const char *fill(input_t *input, const template_t *template, wire_writer_t *out)
{
    out->size = 0;
    if (template && !template_fill(template, &input->values, input->number, MAX_COMMAND_BYTES, out))
        return NULL;
    return sdwm_text(out);
}

rows_status_t input_next(input_t *input, job_text_t *job)
{
    rows_status_t status = advance(input);
    if (status != ROWS_MORE)
        return status;
    input->values.count = 0;
    values_add(&input->values, input->row.data, input->row.size);
    for (size_t i = 0; i < input->held_count; i++)
        values_add(&input->values, input->held[i].row, input->held[i].row_size);
    if (input->number == 0 && (separator_is_wrong(input) || name_is_wrong(input, input->command) ||
                               name_is_wrong(input, input->tag) || header_is_a_title(input)))
        return ROWS_ERROR;

    *job = (job_text_t){.number = ++input->number, .line = rows_line(input->first)};
    job->command = fill(input, input->command, &input->filled[0]);
    if (!job->command) {
        sdwm_say("%s:%" PRIu64
                 ": this argument needs quotes, which would not hold in a here-document, ${...}, "
                 "$((...)), case or comment, in a $(...) that writes a script, or in csh or fish; begin the "
                 "command with export a=%s; and have the last shell read \"$a\"",
                 rows_name(input->first), job->line, input->options->replace);
        return ROWS_ERROR;
    }
    job->tag = fill(input, input->tag, &input->filled[1]);
    input->filled[2].size = 0;
    if (input->options->results)
        results_name_folder(&input->results, &input->names, &input->values, job->number, &input->filled[2]);
    job->folder = sdwm_text(&input->filled[2]);
    if (input->filled[0].size + input->filled[1].size <= MAX_COMMAND_BYTES)
        return ROWS_MORE;
    sdwm_say("%s:%" PRIu64 ": the command comes to over 8 MiB; pass the data in a file",
             rows_name(input->first), job->line);
    return ROWS_ERROR;
}
