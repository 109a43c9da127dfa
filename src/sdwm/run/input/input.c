// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/input/input.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "sdwm/client/common.h"
#include "sdwm/run/input/failed.h"
#include "sdwm/run/input/paths.h"
#include "sdwm/run/input/quoting.h"
#include "sdwm/run/input/sources.h"
#include "sdwm/run/ledger/results.h"

enum {
    MAX_COMMAND_BYTES = 8 << 20,
};

struct input {
    const options_t *options;
    sources_t sources;
    failed_t *failed; // in their place, or NULL

    // For the next command.
    wire_writer_t fields;
    size_t rows;
    uint64_t line;
    values_t values;

    char *text;
    template_t *command, *tag, *workdir, *stem;
    template_t *needs[NEED_KINDS];
    char *named; // the command and those, whose names the header must have
    uint64_t number;
    results_t results;
    struct {
        wire_writer_t command, tag, workdir, stem, need;
    } filled;
};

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

static char *join_named(const input_t *input)
{
    wire_writer_t text = {0};
    wire_put_raw(&text, input->text, strlen(input->text));
    for (need_kind_t kind = 0; kind < NEED_KINDS; kind++) {
        const char *need = input->options->need_templates[kind];
        if (!need)
            continue;
        wire_put_u8(&text, ' ');
        wire_put_raw(&text, need, strlen(need));
    }
    return sdwm_text(&text);
}

static void prepare_templates(input_t *input)
{
    const options_t *options = input->options;
    const values_t *names = &input->sources.names;
    input->command = template_command(input->text, options->replace, names);
    if (options->tagstring)
        input->tag = template_tag(options->tagstring, options->replace, names);
    if (options->workdir)
        input->workdir = template_path("--wd", options->workdir, options->replace, names);
    if (options->results)
        input->stem = template_path("--results", options->results, options->replace, names);
    for (need_kind_t kind = 0; kind < NEED_KINDS; kind++)
        if (options->need_templates[kind])
            input->needs[kind] =
                template_path(needs_option(kind), options->need_templates[kind], options->replace, names);
    if (options->repeats_words)
        template_repeat_words(input->command);
    if (options->repeats_words && input->tag)
        template_repeat_words(input->tag);
}

// With no header to go by, any braces may be a column's name.
static bool needs_arguments(const input_t *input, const template_t *template)
{
    return template && (template_uses_values(template) ||
                        (input->options->header && strchr(template_shape(template), '{')));
}

static void open_failed(input_t *input)
{
    prepare_templates(input);
    if (needs_arguments(input, input->workdir) || needs_arguments(input, input->stem))
        sdwm_die("a joblog has no arguments to put into --wd or --results; give the list with "
                 "--resume-failed in place of --retry-failed");
    input->failed = failed_open(input->options->joblog);
}

input_t *input_open(const options_t *options)
{
    input_t *input = sdwm_need(calloc(1, sizeof *input));
    *input = (input_t){.options = options, .text = join_command(options)};
    input->named = join_named(input);
    if (options->retry_failed)
        open_failed(input);
    else
        sources_open(&input->sources, options, input->named);
    return input;
}

void input_close(input_t *input)
{
    if (input->failed)
        failed_close(input->failed);
    else
        sources_close(&input->sources);
    wire_writer_free(&input->fields);
    wire_writer_free(&input->filled.command);
    wire_writer_free(&input->filled.tag);
    wire_writer_free(&input->filled.workdir);
    wire_writer_free(&input->filled.stem);
    template_free(input->command);
    template_free(input->tag);
    template_free(input->workdir);
    template_free(input->stem);
    for (need_kind_t kind = 0; kind < NEED_KINDS; kind++)
        template_free(input->needs[kind]);
    wire_writer_free(&input->filled.need);
    free(input->named);
    results_free(&input->results);
    free(input->values.each);
    free(input->text);
    free(input);
}

int input_fd(const input_t *input)
{
    return input->failed ? -1 : rows_fd(input->sources.first);
}

static const char *source_name(const input_t *input)
{
    return input->failed ? input->options->joblog : rows_name(input->sources.first);
}

const char *input_list_name(const input_t *input)
{
    const options_t *options = input->options;
    return !input->failed && options->source_count == 1 && options->sources[0].path ? source_name(input)
                                                                                    : NULL;
}

