// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/needs.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum {
    VALUE_BYTES = 64
};

static const double MINUTE_S = 60, HOUR_S = 3600, DAY_S = 86400;

// Plain digits, whatever the locale. NAN if there are none.
static double read_digits(const char **at)
{
    double number = isdigit((unsigned char)**at) ? 0 : NAN;
    for (; isdigit((unsigned char)**at); ++*at)
        number = 10 * number + (**at - '0');
    return number;
}

static double read_decimal(const char **at)
{
    double whole = **at == '.' ? 0 : read_digits(at);
    if (**at != '.')
        return whole;
    const char *first = ++*at;
    double fraction = read_digits(at);
    return whole + fraction / pow(10, *at - first);
}

// A spreadsheet may have saved 4 as 4.0.
static double read_cpus(const char *at)
{
    double cpus = read_decimal(&at);
    return !*at && cpus >= 1 && cpus <= NEEDS_MOST_CPUS && cpus == floor(cpus) ? cpus : NAN;
}

// In Slurm, 0 stands for all of a node's memory. To book none for it would be the opposite.
static double read_mem_mib(const char *at)
{
    static const char UNITS[] = "KMGT";
    double size = read_decimal(&at);
    at += *at == ' ';
    const char *unit = *at ? strchr(UNITS, toupper((unsigned char)*at++)) : UNITS + 1;
    if (!unit || size == 0 || (*at && strcasecmp(at, "B") != 0 && strcasecmp(at, "iB") != 0))
        return NAN;
    return ceil(size * pow(1024, unit - UNITS - 1));
}

// Rounded down, so that three of 1/3 fit.
static double read_gpu_parts(const char *at)
{
    double gpus = read_decimal(&at);
    if (*at == '/') {
        at++;
        gpus /= read_digits(&at);
    }
    double parts = floor(gpus * NEEDS_WHOLE_GPU + 1e-6);
    if (*at || gpus > NEEDS_MOST_GPUS || (gpus > 1 && gpus != floor(gpus)) || (gpus > 0 && parts == 0))
        return NAN;
    return parts;
}

// M, M:S, H:M:S, D-H, D-H:M or D-H:M:S.
static double read_time_s(const char *at)
{
    if (strcasecmp(at, "UNLIMITED") == 0 || strcasecmp(at, "INFINITE") == 0)
        return 0;
    double fields[3] = {read_digits(&at)}, days = 0;
    bool has_days = *at == '-';
    if (has_days) {
        at++;
        days = fields[0];
        fields[0] = read_digits(&at);
    }
    int count = 1;
    for (; count < 3 && *at == ':'; count++) {
        at++;
        fields[count] = read_digits(&at);
    }
    if (*at)
        return NAN;
    if (has_days || count == 3)
        return days * DAY_S + fields[0] * HOUR_S + fields[1] * MINUTE_S + fields[2];
    return fields[0] * MINUTE_S + fields[1];
}

static const struct {
    const char *option, *expected;
    double (*read)(const char *text);
    size_t offset;
} KINDS[NEED_KINDS] = {
    {"-c", "a whole number of CPUs, from 1 up", read_cpus, offsetof(needs_t, cpus)},
    {"--mem", "a size above 0, such as 500M or 4G", read_mem_mib, offsetof(needs_t, mem_mib)},
    {"--gpus", "a whole number of GPUs, or a fraction of one such as 0.25", read_gpu_parts,
     offsetof(needs_t, gpu_parts)},
    {"-t", "a time as in Slurm, such as 30 (minutes), 0:45, 1:30:00 or 2-12", read_time_s,
     offsetof(needs_t, time_s)},
};

bool needs_read(needs_t *needs, need_kind_t kind, const char *text)
{
    char value[VALUE_BYTES];
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    if (length >= sizeof value)
        return false;
    snprintf(value, sizeof value, "%.*s", (int)length, text);
    double number = KINDS[kind].read(value);
    if (!(number <= UINT32_MAX))
        return false;
    memcpy((char *)needs + KINDS[kind].offset, &(uint32_t){number}, sizeof(uint32_t));
    return true;
}

const char *needs_option(need_kind_t kind)
{
    return KINDS[kind].option;
}

const char *needs_expected(need_kind_t kind)
{
    return KINDS[kind].expected;
}

bool needs_are_valid(needs_t needs)
{
    if (needs.cpus == 0)
        return needs.mem_mib == 0 && needs.gpu_parts == 0;
    return needs.cpus <= NEEDS_MOST_CPUS && needs.gpu_parts <= NEEDS_MOST_GPUS * NEEDS_WHOLE_GPU &&
           (needs.gpu_parts < NEEDS_WHOLE_GPU || needs.gpu_parts % NEEDS_WHOLE_GPU == 0);
}

const char *needs_describe(needs_t needs, char text[NEEDS_TEXT_BYTES])
{
    if (needs.cpus == 0) {
        snprintf(text, NEEDS_TEXT_BYTES, "one task");
        return text;
    }
    int used = snprintf(text, NEEDS_TEXT_BYTES, "%u CPU%s", needs.cpus, needs.cpus == 1 ? "" : "s");
    bool is_in_gib = needs.mem_mib % 1024 == 0;
    if (needs.mem_mib)
        used += snprintf(text + used, NEEDS_TEXT_BYTES - used, "%s %u %s", needs.gpu_parts ? "," : " and",
                         is_in_gib ? needs.mem_mib / 1024 : needs.mem_mib, is_in_gib ? "GiB" : "MiB");
    if (needs.gpu_parts)
        snprintf(text + used, NEEDS_TEXT_BYTES - used, " and %g GPU%s",
                 (double)needs.gpu_parts / NEEDS_WHOLE_GPU, needs.gpu_parts == NEEDS_WHOLE_GPU ? "" : "s");
    return text;
}

const char *needs_describe_time(double time_s, char text[NEEDS_TEXT_BYTES])
{
    unsigned seconds = fmin(fmax(time_s, 0), UINT32_MAX), minutes = seconds / 60, hours = minutes / 60;
    if (hours >= 24)
        snprintf(text, NEEDS_TEXT_BYTES, "%u-%02u:%02u:%02u", hours / 24, hours % 24, minutes % 60,
                 seconds % 60);
    else if (hours > 0)
        snprintf(text, NEEDS_TEXT_BYTES, "%u:%02u:%02u", hours, minutes % 60, seconds % 60);
    else
        snprintf(text, NEEDS_TEXT_BYTES, "%u:%02u", minutes, seconds % 60);
    return text;
}
