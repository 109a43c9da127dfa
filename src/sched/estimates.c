// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/estimates.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

enum {
    KIND_PLACES = 1 << 13,
    // Beyond these, a new kind is taken for its family, and a new family for all commands.
    MOST_KINDS = KIND_PLACES / 2,
    MOST_FAMILIES = KIND_PLACES * 3 / 4,
    // Place 0 is for all commands, and the next for all with a time limit.
    FIRST_PLACE = 2,
    NUMBER_PLACES = 1 << 14,
    READ_BYTES = 2048, // of a command
    // The ends after which a family speaks for a new kind.
    FAMILY_ENDS = 4,
    ENOUGH_LOOKS = 16,
};

static const double FIRST_GUESS_S = 1;
// What is older than so many ends or looks fades.
static const double MEMORY = 256;
// Commands count as computing until they have been seen to wait for several times this long.
static const double PRESUMED_S = 0.01;
// A kind's spread counts as 1, and numbers as saying little, until a few ends have shown otherwise.
static const double PRIOR_SQUARES = 1, PRIOR_TRUST = 0.25;
static const double LEAST_LENGTH_S = 1e-4;

typedef struct {
    uint64_t key; // 0 for a free place
    float ends, looks;
    float length_s, scale; // sums; the second is of time limits, or 1 for each
    float squares;         // of the errors, as shares of the estimates
    float computing_s, waiting_s;
    // For the slope of commands' sizes against what their numbers suggest, both less 1.
    float products, hint_squares;
} kind_t;

typedef struct {
    uint32_t hash;
    float ends, sizes; // the second is a sum
} number_t;

struct estimates {
    uint32_t used;
    kind_t kinds[KIND_PLACES];
    number_t numbers[NUMBER_PLACES];
};

estimates_t *estimates_create(void)
{
    return calloc(1, sizeof(estimates_t));
}

void estimates_destroy(estimates_t *estimates)
{
    free(estimates);
}

// FNV-1a.
static const uint64_t EMPTY_HASH = 0xcbf29ce484222325;

static uint64_t mix(uint64_t hash, uint64_t value)
{
    return (hash ^ value) * 0x100000001b3;
}

static uint16_t place_of(estimates_t *estimates, uint64_t key, uint32_t most, uint16_t otherwise)
{
    key |= 1;
    uint32_t place = (key ^ key >> 32) >> 1;
    for (;; place++) {
        place %= KIND_PLACES;
        kind_t *kind = &estimates->kinds[place];
        if (place >= FIRST_PLACE && (kind->key == key || !kind->key))
            break;
    }
    if (!estimates->kinds[place].key) {
        if (estimates->used >= most)
            return otherwise;
        estimates->used++;
        estimates->kinds[place].key = key;
    }
    return place;
}

// The last place holds the last number, which is often in the name of the output.
static void keep_number(likeness_t *likeness, uint32_t hash)
{
    size_t place = 0;
    while (place < LIKENESS_NUMBERS - 1 && likeness->numbers[place] && likeness->numbers[place] != hash)
        place++;
    likeness->numbers[place] = hash;
}

static bool is_digit_at(const char *text, const char *end)
{
    return text < end && isdigit((unsigned char)*text);
}

likeness_t estimates_liken(estimates_t *estimates, const char *text, size_t size, needs_t needs)
{
    likeness_t likeness = {.time_s = needs.time_s};
    // Memory is often given in proportion to the input, so it does not count.
    uint64_t shape = mix(mix(mix(EMPTY_HASH, needs.cpus), needs.gpu_parts), needs.time_s > 0), program = 0;
    for (const char *end = text + (size < READ_BYTES ? size : READ_BYTES); text < end;) {
        if (!is_digit_at(text, end)) {
            if (!program && (!*text || isspace((unsigned char)*text)))
                program = shape;
            shape = mix(shape, (unsigned char)*text++);
            continue;
        }
        uint64_t number = EMPTY_HASH;
        while (is_digit_at(text, end) || (is_digit_at(text + 1, end) && *text == '.'))
            number = mix(number, *text++);
        keep_number(&likeness, (uint32_t)(number ^ number >> 32) | 1);
        shape = mix(shape, '0');
    }
    likeness.family =
        place_of(estimates, mix(program ? program : shape, 0x100), MOST_FAMILIES, needs.time_s > 0);
    likeness.kind = place_of(estimates, shape, MOST_KINDS, likeness.family);
    return likeness;
}

static double scale_of(const likeness_t *likeness)
{
    return likeness->time_s ? likeness->time_s : 1;
}