// A stream's header, with its names, may not have come yet.
const char *input_results_folder(const input_t *input)
{
    const char *results = input->options->results;
    return results && !strchr(results, '{') && !strstr(results, input->options->replace) ? results : NULL;
}

static size_t rows_per_command(const options_t *options)
{
    return options->batch_rows ?: 1;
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
    const char *first =
        options->header ? (char *)input->sources.header.data : (char *)input->sources.row.data;
    const char *other = strpbrk(first, ROWS_SEPARATORS);
    size_t row_size = options->header ? input->sources.header.size : input->sources.row.size;
    if (!options->sources[0].path || !other || strlen(first) + 1 < row_size ||
        !(template_needs(input->command, 0).highest_column >
              input->values.count * rows_per_command(options) ||
          (options->header && wants_part_of(input, first))))
        return false;
    sdwm_say(
        "%s has one column, but the command uses more; to split its lines into columns, add --colsep '%s'",
        rows_name(input->sources.first), rows_show_separator(*other));
    return true;
}

static bool name_is_wrong(const input_t *input, const template_t *template)
{
    template_bad_name_t bad = template ? template_bad_name(template) : (template_bad_name_t){0};
    if (!bad.text)
        return false;
    const char *source = rows_name(input->sources.first);
    int size = strcspn(bad.text, "}") + 1;
    if (bad.is_ambiguous)
        sdwm_say("more than one column has the name %.*s; rename one, or use its number, as in {2}", size,
                 bad.text);
    else if (bad.similar)
        sdwm_say("the header of %s has no column %.*s; did you mean {%s}? If you mean it as plain text, put "
                 "an empty pair of quotes after its {",
                 source, size, bad.text, bad.similar);
    else
        sdwm_say("the header of %s, which starts with \"%.60s\", has no column %.*s; if that is plain text, "
                 "put it in single quotes within the command",
                 source, input->sources.names.each[0], size, bad.text);
    return true;
}

// A spreadsheet pads a title to the table's width. With no name to find the header by, that would be run as a
// row.
static bool header_is_a_title(const input_t *input)
{
    if (!input->options->header || !input->options->sources[0].path ||
        !header_may_be_title(&input->sources.header) || header_may_be_title(&input->sources.row) ||
        template_needs(input->command, 1).names_found > 0)
        return false;
    sdwm_say("%s starts with \"%.60s\", which looks like a title; remove it, or use the columns by {name}",
             rows_name(input->sources.first), input->sources.names.each[0]);
    return true;
}

static bool first_row_is_wrong(input_t *input)
{
    prepare_templates(input);
    values_add(&input->values, input->fields.data, input->fields.size);
    for (need_kind_t kind = 0; kind < NEED_KINDS; kind++)
        if (name_is_wrong(input, input->needs[kind]))
            return true;
    return separator_is_wrong(input) || name_is_wrong(input, input->command) ||
           name_is_wrong(input, input->tag) || name_is_wrong(input, input->workdir) ||
           name_is_wrong(input, input->stem) || header_is_a_title(input);
}

// Gathers the fields for one command. Call it again after ROWS_WAIT.
static rows_status_t gather(input_t *input)
{
    rows_status_t status = ROWS_MORE;
    if (input->rows == 0)
        input->fields.size = 0;
    while (input->rows < rows_per_command(input->options) && input->fields.size <= MAX_COMMAND_BYTES &&
           (status = sources_next(&input->sources, &input->fields)) == ROWS_MORE) {
        if (input->rows++ == 0)
            input->line = rows_line(input->sources.first);
        if (!input->command && first_row_is_wrong(input))
            return ROWS_ERROR;
    }
    if (status == ROWS_WAIT || status == ROWS_ERROR || input->rows == 0)
        return status;
    input->number++;
    return ROWS_MORE;
}

// As in GNU parallel, the command is then its own argument.
static rows_status_t gather_failed(input_t *input)
{
    const char *command;
    if (!failed_next(input->failed, &input->number, &input->line, &command))
        return ROWS_END;
    input->fields.size = 0;
    wire_put_raw(&input->fields, command, strlen(command) + 1);
    input->rows = 1;
    return ROWS_MORE;
}

