// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/input/template.h"

#include <stdlib.h>
#include <string.h>

#include "sdwm/client/common.h"
#include "sdwm/run/input/names.h"
#include "sdwm/run/input/parts.h"
#include "sdwm/run/input/script.h"

#define BLANKS " \t\n"
#define OPERATORS ";&|()<>`\\"
#define QUOTES "'\""

static const char *const CUT_SIGNS[CUTS] = {"", ".", "/", "//", "/."};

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
    template->shape = sdwm_need(strdup(text));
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
        part.text = at;
        part.size = size;
        memset(template->shape + (at - template->text), 'x', size);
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

template_t *template_path(const char *option, const char *text, const char *replace, const values_t *names)
{
    if (strstr(text, "{%}"))
        sdwm_die("{%%} is not supported in %s; use {#}, which differs for each command", option);
    return parse(text, replace, names, false);
}

static span_t find_word(const char *shape, span_t inside, size_t earliest, const char *bounds)
{
    while (inside.start > earliest && !strchr(bounds, shape[inside.start - 1]))
        inside.start--;
    inside.end += strcspn(shape + inside.end, bounds);
    return inside;
}

static bool is_one_word(const char *shape, span_t word)
{
    char quote = '\0';
    for (size_t i = word.start; i < word.end; i++) {
        if (shape[i] == quote)
            quote = '\0';
        else if (!quote && strchr(QUOTES, shape[i]))
            quote = shape[i];
        else if (!quote && strchr(OPERATORS, shape[i]))
            return false;
    }
    return !quote;
}

// In GNU parallel only blanks end a word, so `echo {}; true` would run each further value as a command.
void template_repeat_words(template_t *template)
{
    static const char *const BOUNDS[] = {BLANKS, BLANKS OPERATORS, BLANKS OPERATORS QUOTES};
    size_t done = 0;
    for (size_t i = 0; !template->appends && i < template->count; i++) {
        const part_t *part = &template->parts[i];
        span_t own = {part->text - template->text, part->text - template->text + part->size}, word;
        if (part->kind != PART_VALUE || part->column != 0 || own.start < done)
            continue;
        for (size_t b = 0; b < sizeof BOUNDS / sizeof *BOUNDS; b++)
            if (is_one_word(template->shape, word = find_word(template->shape, own, done, BOUNDS[b])))
                break;
        wire_put_raw(&template->repeated, &word, sizeof word);
        done = word.end;
    }
    sdwm_need(template->repeated.failed ? NULL : template);
}

const char *template_shape(const template_t *template)
{
    return template->shape;
}

bool template_is_plain(const template_t *template)
{
    return template->count == 1;
}

bool template_uses_values(const template_t *template)
{
    for (size_t i = 0; i < template->count; i++)
        if (template->parts[i].kind == PART_VALUE)
            return true;
    return false;
}

void template_free(template_t *template)
{
    if (template) {
        free(template->text);
        free(template->shape);
        wire_writer_free(&template->repeated);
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