static const number_t *number_of(const estimates_t *estimates, uint32_t hash)
{
    return &estimates->numbers[(hash >> 1) % NUMBER_PLACES];
}

// The rarest number says the most. Less 1, so that 0 is no hint.
static double hint_of(const estimates_t *estimates, const likeness_t *likeness)
{
    const number_t *rarest = NULL;
    for (size_t i = 0; i < LIKENESS_NUMBERS && likeness->numbers[i]; i++) {
        const number_t *number = number_of(estimates, likeness->numbers[i]);
        if (number->hash == likeness->numbers[i] && (!rarest || number->ends < rarest->ends))
            rarest = number;
    }
    return rarest ? rarest->sizes / rarest->ends - 1 : 0;
}

static double size_by(const kind_t *kind, double hint)
{
    double slope = (kind->products + PRIOR_TRUST * PRIOR_SQUARES) / (kind->hint_squares + PRIOR_SQUARES);
    return 1 + fmin(1, fmax(0, slope)) * hint;
}

estimate_t estimates_get(const estimates_t *estimates, const likeness_t *likeness)
{
    const kind_t *kind = &estimates->kinds[likeness->kind], *family = &estimates->kinds[likeness->family];
    const kind_t *timed = kind->ends ? kind : family->ends ? family : &estimates->kinds[likeness->time_s > 0];
    const kind_t *seen = kind->looks || kind->ends ? kind : family;
    double usual_s = timed->ends ? timed->length_s / timed->scale : FIRST_GUESS_S;
    double size = size_by(kind->ends ? kind : family, hint_of(estimates, likeness));
    return (estimate_t){.length_s = fmax(LEAST_LENGTH_S, usual_s * scale_of(likeness) * size),

                        .spread = sqrt((timed->squares + PRIOR_SQUARES) / (timed->ends + 1)),
                        .computing = (seen->computing_s + PRESUMED_S) /
                                     (seen->computing_s + PRESUMED_S + seen->waiting_s),
                        .is_known = kind->ends > 0 || family->ends >= FAMILY_ENDS,
                        .is_well_seen = kind->looks >= ENOUGH_LOOKS};
}

static void add_look(kind_t *kind, bool computes, double length_s)
{
    double kept = 1 - 1 / MEMORY;
    kind->looks = kind->looks * kept + 1;
    kind->computing_s = kind->computing_s * kept + (computes ? length_s : 0);
    kind->waiting_s = kind->waiting_s * kept + (computes ? 0 : length_s);
}

void estimates_note_seen(estimates_t *estimates, const likeness_t *likeness, bool computes, double length_s)
{
    add_look(&estimates->kinds[likeness->kind], computes, length_s);
    if (likeness->family != likeness->kind)
        add_look(&estimates->kinds[likeness->family], computes, length_s);
}

// Returns the command's size.
static double add_end(kind_t *kind, double scale, double length_s, double hint)
{
    double kept = 1 - 1 / MEMORY;
    kind->ends = kind->ends * kept + 1;
    kind->length_s = kind->length_s * kept + length_s;
    kind->scale = kind->scale * kept + scale;
    double size = length_s / (scale * kind->length_s / kind->scale);
    double error = size / fmax(size_by(kind, hint), 0.25) - 1;
    kind->squares = kind->squares * kept + error * error;
    kind->products = kind->products * kept + hint * (size - 1);
    kind->hint_squares = kind->hint_squares * kept + hint * hint;
    return size;
}

void estimates_note_length(estimates_t *estimates, const likeness_t *likeness, double length_s)
{
    length_s = fmax(length_s, LEAST_LENGTH_S);
    double hint = hint_of(estimates, likeness), scale = scale_of(likeness);
    double size = add_end(&estimates->kinds[likeness->kind], scale, length_s, hint);
    if (likeness->family != likeness->kind)
        add_end(&estimates->kinds[likeness->family], scale, length_s, hint);
    if (likeness->family >= FIRST_PLACE)
        add_end(&estimates->kinds[likeness->time_s > 0], scale, length_s, hint);
    for (size_t i = 0; i < LIKENESS_NUMBERS && likeness->numbers[i]; i++) {
        number_t *number =
            &estimates->numbers[number_of(estimates, likeness->numbers[i]) - estimates->numbers];
        if (number->hash != likeness->numbers[i])
            *number = (number_t){.hash = likeness->numbers[i]};
        if (number->ends < MEMORY) {
            number->ends++;
            number->sizes += size;
        }
    }
}
