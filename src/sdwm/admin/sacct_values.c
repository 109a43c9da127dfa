// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/admin/sacct_values.h"

#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

// Larger values are mistakes, and would not fit their fields.
static const double MAX_COUNT = 4e9, MAX_DURATION_S = 4e9, MAX_TIME_S = 1e10;
// A smaller number in a column of times is a spreadsheet's count of days, or a date without its dashes.
static const double MIN_EPOCH_S = 1e8;

bool sacct_is_unknown(const char *text)
{
    static const char *const WORDS[] = {
        "Unknown", "None", "None assigned", "UNLIMITED", "Partition_Limit", "INVALID", "N/A",
        "NA",      "NaN",  "NaT",           "NULL",      "(null)"};
    for (size_t i = 0; !isdigit((uint8_t)*text) && i < sizeof WORDS / sizeof *WORDS; i++)
        if (!strcasecmp(text, WORDS[i]))
            return true;
    return !*text;
}

static bool cut(const char **text, const char *characters)
{
    bool is_there = **text && strchr(characters, **text);
    *text += is_there;
    return is_there;
}

// Returns how many digits there were.
static int cut_digits(const char **text, double *number)
{
    int digits = 0;
    for (*number = 0; isdigit((uint8_t) * *text); digits++)
        *number = *number * 10 + (*(*text)++ - '0');
    return digits;
}

// Unlike strtod, takes no sign, exponent or word.
static bool cut_decimal(const char **text, double *number)
{
    double fraction;
    if (!cut_digits(text, number))
        return false;
    if (!cut(text, "."))
        return true;
    int digits = cut_digits(text, &fraction);
    *number += fraction / pow(10, digits);
    return digits > 0;
}

static bool cut_between(const char **text, int least, int most, int *number)
{
    double value;
    if (!cut_digits(text, &value) || value < least || value > most)
        return false;
    *number = (int)value;
    return true;
}

// mktime looks at the zone's file on each call, and a history has many times in each hour.
static double local_hour_s(struct tm hour, time_t as_utc)
{
    static struct {
        time_t as_utc, local;
    } known[1024];
    __auto_type entry = &known[(uint64_t)as_utc / 3600 % (sizeof known / sizeof *known)];
    if (entry->as_utc != as_utc) {
        hour.tm_isdst = -1;
        entry->as_utc = as_utc;
        entry->local = mktime(&hour);
    }
    return (double)entry->local;
}

static bool parse_zone(const char *text, double *offset_s)
{
    *offset_s = 0;
    if (!strcmp(text, "Z") || !strcmp(text, "UTC"))
        return true;
    int sign = *text == '-' ? -1 : 1, minutes = 0;
    double hours;
    int digits = cut(&text, "+-") ? cut_digits(&text, &hours) : 0;
    if (digits == 4) {
        minutes = (int)hours % 100;
        hours = floor(hours / 100);
    } else if (digits != 2 || (cut(&text, ":") && !cut_between(&text, 0, 59, &minutes))) {
        return false;
    }
    *offset_s = sign * (3600 * hours + 60 * minutes);
    return !*text && hours < 24;
}

static bool parse_date(const char *text, double *time_s)
{
    int year, month, day, hour, minute;
    double second = 0, offset_s;
    if (!cut_between(&text, 1971, 2200, &year) || !cut(&text, "-/") || !cut_between(&text, 1, 12, &month) ||
        !cut(&text, "-/") || !cut_between(&text, 1, 31, &day) || !cut(&text, "Tt -") ||
        !cut_between(&text, 0, 23, &hour) || !cut(&text, ":") || !cut_between(&text, 0, 59, &minute) ||
        (cut(&text, ":") && !(cut_decimal(&text, &second) && second < 61)))
        return false;
    struct tm whole = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day, .tm_hour = hour};
    time_t as_utc = timegm(&whole);
    cut(&text, " ");
    if (whole.tm_mday != day || (*text && !parse_zone(text, &offset_s)))
        return false;
    *time_s = (*text ? (double)as_utc - offset_s : local_hour_s(whole, as_utc)) + 60 * minute + second;
    return true;
}

bool sacct_parse_time(const char *text, double *time_s)
{
    const char *rest = text;
    if (cut_decimal(&rest, time_s) && !*rest)
        return *time_s >= MIN_EPOCH_S && *time_s <= MAX_TIME_S;
    *time_s = NAN;
    return sacct_is_unknown(text) || parse_date(text, time_s);
}

