// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/input/script.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "sdwm/client/common.h"
#include "sdwm/run/input/quoting.h"
#include "sdwm/run/input/shells.h"

enum {
    MAX_SHELLS = 8, // within each other; each may multiply the size of a value
};

// A value, quoted for the shells from the innermost to the one that is being read.
typedef struct {
    wire_writer_t text;
    bool is_refused, is_further;
    bool is_placed, is_in_single_quotes; // by the innermost shell
} hole_t;

// A word as its command will get it, without its quotes.
typedef struct {
    script_t script;
    wire_writer_t substituted; // the holes within its $(...) and the like, whose output is a part of it
} word_t;

// A simple command, as far as it has been read.
typedef struct {
    wire_writer_t words; // of word_t
    word_t word;
    bool in_word, word_is_redirection;
} command_t;

typedef struct {
    int shells; // that have read the script before this one
    size_t max_bytes;
} nesting_t;

typedef struct {
    const char *at, *end;
    quoting_t quoting;
    hole_t **holes;
    quoting_t *places; // of each hole
    size_t holes_passed;
    nesting_t nesting;
} reader_t;

static void quote_holes(script_t *script, nesting_t nesting);
static void read_commands(reader_t *reader);

static hole_t **holes_in(const wire_writer_t *list)
{
    return (hole_t **)list->data;
}

static size_t count_holes(const wire_writer_t *list)
{
    return list->size / sizeof(hole_t *);
}

static void append(wire_writer_t *list, const void *data, size_t size)
{
    if (size > 0)
        memcpy(sdwm_need(wire_append(list, size)), data, size);
}

static void add_hole(script_t *script, hole_t *hole)
{
    wire_put_u8(&script->text, '\0');
    append(&script->holes, (const void *)&hole, sizeof(hole_t *));
}

static void free_script(script_t *script)
{
    wire_writer_free(&script->text);
    wire_writer_free(&script->holes);
}

static void free_word(word_t *word)
{
    free_script(&word->script);
    wire_writer_free(&word->substituted);
    *word = (word_t){0};
}

static bool is_one_replacement(const script_t *script)
{
    for (size_t i = 0; i < script->text.size; i++)
        if (script->text.data[i] && !isspace(script->text.data[i]))
            return false;
    for (size_t i = 1; i < count_holes(&script->holes); i++)
        if (!holes_in(&script->holes)[i]->is_further)
            return false;
    return true;
}

// csh and fish take plain quotes as sh does, but have rules of their own for these characters.
static void refuse_what_only_sh_keeps(script_t *script)
{
    const char *text = sdwm_text(&script->text);
    bool is_plain = !memchr(text, '\\', script->text.size) && !memchr(text, '`', script->text.size);
    for (size_t i = 0; i < count_holes(&script->holes); i++) {
        hole_t *hole = holes_in(&script->holes)[i];
        const char *value = sdwm_text(&hole->text);
        hole->is_refused |= is_plain ? strpbrk(value, "\\!\n") != NULL : !quoting_is_inert(value);
    }
}

static void join_word(script_t *script, word_t *word, size_t skipped_bytes, bool may_be_code)
{
    // What a program makes of a value cannot be quoted in advance.
    for (size_t i = 0; i < count_holes(&word->substituted); i++) {
        hole_t *hole = holes_in(&word->substituted)[i];
        hole->is_refused |= !quoting_is_inert(sdwm_text(&hole->text));
    }
    wire_put_raw(&script->text, " ", script->text.size > 0);
    if (may_be_code && is_one_replacement(&word->script)) {
        wire_put_u8(&script->text, '_');
        return;
    }
    wire_put_raw(&script->text, sdwm_text(&word->script.text) + skipped_bytes,
                 word->script.text.size - skipped_bytes);
    append(&script->holes, word->script.holes.data, word->script.holes.size);
}

static void quote_inner_script(word_t *words, const inner_script_t *inner, nesting_t nesting)
{
    script_t script = {0};
    for (size_t i = 0; i < inner->count; i++)
        join_word(&script, &words[inner->first + i], i ? 0 : inner->skipped_bytes, i < inner->code_words);
    nesting.shells++;
    if (!is_one_replacement(&script)) {
        quote_holes(&script, nesting);
        if (inner->is_unlike_sh)
            refuse_what_only_sh_keeps(&script);
    }
    free_script(&script);
}

static void end_word(command_t *command)
{
    if (!command->in_word)
        return;
    if (command->word_is_redirection)
        free_word(&command->word);
    else
        append(&command->words, &command->word, sizeof command->word);
    *command = (command_t){.words = command->words};
}

static void end_command(command_t *command, nesting_t nesting)
{
    end_word(command);
    word_t *words = (word_t *)command->words.data;
    size_t count = command->words.size / sizeof *words;
    shell_word_t *texts = sdwm_need(calloc(count + 1, sizeof *texts));
    for (size_t i = 0; i < count; i++)
        texts[i] = (shell_word_t){sdwm_text(&words[i].script.text), words[i].script.text.size};
    for (inner_script_t inner = {0}; words && shells_find_next_script(texts, count, &inner);)
        quote_inner_script(words, &inner, nesting);
    for (size_t i = 0; i < count; i++)
        free_word(&words[i]);
    free(texts);
    wire_writer_free(&command->words);
    *command = (command_t){0};
}

