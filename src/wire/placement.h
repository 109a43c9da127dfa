// SPDX-License-Identifier: MIT
// Why a job got its nodes. slurmctld passes this to the job as text in its environment.
#ifndef DWM_WIRE_PLACEMENT_H
#define DWM_WIRE_PLACEMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WIRE_PLACEMENT_ENV "SLURM_DWM_PLACEMENT"

enum {
    WIRE_PLACEMENT_MAX_GROUPS = 22,
    WIRE_PLACEMENT_MAX_TEXT = 7168, // the longest encoded record, with its terminator
};

// Like nodes that the job got, or that it did not get for one reason.
typedef struct {
    bool chosen;
    uint32_t count;
    char nodes[128];  // a hostlist; a longer one ends in "..."
    char reason[128]; // such as "speed 25%" or "3.0 CPUs of local load leave 25%"
} wire_placement_group_t;

// The time predicted on some nodes, in thousandths of that on reference nodes that share a switch.
typedef struct {
    uint32_t compute, communicate;
    uint32_t count; // 0 if there is no prediction
    char nodes[128];
} wire_forecast_t;

typedef struct {
    uint32_t job; // an environment can be inherited from another job, so check this
    char policy[16], profile[16];
    double reference; // the score that is 100%; NAN if unknown
    uint32_t chosen_count, candidate_count;
    bool is_fragile; // it lacks --no-kill, which a job cannot find out for itself
    char note[256];  // what else the user should know, such as why DWM did not steer; often ""
    uint32_t comm_permille, message_bytes; // --dwm-comm, if there is a forecast
    wire_forecast_t forecast, runner_up;
    uint32_t group_count;
    wire_placement_group_t groups[WIRE_PLACEMENT_MAX_GROUPS];
} wire_placement_t;

// Writes one printable line.
void wire_placement_encode(const wire_placement_t *placement, char text[WIRE_PLACEMENT_MAX_TEXT]);

// Returns false for NULL, malformed text or another version.
bool wire_placement_decode(const char *text, wire_placement_t *placement);

#endif
