// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/input/quoting.h"

#include <string.h>

#include "sdwm/run/run.h"

// In `open`, beside the characters that stand for themselves.
enum {
    DOLLAR_QUOTE = '$',
    ARITHMETIC = '+',
};

static char innermost(const quoting_t *quoting)
{
    return quoting->depth ? quoting->open[quoting->depth - 1] : '\0';
}

static bool is_within(const quoting_t *quoting, char kind)
{
    return memchr(quoting->open, kind, quoting->depth);
}

bool quoting_is_single(const quoting_t *quoting)
{
    return innermost(quoting) == '\'' || innermost(quoting) == DOLLAR_QUOTE;
}

static char end_of(char kind)
{
    static const char KINDS[] = "(+{[#$", ENDS[] = "))}]\n'";
    return kind && strchr(KINDS, kind) ? ENDS[strchr(KINDS, kind) - KINDS] : kind;
}

// Returns what starts here, or NUL.
static char opening(const quoting_t *quoting, const char *at)
{
    bool in_double = innermost(quoting) == '"';
    if (*at == '`' || (quoting->after_dollar && strchr("{[", *at)))
        return *at;
    if (*at == '(' && (quoting->after_dollar || !in_double))
        return at[1] == '(' ? ARITHMETIC : '(';
    if (in_double)
        return '\0';
    if (*at == '\'' && quoting->after_dollar)
        return DOLLAR_QUOTE;
    bool is_comment =
        *at == '#' && !quoting->in_word && !is_within(quoting, '{') && !is_within(quoting, ARITHMETIC);
    return is_comment || strchr("'\"", *at) ? *at : '\0';
}

// A here-document, or a case whose patterns would seem to close a bracket.
static bool loses_track(const quoting_t *quoting, const char *at)
{
    if (innermost(quoting) == '"' || is_within(quoting, ARITHMETIC))
        return false;
    if (!strncmp(at, "<<", 2))
        return at[2] != '<' && !quoting->after_less;
    return !quoting->in_word && is_within(quoting, '"') && !strncmp(at, "case", 4) && at[4] &&
           strchr(" \t", at[4]);
}

void quoting_follow(quoting_t *quoting, const char *at)
{
    char inner = innermost(quoting);
    bool closes = !quoting->escapes && *at == end_of(inner);
    bool is_text = quoting->escapes || quoting_is_single(quoting) || inner == '#';
    char opens = closes || is_text ? '\0' : opening(quoting, at);
    quoting->is_lost |= !is_text && (loses_track(quoting, at) || quoting->depth == sizeof quoting->open);
    // A comment within backticks ends with them.
    quoting->is_lost |= opens == '#' && is_within(quoting, '`');
    if (closes)
        quoting->depth--;
    else if (opens && quoting->depth < sizeof quoting->open)
        quoting->open[quoting->depth++] = opens;
    quoting->in_word = quoting->escapes || !strchr(" \t\n;&|(`", *at);
    quoting->escapes = *at == '\\' && !quoting->escapes && inner != '\'' && inner != '#';
    quoting->after_dollar = !is_text && *at == '$';
    quoting->after_less = !is_text && *at == '<';
}

static bool needs_quotes(const char *text, size_t size)
{
    return size == 0 ||
           strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.+/") < size;
}

void quoting_put_word(const char *text, size_t size, wire_writer_t *out)
{
    if (!needs_quotes(text, size)) {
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

// Steps out of the user's quotes for the length of the value. Backticks take one level of backslashes away.
static void put_between_quotes(const quoting_t *quoting, const char *text, size_t size, wire_writer_t *out)
{
    char inner = innermost(quoting), quote = end_of(inner);
    size_t leaves = quoting_is_single(quoting) || inner == '"';
    wire_writer_t word = {0};
    wire_put_raw(&word, "\"\"", quoting->after_dollar && !leaves ? 2 : 0);
    wire_put_raw(&word, &quote, leaves);
    quoting_put_word(text, size, &word);
    wire_put_raw(&word, "$", inner == DOLLAR_QUOTE);
    wire_put_raw(&word, &quote, leaves);
    for (const char *at = run_text(&word); *at; at++) {
        if (is_within(quoting, '`') && strchr("\\`$", *at))
            wire_put_u8(out, '\\');
        wire_put_u8(out, *at);
    }
    wire_writer_free(&word);
}

bool quoting_put(const quoting_t *quoting, const char *text, size_t size, wire_writer_t *out)
{
    if (!needs_quotes(text, size)) {
        wire_put_raw(out, text, size);
        return true;
    }
    put_between_quotes(quoting, text, size, out);
    return !quoting->is_lost && !is_within(quoting, '{') && !is_within(quoting, '[') &&
           !is_within(quoting, ARITHMETIC) && !(innermost(quoting) == '#' && memchr(text, '\n', size));
}
