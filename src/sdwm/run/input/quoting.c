// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/input/quoting.h"

#include <string.h>

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.+/"

char quoting_innermost(const quoting_t *quoting)
{
    return quoting->depth ? quoting->open[quoting->depth - 1] : '\0';
}

static bool is_within(const quoting_t *quoting, char kind)
{
    return memchr(quoting->open, kind, quoting->depth);
}

bool quoting_is_single(const quoting_t *quoting)
{
    return quoting_innermost(quoting) == '\'' || quoting_innermost(quoting) == QUOTING_DOLLAR_QUOTE;
}

static char end_of(char kind)
{
    static const char KINDS[] = "(+{[#$", ENDS[] = "))}]\n'";
    return kind && strchr(KINDS, kind) ? ENDS[strchr(KINDS, kind) - KINDS] : kind;
}

static bool is_text(const quoting_t *quoting)
{
    return quoting->escapes || quoting_is_single(quoting) || quoting_innermost(quoting) == '#';
}

char quoting_opening(const quoting_t *quoting, const char *at)
{
    if (is_text(quoting) || *at == end_of(quoting_innermost(quoting)))
        return '\0';
    bool in_double = quoting_innermost(quoting) == '"';
    if (*at == '`' || (quoting->after_dollar && strchr("{[", *at)))
        return *at;
    if (*at == '(' && (quoting->after_dollar || !in_double))
        return at[1] == '(' ? QUOTING_ARITHMETIC : '(';
    if (in_double)
        return '\0';
    if (*at == '\'' && quoting->after_dollar)
        return QUOTING_DOLLAR_QUOTE;
    bool is_comment = *at == '#' && !quoting->in_word && !is_within(quoting, '{') &&
                      !is_within(quoting, QUOTING_ARITHMETIC);
    return is_comment || strchr("'\"", *at) ? *at : '\0';
}

// A here-document, or a case whose patterns would seem to close a bracket.
static bool loses_track(const quoting_t *quoting, const char *at)
{
    if (quoting_innermost(quoting) == '"' || is_within(quoting, QUOTING_ARITHMETIC))
        return false;
    if (!strncmp(at, "<<", 2))
        return at[2] != '<' && !quoting->after_less;
    return !quoting->in_word && is_within(quoting, '"') && !strncmp(at, "case", 4) && at[4] &&
           strchr(" \t", at[4]);
}

void quoting_follow(quoting_t *quoting, const char *at)
{
    char inner = quoting_innermost(quoting);
    bool closes = !quoting->escapes && *at == end_of(inner);
    bool is_code = !is_text(quoting);
    char opens = quoting_opening(quoting, at);
    quoting->is_lost |= is_code && (loses_track(quoting, at) || quoting->depth == sizeof quoting->open);
    if (closes)
        quoting->depth--;
    else if (opens && quoting->depth < sizeof quoting->open)
        quoting->open[quoting->depth++] = opens;
    quoting->in_word = quoting->escapes || !strchr(" \t\n;&|(`", *at);
    if (is_code && inner != '"')
        quoting->in_braces = quoting->in_word && (quoting->in_braces || (*at == '{' && !opens));
    quoting->escapes = *at == '\\' && !quoting->escapes && inner != '\'' && inner != '#';
    // The second dollar sign of $$ starts nothing.
    quoting->after_dollar = is_code && *at == '$' && !quoting->after_dollar;
    quoting->after_less = is_code && *at == '<';
}

void quoting_follow_value(quoting_t *quoting)
{
    quoting->escapes = quoting->after_dollar = quoting->after_less = false;
    quoting->in_word = true;
}

quoting_t quoting_in_backticks(const quoting_t *quoting)
{
    quoting_t within = *quoting;
    quoting_follow(&within, "`");
    return within;
}

bool quoting_is_needed(const char *text, size_t size)
{
    return size == 0 || strspn(text, PLAIN) < size;
}

bool quoting_is_inert(const char *text)
{
    const char *at = text;
    while ((uint8_t)*at >= 0x80 || (*at && strchr(PLAIN "%,:=@", *at)))
        at++;
    // zsh expands a leading =.
    return !*at && at > text && *text != '=';
}

void quoting_put_word(const char *text, size_t size, wire_writer_t *out)
{
    if (!quoting_is_needed(text, size)) {
        wire_put_raw(out, text, size);
        return;
    }
    char open = '\0';
    for (size_t i = 0; i < size; i++) {
        char wanted = text[i] == '\'' ? '"' : '\'';
        if (open && open != wanted)
            wire_put_u8(out, open);
        if (open != wanted)
            wire_put_u8(out, open = wanted);
        wire_put_u8(out, text[i]);
    }
    wire_put_raw(out, open == '"' ? "\"" : "''", open ? 1 : 2);
}

// Steps out of the user's quotes for the length of the value.
static void put_between_quotes(const quoting_t *quoting, const char *text, size_t size, wire_writer_t *out)
{
    char inner = quoting_innermost(quoting), quote = end_of(inner);
    size_t leaves = quoting_is_single(quoting) || inner == '"';
    wire_put_raw(out, "\"\"", quoting->after_dollar && !leaves ? 2 : 0);
    wire_put_raw(out, &quote, leaves);
    quoting_put_word(text, size, out);
    wire_put_raw(out, "$", inner == QUOTING_DOLLAR_QUOTE);
    wire_put_raw(out, &quote, leaves);
}

const char *quoting_escaped_in_backticks(const quoting_t *quoting)
{
    return quoting->depth > 1 && quoting->open[quoting->depth - 2] == '"' ? "\\`$\"" : "\\`$";
}

static void put_between_backticks(const quoting_t *quoting, const char *text, size_t size, wire_writer_t *out)
{
    for (const char *at = text; at < text + size; at++) {
        wire_put_raw(out, "\\", strchr(quoting_escaped_in_backticks(quoting), *at) != NULL);
        wire_put_u8(out, *at);
    }
}

bool quoting_put(const quoting_t *quoting, const char *text, size_t size, wire_writer_t *out)
{
    if (quoting_innermost(quoting) == '`')
        put_between_backticks(quoting, text, size, out);
    else
        put_between_quotes(quoting, text, size, out);
    return !quoting->is_lost && !quoting->escapes && !is_within(quoting, '{') && !is_within(quoting, '[') &&
           !is_within(quoting, QUOTING_ARITHMETIC) &&
           !(quoting_innermost(quoting) == '#' && memchr(text, '\n', size));
}
