// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/input/template.h"

#include <ctype.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sdwm/run/input/quoting.h"
#include "sdwm/run/run.h"

// The command is the same on every slot, so that a log's entry matches it at a resume.
#define SLOT_VARIABLE "${PARALLEL_JOBSLOT}"

typedef enum {
    PART_TEXT,
    PART_VALUE,
    PART_NUMBER,
    PART_SLOT,
} part_kind_t;

typedef enum {
    CUT_NOTHING,
    CUT_ENDING,
    CUT_FOLDER,
    CUT_NAME,
    CUT_FOLDER_AND_ENDING,
    CUTS,
} cut_t;

static const char *const CUT_SIGNS[CUTS] = {"", ".", "/", "//", "/."};

typedef struct {
    part_kind_t kind;
    const char *text;
    size_t size;
    long column; // from 1, or back from -1; 0 for all
    cut_t cut;
    bool is_quoted;
    quoting_t context;
} part_t;

struct template
{
    char *text;
    size_t count;
    part_t *parts;
    const char *stray_name;
};

void values_add(values_t *values, const void *row, size_t size)
{
    for (size_t at = 0; at < size; at += strlen((const char *)row + at) + 1) {
        if (values->count == values->capacity)
            values->each = run_need(
                reallocarray(values->each, values->capacity = 2 * values->count + 8, sizeof *values->each));
        values->each[values->count++] = (const char *)row + at;
    }
}

static bool read_cut(const char *sign, const char *end, part_t *part)
{
    for (part->cut = 0; part->cut < CUTS; part->cut++)
        if (strlen(CUT_SIGNS[part->cut]) == (size_t)(end - sign) &&
            !strncmp(sign, CUT_SIGNS[part->cut], end - sign))
            return true;
    return false;
}

static bool read_name(const char *at, const char *end, const values_t *names,
                      int (*compare)(const char *, const char *, size_t), part_t *part)
{
    for (size_t i = 0; i < names->count; i++) {
        size_t size = strlen(names->each[i]);
        part->column = i + 1;
        if (size > 0 && size <= (size_t)(end - at) && !compare(at, names->each[i], size) &&
            read_cut(at + size, end, part))
            return true;
    }
    return false;
}

// Returns the size of the replacement string at `at`, or 0 if there is none.
static size_t read_replacement(const char *at, const char *replace, const values_t *names, part_t *part)
{
    part->kind = PART_VALUE;
    if (!strncmp(at, replace, strlen(replace)))
        return strlen(replace);
    const char *end = *at == '{' ? strchr(at, '}') : NULL;
    if (!end || end == at + 1)
        return 0;
    if (end == at + 2 && strchr("#%", at[1])) {
        part->kind = at[1] == '#' ? PART_NUMBER : PART_SLOT;
        return 3;
    }
    char *sign = (char *)at + 1;
    if (strchr("-123456789", at[1]))
        part->column = strtol(at + 1, &sign, 10);
    // ${NAME} is the shell's, unless a column has that very name.
    bool found = read_cut(sign, end, part) || read_name(at + 1, end, names, strncmp, part) ||
                 (!part->context.after_dollar && read_name(at + 1, end, names, strncasecmp, part));
    return found ? end + 1 - at : 0;
}

// In single quotes, as for awk, or after a dollar sign, braces are more likely someone else's.
static bool looks_like_name(const char *at, const quoting_t *context)
{
    if (*at != '{' || !isalpha((uint8_t)at[1]) || context->after_dollar || quoting_is_single(context))
        return false;
    for (at++; isalnum((uint8_t)*at) || *at == '_' || *at == '-';)
        at++;
    const char *end = strchr(at, '}');
    return end && read_cut(at, end, &(part_t){0});
}

static void add_part(template_t *template, part_t part)
{
    template->parts = run_need(reallocarray(template->parts, template->count + 1, sizeof part));
    template->parts[template->count++] = part;
}

