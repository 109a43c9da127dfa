// SPDX-License-Identifier: GPL-2.0-or-later
// The values in sacct's columns. Each function returns false for text that is no such value, and gives NAN
// for text that says the value is unknown, such as "" or "None".
#ifndef DWM_SDWM_SACCT_VALUES_H
#define DWM_SDWM_SACCT_VALUES_H

#include <stdbool.h>

// More than any cluster has.
#define SACCT_MAX_MIB 1e13

bool sacct_is_unknown(const char *text);

// 2024-05-31T13:00:00, in local time unless it has a zone; or seconds since 1970.
bool sacct_parse_time(const char *text, double *time_s);
// [DAYS-]HH:MM:SS, or MM:SS.
bool sacct_parse_duration(const char *text, double *duration_s);
// A duration, or the whole minutes that sacct --completion prints.
bool sacct_parse_limit(const char *text, double *limit_s);
// A whole number, which Slurm may shorten as 2K.
bool sacct_parse_count(const char *text, double *count);

typedef struct {
    double mib;
    char per; // 'c' for each CPU, 'n' for each node, or NUL for the job
} sacct_memory_t;
bool sacct_parse_memory(const char *text, sacct_memory_t *memory);

typedef struct {
    double cpus, nodes, memory_mib, gpus;
} sacct_tres_t;
bool sacct_parse_tres(const char *text, sacct_tres_t *tres);

#endif
