// SPDX-License-Identifier: MIT
#include "tsplib.h"

#include <ctype.h>
#include <err.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "input.h"
#include "metrics.h"

enum {
    MAX_FILE_BYTES = 16 << 20
};

// The parts of the matrix that a format lists, row by row. A triangle's columns are the other one's rows.
typedef struct {
    const char *name;
    bool lower, diagonal, upper;
} format_t;

static const format_t formats[] = {
    {"FULL_MATRIX", true, true, true},     {"UPPER_ROW", false, false, true},
    {"LOWER_COL", false, false, true},     {"LOWER_ROW", true, false, false},
    {"UPPER_COL", true, false, false},     {"UPPER_DIAG_ROW", false, true, true},
    {"LOWER_DIAG_COL", false, true, true}, {"LOWER_DIAG_ROW", true, true, false},
    {"UPPER_DIAG_COL", true, true, false},
};

typedef struct {
    const char *path;
    const char *at;
    int line;
    char word[64]; // the last one read
    const metric_t *metric;
    const format_t *format;
    tsplib_t problem;
} reader_t;

__attribute__((format(printf, 2, 3))) static _Noreturn void fail(const reader_t *reader, const char *format,
                                                                 ...)
{
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    errx(1, "%s:%d: %s", reader->path, reader->line, message);
}

static char *read_text(const char *path)
{
    char *text = input_allocate(MAX_FILE_BYTES + 1, 1);
    FILE *file = fopen(path, "r");
    size_t size = file ? fread(text, 1, MAX_FILE_BYTES + 1, file) : 0;
    if (!file || ferror(file))
        err(1, "cannot read %s", path);
    fclose(file);
    if (size > MAX_FILE_BYTES)
        errx(1, "%s is over %d MiB", path, MAX_FILE_BYTES >> 20);
    if (strlen(text) < size)
        errx(1, "%s is not plain text; unpack it, or save it as ASCII or UTF-8", path);
    return text;
}

// Reads the line's next word, if it has one. Colons only separate words.
static bool word_on_line(reader_t *reader)
{
    reader->at += strspn(reader->at, " \t:");
    size_t length = strcspn(reader->at, " \t:\r\n");
    if (length >= sizeof reader->word)
        fail(reader, "\"%.20s...\" is too long for a keyword or a number", reader->at);
    memcpy(reader->word, reader->at, length);
    reader->word[length] = '\0';
    reader->at += length;
    return length > 0;
}

static bool next_word(reader_t *reader)
{
    while (!word_on_line(reader)) {
        reader->at += strncmp(reader->at, "\r\n", 2) == 0;
        if (!reader->at[0] || !reader->at[1])
            return false;
        reader->at++;
        reader->line++;
    }
    return true;
}

static void skip_line(reader_t *reader)
{
    reader->at += strcspn(reader->at, "\r\n");
}

static bool word_is(const reader_t *reader, const char *text)
{
    return strcasecmp(reader->word, text) == 0;
}

static double number(const reader_t *reader, const char *what)
{
    char *end;
    double value = strtod(reader->word, &end);
    if (!reader->word[0])
        fail(reader, "%s is missing", what);
    if (*end || !isfinite(value))
        fail(reader, "expected %s, not \"%s\"", what, reader->word);
    return value;
}

static int32_t integer(const reader_t *reader, const char *what, int32_t least, int32_t most)
{
    double value = number(reader, what);
    if (value < least || value > most || value != trunc(value))
        fail(reader, "%s must be a whole number from %d to %d, not %s", what, least, most, reader->word);
    return (int32_t)value;
}

// Returns the number of cities.
static int begin_distances(reader_t *reader)
{
    int n = reader->problem.cities;
    if (!n || !reader->metric)
        fail(reader, "%s must come before %s", n ? "EDGE_WEIGHT_TYPE" : "DIMENSION", reader->word);
    if (reader->problem.distances)
        fail(reader, "%s gives the distances a second time", reader->word);
    reader->problem.distances = input_allocate(n * n, sizeof(int32_t));
    return n;
}

static void set_distance(reader_t *reader, int a, int b, int32_t distance)
{
    int n = reader->problem.cities;
    reader->problem.distances[a * n + b] = reader->problem.distances[b * n + a] = distance;
}

static void read_weight(reader_t *reader, int a, int b)
{
    char what[64];
    snprintf(what, sizeof what, "the distance from city %d to city %d", a + 1, b + 1);
    next_word(reader);
    // Some files put a huge number on the diagonal.
    if (a == b) {
        number(reader, what);
        return;
    }
    int32_t distance = integer(reader, what, -TSPLIB_MAX_DISTANCE, TSPLIB_MAX_DISTANCE);
    int32_t back = reader->problem.distances[b * reader->problem.cities + a];
    if (b < a && reader->format->upper && distance != back)
        fail(reader, "%s is %d, but the way back is %d; the problem must be symmetric", what, distance, back);
    set_distance(reader, a, b, distance);
}

static void read_weights(reader_t *reader)
{
    int n = begin_distances(reader);
    const format_t *format = reader->format;
    if (reader->metric->axes)
        fail(reader, "EDGE_WEIGHT_SECTION needs the EDGE_WEIGHT_TYPE EXPLICIT, not %s", reader->metric->name);
    if (!format)
        fail(reader, "an EDGE_WEIGHT_FORMAT such as FULL_MATRIX must come before EDGE_WEIGHT_SECTION");
    for (int a = 0; a < n; a++)
        for (int b = 0; b < n; b++)
            if (b < a ? format->lower : b > a ? format->upper : format->diagonal)
                read_weight(reader, a, b);
}