static template_t *parse(const char *text, const char *replace, const values_t *names, bool is_command)
{
    template_t *template = run_need(calloc(1, sizeof *template));
    template->text = run_need(strdup(text));
    if (strstr(text, "{=") && strstr(text, "=}"))
        run_die("Perl expressions, {= ... =}, are not supported");
    quoting_t context = {0};
    const char *plain = template->text, *at = plain;
    while (*at) {
        part_t part = {.context = context, .is_quoted = is_command};
        size_t size = read_replacement(at, replace, names, &part);
        if (size == 0) {
            if (!template->stray_name && looks_like_name(at, &context))
                template->stray_name = at;
            quoting_follow(&context, at++);
            continue;
        }
        // A backslash would take away the value's opening quote.
        add_part(template, (part_t){.text = plain, .size = at - plain - (is_command && context.escapes)});
        // A first word that is only a replacement string is the command itself.
        part.is_quoted &= at != template->text || !strchr(" \t", at[size]);
        add_part(template, part);
        plain = at += size;
        context.escapes = context.after_dollar = false;
        context.in_word = true;
    }
    context.after_dollar = false;
    add_part(template, (part_t){.text = plain, .size = at - plain, .context = context});
    return template;
}

template_t *template_command(const char *text, const char *replace, const values_t *names)
{
    template_t *template = parse(text, replace, names, true);
    if (template->count == 1) {
        add_part(template, (part_t){.text = " ", .size = *text != '\0'});
        add_part(template,
                 (part_t){.kind = PART_VALUE, .is_quoted = *text, .context = template->parts[0].context});
    }
    return template;
}

template_t *template_tag(const char *text, const char *replace, const values_t *names)
{
    if (strstr(text, "{%}"))
        run_die("{%%} is not supported in --tagstring");
    char *copy = run_need(strdup(text));
    for (char *tab = copy; (tab = strstr(tab, "\\t"));) {
        *tab = '\t';
        memmove(tab + 1, tab + 2, strlen(tab + 1));
    }
    template_t *template = parse(copy, strcmp(text, "{}") ? replace : text, names, false);
    free(copy);
    return template;
}

void template_free(template_t *template)
{
    if (template) {
        free(template->text);
        free(template->parts);
    }
    free(template);
}

size_t template_columns(const template_t *template)
{
    long most = 0;
    for (const part_t *part = template->parts; part < template->parts + template->count; part++)
        most = part->column > most ? part->column : most;
    return most;
}

const char *template_stray_name(const template_t *template)
{
    return template->stray_name;
}

static bool put_value(const part_t *part, const char *text, wire_writer_t *out)
{
    char *copy = part->cut == CUT_NAME ? run_need(strdup(text)) : NULL;
    const char *name = strrchr(text, '/') ? strrchr(text, '/') + 1 : text, *ending = strrchr(name, '.');
    if (copy)
        text = dirname(copy);
    else if (part->cut == CUT_FOLDER || part->cut == CUT_FOLDER_AND_ENDING)
        text = name;
    bool cuts_ending = ending && (part->cut == CUT_ENDING || part->cut == CUT_FOLDER_AND_ENDING);
    size_t size = cuts_ending ? (size_t)(ending - text) : strlen(text);
    bool is_safe = true;
    if (part->is_quoted)
        is_safe = quoting_put(&part->context, text, size, out);
    else
        wire_put_raw(out, text, size);
    free(copy);
    return is_safe;
}

static bool put_values(const part_t *part, const values_t *values, wire_writer_t *out)
{
    size_t index = part->column < 0 ? values->count + part->column : (size_t)part->column - 1;
    if (part->column != 0)
        return index >= values->count || put_value(part, values->each[index], out);
    for (size_t i = 0; i < values->count; i++) {
        wire_put_raw(out, " ", i > 0);
        if (!put_value(part, values->each[i], out))
            return false;
    }
    return true;
}

bool template_fill(const template_t *template, const values_t *values, uint64_t number, size_t max_bytes,
                   wire_writer_t *out)
{
    for (const part_t *part = template->parts;
         part < template->parts + template->count && out->size <= max_bytes; part++) {
        char digits[24];
        const char *slot = quoting_is_single(&part->context) ? "'" SLOT_VARIABLE "'" : SLOT_VARIABLE;
        if (part->kind == PART_TEXT)
            wire_put_raw(out, part->text, part->size);
        else if (part->kind == PART_NUMBER)
            wire_put_raw(out, digits, sprintf(digits, "%" PRIu64, number));
        else if (part->kind == PART_SLOT)
            wire_put_raw(out, slot, strlen(slot));
        else if (!put_values(part, values, out))
            return false;
    }
    return true;
}
