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

// Whose turn it is on a node that dwm.conf marks as shared.
typedef enum __attribute__((packed)) {
    WIRE_NO_OWNER, // it is not shared
    WIRE_OWNER_AWAY,
    WIRE_OWNER_BUSY,
    WIRE_OWNER_LACKS_MEMORY,
    WIRE_OWNER_COUNT,
} wire_owner_t;

// The share of a shared node that jobs keep whatever its owner does, so that they can start, answer and end.
#define WIRE_JOBS_FLOOR 0.025

static inline bool wire_owner_needs_node(wire_owner_t owner)
{
    return owner >= WIRE_OWNER_BUSY;
}

// The share of a core that each of `tasks` gets on `cpus` CPUs beside `load` CPUs of foreign demand.
// Usable speed is a score times this.
static inline double wire_core_share(wire_owner_t owner, double cpus, double load, double tasks)
{
    double running = tasks < cpus ? tasks : cpus;
    if (wire_owner_needs_node(owner))
        return WIRE_JOBS_FLOOR;
    if (load + running <= cpus)
        return 1;
    if (owner == WIRE_NO_OWNER)
        return cpus / (load + running);
    return cpus - load > WIRE_JOBS_FLOOR * running ? (cpus - load) / running : WIRE_JOBS_FLOOR;
}

#endif