// Returns NULL if a value cannot be kept literal.
static const char *fill(input_t *input, const template_t *template, const values_t *values,
                        wire_writer_t *out)
{
    out->size = 0;
    if (template && !template_fill(template, values, input->number, MAX_COMMAND_BYTES, out))
        return NULL;
    return sdwm_text(out);
}

static bool fill_command(input_t *input, const values_t *values, job_text_t *job)
{
    job->command = input->failed ? sdwm_text(&input->fields)
                                 : fill(input, input->command, values, &input->filled.command);
    if (!job->command) {
        sdwm_say(
            "%s:%" PRIu64
            ": this argument needs quotes, and sdwm cannot quote it safely in a here-document, ${...}, "
            "$((...)), case or comment, in a $(...) that writes a script, or in csh or fish. Pass it in a "
            "variable: begin the command with export a=%s; and write \"$a\" where the argument is needed",
            source_name(input), job->line, input->options->replace);
        return false;
    }
    job->tag = fill(input, input->tag, values, &input->filled.tag);
    bool is_batch_cut =
        input->rows < rows_per_command(input->options) && input->fields.size > MAX_COMMAND_BYTES;
    if (input->filled.command.size + input->filled.tag.size <= MAX_COMMAND_BYTES && !is_batch_cut)
        return true;
    sdwm_say("%s:%" PRIu64 ": the command comes to over 8 MiB; pass the data in a file", source_name(input),
             job->line);
    return false;
}

static bool accept_path(const input_t *input, const char *option, wire_writer_t *path, const char *fault)
{
    if (fault)
        sdwm_say("%s:%" PRIu64 ": %s gives \"%.200s\", which %s", source_name(input), input->line, option,
                 sdwm_text(path), fault);
    return !fault;
}

static bool fill_workdir(input_t *input, const values_t *values)
{
    wire_writer_t *path = &input->filled.workdir;
    return !input->workdir ||
           accept_path(input, "--wd", path, paths_fill(input->workdir, values, input->number, path));
}

static bool fill_stem(input_t *input, const values_t *values)
{
    wire_writer_t *stem = &input->filled.stem;
    if (!input->stem)
        return true;
    if (template_is_plain(input->stem)) {
        stem->size = 0;
        wire_put_raw(stem, input->options->results, strlen(input->options->results));
        results_name_folder(&input->results, &input->sources.names, &input->values, input->rows,
                            input->number, stem);
        wire_put_u8(stem, '/');
        return true;
    }
    const char *fault = paths_fill(input->stem, values, input->number, stem);
    if (!fault && !results_claim(&input->results, sdwm_text(stem)))
        fault = "would overwrite an earlier command's output; add {#} to the template";
    return accept_path(input, "--results", stem, fault);
}

static bool fill_needs(input_t *input, const values_t *values, needs_t *needs)
{
    *needs = input->options->needs;
    for (need_kind_t kind = 0; kind < NEED_KINDS; kind++) {
        if (!input->needs[kind])
            continue;
        const char *text = fill(input, input->needs[kind], values, &input->filled.need);
        if (text && needs_read(needs, kind, text))
            continue;
        sdwm_say("%s:%" PRIu64 ": %s %s gives \"%.60s\", which is not %s", source_name(input), input->line,
                 needs_option(kind), input->options->need_templates[kind], text ? text : "",
                 needs_expected(kind));
        return false;
    }
    return true;
}

rows_status_t input_next(input_t *input, job_text_t *job)
{
    rows_status_t status = input->failed ? gather_failed(input) : gather(input);
    if (status != ROWS_MORE)
        return status;
    input->values.count = 0;
    values_add(&input->values, sdwm_text(&input->fields), input->fields.size);
    // With -N0 the arguments only count the commands.
    const values_t none = {0};
    const values_t *values =
        input->options->is_batched && input->options->batch_rows == 0 ? &none : &input->values;
    *job = (job_text_t){.number = input->number, .line = input->line};
    if (!fill_command(input, values, job) || !fill_workdir(input, values) || !fill_stem(input, values) ||
        !fill_needs(input, values, &job->needs))
        return ROWS_ERROR;
    job->workdir = sdwm_text(&input->filled.workdir);
    job->folder = sdwm_text(&input->filled.stem);
    input->rows = 0;
    return ROWS_MORE;
}
