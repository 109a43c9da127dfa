// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/input/template.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sdwm/client/common.h"
#include "sdwm/run/input/names.h"
#include "sdwm/run/input/quoting.h"
#include "sdwm/run/input/script.h"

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
    bool is_quoted, is_named, is_ambiguous;
    quoting_t context;
} part_t;

struct template
{
    char *text;
    size_t count;
    part_t *parts;
    bool appends;
    template_bad_name_t bad_name;
    size_t stray_names, quoted_words; // braces around words that name no column: see note_braces
};

void values_add(values_t *values, const void *row, size_t size)
{
    for (size_t at = 0; at < size; at += strlen((const char *)row + at) + 1) {
        if (values->count == values->capacity)
            values->each = sdwm_need(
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

// numpy and others write the header as a comment, so that the first name begins with #.
static const char *uncommented(const char *name)
{
    return *name == '#' ? name + strspn(name, "# ") : name;
}

static bool is_name(const char *at, const char *end, const char *name, bool is_exact, part_t *part)
{
    name = is_exact ? name : uncommented(name);
    size_t size = strlen(name);
    return size > 0 && size <= (size_t)(end - at) && !(is_exact ? strncmp : strncasecmp)(at, name, size) &&
           read_cut(at + size, end, part);
}

// Of the columns `size` and `size.`, {size.} means the second.
static bool read_name(const char *at, const char *end, const values_t *names, bool is_exact, part_t *part)
{
    for (size_t i = 0; i < names->count; i++) {
        part_t found;
        if (!is_name(at, end, names->each[i], is_exact, &found))
            continue;
        part->is_ambiguous |= part->is_named && found.cut == part->cut;
        if (!part->is_named || found.cut == CUT_NOTHING) {
            part->column = i + 1;
            part->cut = found.cut;
        }
        part->is_named = true;
    }
    return part->is_named;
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
    bool found = read_cut(sign, end, part) || read_name(at + 1, end, names, true, part) ||
                 (!part->context.after_dollar && read_name(at + 1, end, names, false, part));
    return found ? end + 1 - at : 0;
}

// Takes note of braces that are no replacement string. After a dollar sign they are the shell's. In single
// quotes, as for awk, they are someone else's too, unless they are very like a column's name.
static void note_braces(template_t *template, const char *at, const values_t *names)
{
    const char *end = strchr(at, '}'), *sign = at + 1;
    if (!end)
        return;
    while (!read_cut(sign, end, &(part_t){0}))
        sign++;
    const char *similar = names_find_similar(names, at + 1, sign - at - 1);
    if (!similar && !names_is_wordlike(at + 1, sign - at - 1))
        return;
    if (!similar && script_has_in_single_quotes(template->text, at - template->text, end + 1 - at)) {
        template->quoted_words++;
        return;
    }
    template->stray_names++;
    if (!template->bad_name.text)
        template->bad_name = (template_bad_name_t){at, similar, false};
}

static void add_part(template_t *template, part_t part)
{
    template->parts = sdwm_need(reallocarray(template->parts, template->count + 1, sizeof part));
    template->parts[template->count++] = part;
}

static template_t *parse(const char *text, const char *replace, const values_t *names, bool is_command)
{
    template_t *template = sdwm_need(calloc(1, sizeof *template));
    template->text = sdwm_need(strdup(text));
    if (strstr(text, "{=") && strstr(text, "=}"))
        sdwm_die("Perl expressions, {= ... =}, are not supported");
    quoting_t context = {0};
    const char *plain = template->text, *at = plain;
    while (*at) {
        part_t part = {.context = context, .is_quoted = is_command};
        size_t size = read_replacement(at, replace, names, &part);
        if (size == 0) {
            if (*at == '{' && !context.after_dollar && names->count > 0)
                note_braces(template, at, names);
            quoting_follow(&context, at++);
            continue;
        }
        if (part.is_ambiguous && !template->bad_name.text)
            template->bad_name = (template_bad_name_t){at, .is_ambiguous = true};
        // A backslash would take away the value's opening quote.
        add_part(template, (part_t){.text = plain, .size = at - plain - (is_command && context.escapes)});
        // A first word that is only a replacement string is the command itself.
        part.is_quoted &= at != template->text || !strchr(" \t", at[size]);
        add_part(template, part);
        plain = at += size;
        quoting_follow_value(&context);
    }
    add_part(template, (part_t){.text = plain, .size = at - plain});
    return template;
}

template_t *template_command(const char *text, const char *replace, const values_t *names)
{
    template_t *template = parse(text, replace, names, true);
    template->appends = template->count == 1;
    if (template->appends) {
        add_part(template, (part_t){.text = " ", .size = *text != '\0'});
        add_part(template, (part_t){.kind = PART_VALUE, .is_quoted = *text});
    }
    return template;
}

template_t *template_tag(const char *text, const char *replace, const values_t *names)
{
    if (strstr(text, "{%}"))
        sdwm_die("{%%} is not supported in --tagstring");
    char *copy = sdwm_need(strdup(text));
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

template_needs_t template_needs(const template_t *template, size_t columns)
{
    template_needs_t needs = {.names_missing = template->stray_names};
    bool uses_values = false;
    for (const part_t *part = template->parts; part < template->parts + template->count; part++) {
        if (part->kind != PART_VALUE)
            continue;
        uses_values = !template->appends;
        needs.names_found += part->is_named && (size_t)part->column <= columns;
        needs.uses_positions |= uses_values && !part->is_named;
        if (part->column > (long)needs.highest_column)
            needs.highest_column = part->column;
    }
    // With nothing else to fill in, the words in single quotes are the likeliest names.
    if (!uses_values)
        needs.names_missing += template->quoted_words;
    return needs;
}

template_bad_name_t template_bad_name(const template_t *template)
{
    return template->bad_name;
}

static void put_value(const part_t *part, const char *text, script_value_t kind, script_t *script)
{
    char *copy = part->cut == CUT_NAME ? sdwm_need(strdup(text)) : NULL;
    const char *name = strrchr(text, '/') ? strrchr(text, '/') + 1 : text, *ending = strrchr(name, '.');
    if (copy)
        text = dirname(copy);
    else if (part->cut == CUT_FOLDER || part->cut == CUT_FOLDER_AND_ENDING)
        text = name;
    bool cuts_ending = ending && (part->cut == CUT_ENDING || part->cut == CUT_FOLDER_AND_ENDING);
    size_t size = cuts_ending ? (size_t)(ending - text) : strlen(text);
    if (part->is_quoted)
        script_add_value(script, text, size, kind);
    else
        wire_put_raw(&script->text, text, size);
    free(copy);
}

static void put_values(const part_t *part, const values_t *values, script_t *script)
{
    size_t index = part->column < 0 ? values->count + part->column : (size_t)part->column - 1;
    if (part->column != 0 && index < values->count)
        put_value(part, values->each[index], SCRIPT_ONLY_VALUE, script);
    script_value_t first = values->count > 1 ? SCRIPT_FIRST_VALUE : SCRIPT_ONLY_VALUE;
    for (size_t i = 0; part->column == 0 && i < values->count; i++) {
        wire_put_raw(&script->text, " ", i > 0);
        put_value(part, values->each[i], i > 0 ? SCRIPT_FURTHER_VALUE : first, script);
    }
}

bool template_fill(const template_t *template, const values_t *values, uint64_t number, size_t max_bytes,
                   wire_writer_t *out)
{
    script_t script = {0};
    for (const part_t *part = template->parts;
         part < template->parts + template->count && script.text.size + script.value_bytes <= max_bytes;
         part++) {
        char digits[24];
        const char *slot = quoting_is_single(&part->context) ? "'" SLOT_VARIABLE "'" : SLOT_VARIABLE;
        if (part->kind == PART_TEXT)
            wire_put_raw(&script.text, part->text, part->size);
        else if (part->kind == PART_NUMBER)
            wire_put_raw(&script.text, digits, sprintf(digits, "%" PRIu64, number));
        else if (part->kind == PART_SLOT)
            wire_put_raw(&script.text, slot, strlen(slot));
        else
            put_values(part, values, &script);
    }
    return script_finish(&script, max_bytes, out);
}