typedef struct {
    double at[3];
    bool is_known;
} point_t;

static void read_point(reader_t *reader, point_t *points)
{
    const metric_t *metric = reader->metric;
    int a = integer(reader, "a city's number", 1, reader->problem.cities) - 1;
    if (points[a].is_known)
        fail(reader, "city %d is listed twice", a + 1);
    for (int axis = 0; axis < metric->axes; axis++) {
        word_on_line(reader);
        points[a].at[axis] = number(reader, "a coordinate");
    }
    if (word_on_line(reader))
        fail(reader, "%s takes %d coordinates, but \"%s\" follows them", metric->name, metric->axes,
             reader->word);
    for (int b = 0; b < reader->problem.cities; b++) {
        double distance = points[b].is_known ? metric->distance(points[a].at, points[b].at) : 0;
        if (!(distance <= TSPLIB_MAX_DISTANCE))
            fail(reader, "cities %d and %d are over %d apart", b + 1, a + 1, TSPLIB_MAX_DISTANCE);
        set_distance(reader, a, b, (int32_t)distance);
    }
    points[a].is_known = true;
}

static void read_points(reader_t *reader)
{
    int n = begin_distances(reader);
    point_t points[TSPLIB_MAX_CITIES] = {0};
    for (int i = 0; i < n; i++) {
        if (!next_word(reader) || isalpha((unsigned char)reader->word[0]))
            fail(reader, "DIMENSION is %d, but the cities end after %d", n, i);
        read_point(reader, points);
    }
}

// For coordinates that only serve to draw the cities.
static void skip_points(reader_t *reader)
{
    for (reader_t ahead = *reader; next_word(&ahead) && isdigit((unsigned char)ahead.word[0]);
         *reader = ahead)
        skip_line(&ahead);
}

// Reads the value of a keyword that may be given once.
static void read_value(reader_t *reader, bool was_given)
{
    reader_t keyword = *reader;
    if (was_given)
        fail(reader, "%s is given twice", keyword.word);
    if (!word_on_line(reader))
        fail(reader, "%s has no value", keyword.word);
}

static void read_type(reader_t *reader)
{
    read_value(reader, false);
    if (!word_is(reader, "TSP"))
        fail(reader, "the TYPE is %s; only TSP, the symmetric problem, is supported", reader->word);
    skip_line(reader);
}

static void read_dimension(reader_t *reader)
{
    read_value(reader, reader->problem.cities);
    reader->problem.cities = integer(reader, "DIMENSION", 1, TSPLIB_MAX_CITIES);
}

static void read_metric(reader_t *reader)
{
    read_value(reader, reader->metric);
    reader->metric = metric_named(reader->word);
    if (!reader->metric)
        fail(reader, "the EDGE_WEIGHT_TYPE %s is not supported; list the distances as EXPLICIT",
             reader->word);
}

static void read_format(reader_t *reader)
{
    read_value(reader, reader->format);
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (word_is(reader, formats[i].name))
            reader->format = &formats[i];
    if (!reader->format && !word_is(reader, "FUNCTION"))
        fail(reader, "unknown EDGE_WEIGHT_FORMAT %s", reader->word);
}

static void read_coordinates(reader_t *reader)
{
    if (reader->metric && !reader->metric->axes)
        skip_points(reader);
    else
        read_points(reader);
}

static void read_entry(reader_t *reader)
{
    static const struct {
        const char *keyword;
        void (*read)(reader_t *);
    } entries[] = {
        {"NAME", skip_line},
        {"COMMENT", skip_line},
        {"TYPE", read_type},
        {"DIMENSION", read_dimension},
        {"EDGE_WEIGHT_TYPE", read_metric},
        {"EDGE_WEIGHT_FORMAT", read_format},
        {"NODE_COORD_TYPE", skip_line},
        {"DISPLAY_DATA_TYPE", skip_line},
        {"NODE_COORD_SECTION", read_coordinates},
        {"EDGE_WEIGHT_SECTION", read_weights},
        {"DISPLAY_DATA_SECTION", skip_points},
    };
    for (size_t i = 0; i < sizeof entries / sizeof *entries; i++) {
        if (word_is(reader, entries[i].keyword)) {
            entries[i].read(reader);
            return;
        }
    }
    if (reader->problem.distances && isdigit((unsigned char)reader->word[0]))
        fail(reader, "there are more numbers than %d cities need, from \"%s\" on", reader->problem.cities,
             reader->word);
    fail(reader, "\"%s\" is not a supported keyword", reader->word);
}

tsplib_t tsplib_read(const char *path)
{
    char *text = read_text(path);
    reader_t reader = {.path = path, .at = text, .line = 1};
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
        reader.at += 3;
    while (next_word(&reader) && !word_is(&reader, "EOF"))
        read_entry(&reader);
    if (!reader.problem.distances)
        fail(&reader, "the file ends without %s",
             reader.metric && !reader.metric->axes ? "an EDGE_WEIGHT_SECTION" : "a NODE_COORD_SECTION");
    free(text);
    return reader.problem;
}