// Moves past one character or hole. Returns the hole, or NULL.
static hole_t *pass(reader_t *reader)
{
    if (*reader->at++) {
        quoting_follow(&reader->quoting, reader->at - 1);
        return NULL;
    }
    reader->places[reader->holes_passed] = reader->quoting;
    quoting_follow_value(&reader->quoting);
    return reader->holes[reader->holes_passed++];
}

// The text between backticks loses one level of backslashes, and is then a script of its own.
static void read_backticks(reader_t *reader)
{
    quoting_t place = quoting_in_backticks(&reader->quoting);
    const char *escaped = quoting_escaped_in_backticks(&place);
    script_t script = {0};
    for (reader->at++; reader->at < reader->end && *reader->at != '`'; reader->at++) {
        reader->at += *reader->at == '\\' && reader->at[1] && strchr(escaped, reader->at[1]);
        if (*reader->at) {
            wire_put_u8(&script.text, *reader->at);
            continue;
        }
        reader->places[reader->holes_passed] = place;
        add_hole(&script, reader->holes[reader->holes_passed++]);
    }
    reader->at += reader->at < reader->end;
    quoting_follow_value(&reader->quoting);
    quote_holes(&script, reader->nesting);
    free_script(&script);
}

// What $(...), ${...} and the like will give is unknown. The word gets a variable in its place, named with
// their letters, so that $(which bash) can still be told for a shell.
static void read_expansion(reader_t *reader, word_t *word)
{
    const char *start = reader->at;
    size_t first_hole = reader->holes_passed;
    wire_put_raw(&word->script.text, "$", !reader->quoting.after_dollar);
    if (*start == '`') {
        read_backticks(reader);
    } else {
        pass(reader);
        read_commands(reader);
    }
    wire_put_u8(&word->script.text, '_');
    for (const char *at = start; at < reader->at; at++)
        wire_put_raw(&word->script.text, at, isalpha((uint8_t)*at) != 0);
    append(&word->substituted, (const void *)(reader->holes + first_hole),
           (reader->holes_passed - first_hole) * sizeof(hole_t *));
}

// Returns the size of the escape of $'...' that follows a backslash. A character that means nothing to a
// shell is given as _.
static size_t decode_escape(const char *at, char *meaning)
{
    static const char LETTERS[] = "nt\\'\"", MEANINGS[] = "\n\t\\'\"", HEX_LETTERS[] = "xuU";
    const char *known = strchr(LETTERS, *at), *hex = strchr(HEX_LETTERS, *at);
    char digits[9] = "", *end;
    size_t most_digits = hex ? 2U << (hex - HEX_LETTERS) : 3;
    memcpy(digits, at + !!hex, strnlen(at + !!hex, most_digits));
    digits[strspn(digits, "0123456789abcdefABCDEF")] = '\0';
    unsigned long code = strtoul(digits, &end, hex ? 16 : 8);
    *meaning = code > 0 && code < 128 ? (char)code : '_';
    if (known)
        *meaning = MEANINGS[known - LETTERS];
    return hex || end == digits ? 1 + end - digits : end - digits;
}

static void read_escape(reader_t *reader, wire_writer_t *text)
{
    char within = quoting_innermost(&reader->quoting);
    pass(reader);
    char meaning = *reader->at;
    if (!meaning)
        return;
    size_t size = within == QUOTING_DOLLAR_QUOTE ? decode_escape(reader->at, &meaning) : 1;
    wire_put_raw(text, "\\", within == '"' && !strchr("\\`$\"\n", meaning));
    wire_put_raw(text, &meaning, *reader->at != '\n');
    while (size-- > 0)
        pass(reader);
}

static void read_part_of_word(reader_t *reader, word_t *word)
{
    const quoting_t *quoting = &reader->quoting;
    char character = *reader->at, opens = character ? quoting_opening(quoting, reader->at) : '\0';
    size_t depth = quoting->depth;
    if (character == '\\' && quoting_innermost(quoting) != '\'') {
        read_escape(reader, &word->script.text);
    } else if (opens && strchr("`({[", character) && depth < sizeof quoting->open) {
        read_expansion(reader, word);
    } else {
        // The dollar sign of $'...' and $"..." is a part of the quote.
        word->script.text.size -= opens && quoting->after_dollar && word->script.text.size > 0;
        hole_t *hole = pass(reader);
        if (hole)
            add_hole(&word->script, hole);
        else if (quoting->depth == depth)
            wire_put_u8(&word->script.text, character);
    }
}

