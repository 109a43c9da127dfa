// SPDX-License-Identifier: MIT
// What an agent knows of its node. It goes to the controllers, and to a file for the steps on the node.
#ifndef DWM_WIRE_STATUS_H
#define DWM_WIRE_STATUS_H

#include "wire/gpus.h"

// Holds one file for each node name.
#define WIRE_STATUS_DIR "/run/slurm-dwm"

typedef enum {
    WIRE_SOURCE_PENDING, // no speed yet
    WIRE_SOURCE_FAILED,  // no speed: the benchmark failed
    WIRE_SOURCE_BENCHMARK,
    WIRE_SOURCE_PROGRAM,
    WIRE_SOURCE_STATED,
    WIRE_SOURCE_SHORT, // the short benchmark, which can run beside jobs
    // Only a controller gives these.
    WIRE_SOURCE_SAVED, // the last score of a node that sleeps
    WIRE_SOURCE_KIND,  // the score of other nodes with the same hardware
    WIRE_SOURCE_COUNT,
} wire_source_t;

typedef struct {
    double speed[WIRE_PROFILE_COUNT]; // NAN if unknown
    double past_speed;                // the usual mixed score of this hardware; NAN if unknown
    double load;                      // CPUs of foreign demand; NAN if unknown
    uint32_t cpus;                    // how many the load is spread over
    uint16_t heartbeat_s;             // the next status comes within this time
    uint16_t slow_kernels;            // how many of the kernels score far below their own past
    uint32_t slurm_version;           // what the agent was built for, as SLURM_VERSION_NUMBER
    wire_source_t source;
    wire_owner_t owner;
    bool is_provisional; // later benchmarks have yet to confirm the speeds
    uint64_t hardware;   // a hash of the hardware's fingerprint; 0 if unknown
} wire_status_t;

// A status with every figure unknown.
wire_status_t wire_status_unknown(void);
// Replaces the speeds with one that dwm.conf states.
void wire_status_state_speed(wire_status_t *status, double speed);

// Whether the status still holds at this age: a few lost heartbeats are forgiven.
bool wire_status_is_fresh(const wire_status_t *status, double age_s);
// Whether the node has become clearly slower than it was.
bool wire_status_is_degraded(const wire_status_t *status);
// The speed that each of `tasks` would get; unknown load counts as none.
double wire_status_usable(const wire_status_t *status, wire_profile_t profile, double tasks);
const char *wire_source_name(wire_source_t source);

void wire_put_status(wire_writer_t *writer, const wire_status_t *status);
// Absurd figures, and scores on another scale, read as unknown.
wire_status_t wire_get_status(wire_reader_t *reader);
// The first fields alone, which are all that the node's file and version 1 of the heartbeat have.
void wire_put_status_1(wire_writer_t *writer, const wire_status_t *status);
wire_status_t wire_get_status_1(wire_reader_t *reader);

// Replaces the node's file in one move. Returns false, with errno, on failure.
bool wire_status_publish(const char *node, const wire_status_t *status, const wire_gpus_t *gpus);
// Reads the node's file. Everything is unknown, and the result false, if that is missing or stale.
bool wire_status_read(const char *node, wire_status_t *status);
bool wire_status_read_with_gpus(const char *node, wire_status_t *status, wire_gpus_t *gpus);

#endif
