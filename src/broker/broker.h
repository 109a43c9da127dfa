// SPDX-License-Identifier: GPL-2.0-or-later
// What dwm-broker is told when it starts, and its two roles.
#ifndef DWM_BROKER_H
#define DWM_BROKER_H

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>

#include "wire/message.h"

typedef struct {
    uint32_t job, step;
    uint32_t nodes, ranks;
    uint32_t memory_mib, connections; // the site's caps on each broker; 0 for none
    const char *munge_socket;
    const uint8_t *secret; // stands in for munge, or NULL
} step_t;

typedef struct {
    step_t step;
    bool by_plugin; // or else by libdwm
    bool by_task;   // it was started by a rank, which may die before its program is over
    const char *policy, *report, *wireup; // the root's
    double runtime_s;                     // likewise: --dwm-runtime, or 0
    const char *command;                  // likewise: that of srun, or of the program that started it
    // Likewise: srun's --output and --error, or "" if they are not known; and its --label.
    const char *destinations[WIRE_STREAM_COUNT];
    bool has_labels;

    // A node's.
    const char *root, *name;
    const char *place; // its switches by Slurm's topology, or ""; the root's too, in a batch job
    uint32_t id, tasks, first_rank;
    uint32_t first_pid; // under the plugin, the process of the task that started the broker; else 0
    double speed, load, usable;
    bool is_shared;
    const char *streams[WIRE_STREAM_COUNT]; // as WIRE_STREAM_FORMAT names its first task's, or ""
} options_t;

// Each runs until its lifeline ends, and returns the exit status.
int root_run(struct event_base *base, const options_t *options);
int node_run(struct event_base *base, const options_t *options);

// Ends the broker if `memory` is NULL. Its links then close, which fails the step's program in the open.
void *broker_need(void *memory);

// Handles events for as long as the condition holds, and at most `limit_s` if that is not 0.
void broker_run_while(struct event_base *base, bool (*holds)(void *owner), void *owner, double limit_s);
// For a broker that a rank started: handles events until its lifeline has ended and the condition fails.
void broker_outlive_starter(struct event_base *base, bool (*holds)(void *owner), void *owner);

// Starts a timer, or moves it.
void broker_after(struct event *timer, double delay_s);
// Starts a timer unless it is running, or stops it.
void broker_keep_ticking(struct event *timer, double delay_s, bool ticking);

#endif