bool sacct_parse_duration(const char *text, double *duration_s)
{
    *duration_s = NAN;
    if (sacct_is_unknown(text))
        return true;
    double days = 0, first, second, third = 0;
    if (!cut_digits(&text, &first))
        return false;
    bool has_days = cut(&text, "-");
    if (has_days) {
        days = first;
        if (!cut_digits(&text, &first))
            return false;
    }
    if (!cut(&text, ":") || !cut_decimal(&text, &second))
        return false;
    bool has_third = cut(&text, ":");
    if (has_third && !cut_decimal(&text, &third))
        return false;
    *duration_s =
        has_days || has_third ? 86400 * days + 3600 * first + 60 * second + third : 60 * first + second;
    return !*text && second < 60 && third < 60 && *duration_s <= MAX_DURATION_S;
}

bool sacct_parse_limit(const char *text, double *limit_s)
{
    const char *rest = text;
    double minutes;
    if (!cut_digits(&rest, &minutes) || *rest)
        return sacct_parse_duration(text, limit_s);
    *limit_s = 60 * minutes;
    return *limit_s <= MAX_DURATION_S;
}

// Returns the power of 1024 that the letter stands for, or 0 if there is none.
static int cut_unit(const char **text)
{
    static const char UNITS[] = "KMGTP";
    const char *unit = **text ? strchr(UNITS, toupper((uint8_t) * *text)) : NULL;
    *text += unit != NULL;
    return unit ? (int)(unit - UNITS) + 1 : 0;
}

static bool cut_count(const char **text, double *count)
{
    const char *start = *text;
    if (!cut_decimal(text, count))
        return false;
    // In much of the world, 1.000 is a thousand.
    bool may_be_thousands = *text - start > 4 && (*text)[-4] == '.';
    // R writes 100000 as 1e+05.
    double exponent;
    if (!strncasecmp(*text, "e+", 2) && isdigit((uint8_t)(*text)[2])) {
        *text += 2;
        cut_digits(text, &exponent);
        *count = round(*count * pow(10, exponent));
        return *count <= MAX_COUNT;
    }
    int power = cut_unit(text);
    if (power)
        *count = round(ldexp(*count, 10 * power));
    return !may_be_thousands && *count == floor(*count) && *count <= MAX_COUNT;
}

bool sacct_parse_count(const char *text, double *count)
{
    *count = NAN;
    return sacct_is_unknown(text) || (cut_count(&text, count) && !*text);
}

static bool cut_memory(const char **text, double *mib)
{
    if (!cut_decimal(text, mib))
        return false;
    int power = cut_unit(text);
    if (power) {
        *mib = ldexp(*mib, 10 * (power - 2));
        cut(text, "Bb");
    }
    return *mib <= SACCT_MAX_MIB;
}

bool sacct_parse_memory(const char *text, sacct_memory_t *memory)
{
    *memory = (sacct_memory_t){.mib = NAN};
    if (sacct_is_unknown(text) || !strcmp(text, "0?"))
        return true;
    if (!cut_memory(&text, &memory->mib))
        return false;
    memory->per = (char)tolower((uint8_t)*text);
    cut(&text, "cnCN");
    return !*text;
}

static bool is_key(const char *text, size_t length, const char *key)
{
    return length == strlen(key) && !strncasecmp(text, key, length);
}

bool sacct_parse_tres(const char *text, sacct_tres_t *tres)
{
    *tres = (sacct_tres_t){NAN, NAN, NAN, NAN};
    if (sacct_is_unknown(text))
        return true;
    // A site may account for GPUs by their type, in total, or both.
    double typed_gpus = 0;
    do {
        const char *key = text + strspn(text, " ");
        size_t length = strcspn(key, "=,");
        text = key + length;
        bool is_valid = cut(&text, "=");
        double count = 0;
        if (is_key(key, length, "cpu"))
            is_valid &= cut_count(&text, &tres->cpus);
        else if (is_key(key, length, "node"))
            is_valid &= cut_count(&text, &tres->nodes);
        else if (is_key(key, length, "mem"))
            is_valid &= cut_memory(&text, &tres->memory_mib);
        else if (is_key(key, length, "gres/gpu"))
            is_valid &= cut_count(&text, &tres->gpus);
        else if (!strncasecmp(key, "gres/gpu:", strlen("gres/gpu:")))
            is_valid &= cut_count(&text, &count);
        else
            text += strcspn(text, ",");
        if (!is_valid)
            return false;
        typed_gpus += count;
    } while (cut(&text, ","));
    if (isnan(tres->gpus))
        tres->gpus = typed_gpus;
    return !*text && tres->gpus <= MAX_COUNT;
}