static void begin_redirection(reader_t *reader, command_t *command)
{
    wire_writer_t *before = &command->word.script.text;
    command->word_is_redirection |=
        before->size > 0 && strspn(sdwm_text(before), "0123456789") == before->size;
    end_word(command);
    command->word_is_redirection = true;
    pass(reader);
    if (*reader->at == '&' || *reader->at == '|')
        pass(reader);
}

// Returns false if a word has the next character.
static bool read_between_words(reader_t *reader, command_t *command)
{
    const char *at = reader->at;
    if (*at == '\\' && at[1] == '\n' && !command->in_word) {
        reader->at += 2;
    } else if (*at == '<' || *at == '>' || (*at == '&' && at[1] == '>')) {
        begin_redirection(reader, command);
    } else if (*at == ' ' || *at == '\t') {
        end_word(command);
        pass(reader);
    } else if (*at && strchr(";&|)\n", *at)) {
        end_command(command, reader->nesting);
        pass(reader);
    } else if (*at == '#' && quoting_opening(&reader->quoting, at)) {
        while (reader->at < reader->end && *reader->at != '\n')
            pass(reader);
    } else {
        return false;
    }
    return true;
}

// Reads to the end of the script, or of the bracket that has just been opened.
static void read_commands(reader_t *reader)
{
    command_t command = {0};
    for (size_t depth = reader->quoting.depth; reader->at < reader->end && reader->quoting.depth >= depth;) {
        bool is_quoted = reader->quoting.depth > depth && quoting_innermost(&reader->quoting) != '#';
        if (is_quoted || !read_between_words(reader, &command)) {
            command.in_word = true;
            read_part_of_word(reader, &command.word);
        }
    }
    end_command(&command, reader->nesting);
}

static void quote_hole(hole_t *hole, const quoting_t *place, nesting_t nesting)
{
    if (!hole->is_placed)
        hole->is_in_single_quotes = quoting_is_single(place);
    hole->is_placed = true;
    // The first shell gets GNU parallel's quotes, so that the logs of both match. Others get only what they
    // need.
    const char *text = sdwm_text(&hole->text);
    if (!quoting_is_needed(text, hole->text.size) ||
        (nesting.shells > 0 && !place->in_braces && quoting_is_inert(text)) ||
        hole->text.size > nesting.max_bytes)
        return;
    wire_writer_t quoted = {0};
    hole->is_refused |= !quoting_put(place, text, hole->text.size, &quoted);
    wire_writer_free(&hole->text);
    hole->text = quoted;
}

// Reading the script quotes the values for any shells within it. They are then quoted for its own.
static void quote_holes(script_t *script, nesting_t nesting)
{
    size_t count = count_holes(&script->holes);
    if (count == 0)
        return;
    const char *text = sdwm_text(&script->text);
    reader_t reader = {.at = text,
                       .end = text + script->text.size,
                       .holes = holes_in(&script->holes),
                       .places = sdwm_need(calloc(count, sizeof *reader.places)),
                       .nesting = nesting};
    if (nesting.shells < MAX_SHELLS)
        read_commands(&reader);
    for (size_t i = 0; i < count; i++) {
        reader.places[i].is_lost |= nesting.shells == MAX_SHELLS;
        quote_hole(reader.holes[i], &reader.places[i], nesting);
    }
    free(reader.places);
}

void script_add_value(script_t *script, const char *text, size_t size, script_value_t kind)
{
    // A plain value is read with the script, since it may name a shell, as in {1} -c 'echo {2}'.
    if (kind == SCRIPT_ONLY_VALUE && !quoting_is_needed(text, size)) {
        wire_put_raw(&script->text, text, size);
        return;
    }
    hole_t *hole = sdwm_need(calloc(1, sizeof *hole));
    wire_put_raw(&hole->text, text, size);
    hole->is_further = kind == SCRIPT_FURTHER_VALUE;
    script->value_bytes += size;
    add_hole(script, hole);
}

bool script_finish(script_t *script, size_t max_bytes, wire_writer_t *out)
{
    quote_holes(script, (nesting_t){.max_bytes = max_bytes});
    bool is_safe = true;
    const char *at = sdwm_text(&script->text);
    for (size_t i = 0; i < count_holes(&script->holes); i++, at += strlen(at) + 1) {
        hole_t *hole = holes_in(&script->holes)[i];
        is_safe &= !hole->is_refused;
        if (out->size <= max_bytes) {
            wire_put_raw(out, at, strlen(at));
            wire_put_raw(out, sdwm_text(&hole->text), hole->text.size);
        }
        wire_writer_free(&hole->text);
        free(hole);
    }
    wire_put_raw(out, at, strlen(at));
    free_script(script);
    return is_safe;
}

bool script_has_in_single_quotes(const char *text, size_t start, size_t size)
{
    script_t script = {0};
    hole_t hole = {0};
    wire_put_raw(&script.text, text, start);
    add_hole(&script, &hole);
    wire_put_raw(&script.text, text + start + size, strlen(text + start + size));
    quote_holes(&script, (nesting_t){0});
    wire_writer_free(&hole.text);
    free_script(&script);
    return hole.is_in_single_quotes;
}
