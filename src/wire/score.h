// SPDX-License-Identifier: MIT
// The scale of speed scores. A change to a kernel or to its unit rate makes a new version.
#ifndef DWM_WIRE_SCORE_H
#define DWM_WIRE_SCORE_H

#include <stdbool.h>

#define WIRE_SCALE_VERSION 1

// Scores outside this range are errors, not nodes.
#define WIRE_SCORE_MIN 0.001
#define WIRE_SCORE_MAX 1000.0

typedef enum {
    WIRE_PROFILE_MIXED,
    WIRE_PROFILE_INT,
    WIRE_PROFILE_FLOAT,
    WIRE_PROFILE_MEMORY,
    WIRE_PROFILE_COUNT,
} wire_profile_t;

static inline const char *wire_profile_name(wire_profile_t profile)
{
    static const char *const names[WIRE_PROFILE_COUNT] = {"mixed", "int", "float", "memory"};
    return names[profile];
}

static inline bool wire_score_is_valid(double score)
{
    return score >= WIRE_SCORE_MIN && score <= WIRE_SCORE_MAX;
}

// The share of a core that each of `tasks` gets on `cpus` CPUs beside `load` CPUs of foreign demand.
// Usable speed is a score times this.
static inline double wire_core_share(double cpus, double load, double tasks)
{
    double demand = load + (tasks < cpus ? tasks : cpus);
    return demand > cpus ? cpus / demand : 1;
}

#endif
