// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/input/names.h"

#include <ctype.h>
#include <string.h>

enum {
    MAX_NAME_BYTES = 128,
    BYTES_PER_SLIP = 4, // so that {size} may be one edit from a name, and {lr} none
    MAX_SLIPS = 3,
};

// Every byte of a UTF-8 letter counts as one.
static bool is_letter(char character)
{
    return isalpha((uint8_t)character) || (uint8_t)character >= 0x80;
}

static bool is_word_character(char character)
{
    return is_letter(character) || isdigit((uint8_t)character);
}

// As in awk's {print} and {print NR}.
static bool is_awk(const char *text, size_t size)
{
    return size >= 5 && !strncmp(text, "print", 5) && (size == 5 || text[5] == ' ');
}

bool names_is_wordlike(const char *text, size_t size)
{
    bool has_letter = false;
    for (size_t i = 0; i < size; i++) {
        has_letter |= is_letter(text[i]);
        if (!is_word_character(text[i]) && !strchr("_- .", text[i]))
            return false;
    }
    return has_letter && *text != ' ' && *text != '.' && !memmem(text, size, "..", 2) && !is_awk(text, size);
}

// Keeps only letters and digits, in lower case. Returns how many.
static size_t simplify(const char *text, size_t size, char simple[MAX_NAME_BYTES])
{
    size_t count = 0;
    for (size_t i = 0; i < size && count < MAX_NAME_BYTES; i++)
        if (is_word_character(text[i]))
            simple[count++] = tolower((uint8_t)text[i]);
    return count;
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

// The edit distance, where to swap two neighbours is one edit.
static size_t count_edits(const char *a, size_t a_size, const char *b, size_t b_size)
{
    uint8_t edits[MAX_NAME_BYTES + 1][MAX_NAME_BYTES + 1];
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0)
                best = least(least(edits[i - 1][j], edits[i][j - 1]) + 1,
                             edits[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = least(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[a_size][b_size];
}

const char *names_find_similar(const values_t *names, const char *text, size_t size)
{
    // These belong to code, JSON or a list of alternatives, however like a name the rest is.
    if (strcspn(text, "\"'\\$;,:={|") < size || memmem(text, size, "..", 2) || *text == '.' ||
        is_awk(text, size))
        return NULL;
    char typed[MAX_NAME_BYTES], name[MAX_NAME_BYTES];
    size_t typed_size = simplify(text, size, typed), fewest = SIZE_MAX;
    const char *similar = NULL;
    for (size_t i = 0; i < names->count && typed_size > 0; i++) {
        size_t name_size = simplify(names->each[i], strlen(names->each[i]), name);
        size_t edits = count_edits(typed, typed_size, name, name_size);
        if (edits <= least(name_size / BYTES_PER_SLIP, MAX_SLIPS) && edits < fewest) {
            fewest = edits;
            similar = names->each[i];
        }
    }
    return similar;
}
