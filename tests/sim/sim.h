// SPDX-License-Identifier: GPL-2.0-or-later
// A discrete-event simulator of loops. It runs src/sched, the deques and the loop service as they are, and
// models the tasks, the network and the time. One run at a time.
#ifndef DWM_SIM_H
#define DWM_SIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SIM_MAX_TASKS = 8
};

// Times count from the start of the first loop, and INFINITY is never.
typedef struct {
    uint32_t tasks;
    double speed, stated; // of each task: the truth, and what the benchmark says
    double change_s, later_speed;
    double silent_s, back_s; // in between, nothing on the node runs
    double lost_s;           // when the root gives it up, if it is silent for good
    double kill_s[SIM_MAX_TASKS];
} sim_node_t;

typedef enum {
    SIM_EQUAL,
    SIM_UNIFORM,   // a half to one and a half times the mean
    SIM_LOGNORMAL, // with a sigma of 1.5
    SIM_RAMP,      // from nothing to twice the mean
    SIM_WAVES,     // 50 rises and falls between a twentieth and twice the mean
    SIM_SHAPES,
} sim_shape_t;

typedef struct {
    uint64_t seed;
    sim_node_t *nodes;
    size_t count;
    double latency_s;         // one way, on average; each message takes a half to one and a half times that
    double receive_s, send_s; // the root's time for a message

    int64_t first, items;
    double item_s; // the mean, at speed 1
    sim_shape_t shape;
    bool single, repeatable;
    bool polls;        // tasks drop their packet when the loop is over
    int earlier_loops; // like this one. Whatever befalls the nodes does so in the first

    double *sums; // sim_prepare's
} sim_world_t;

// Of the last loop.
typedef struct {
    const char *error; // NULL if each loop ended and counted every item once
    double counted_s;  // when the root had counted all
    double ended_s; // when dwm_loop_end could return: each task has left its packet, or is known to be lost
    double started_work_s; // of all packets, at speed 1
    uint64_t messages;     // to and from the root
    uint64_t refused;      // commits
    double root_busy_s;    // simulated
    double root_cpu_s;     // real, in src/sched and the service's root.c
} sim_result_t;

// world.c

// A node that nothing befalls.
sim_node_t sim_node(uint32_t tasks, double speed);
// Uniform in [0, 1).
double sim_random(uint64_t *state);
uint64_t sim_hash(uint64_t value);
// Ends the program if `memory` is NULL.
void *sim_need(void *memory);

// Draws the items' costs, which the functions below need.
void sim_prepare(sim_world_t *world);
// Frees those, and the nodes.
void sim_free(sim_world_t *world);
// The time of these items at speed 1.
double sim_work_s(const sim_world_t *world, int64_t lo, int64_t hi);
// When a task that starts on this much work has done it, unless it is killed.
double sim_finish_s(const sim_node_t *node, double start_s, double work_s);
// When the first loop would end if every task worked on it for as long as it could, and nothing was lost.
double sim_ideal_s(const sim_world_t *world);

// run.c
sim_result_t sim_run(const sim_world_t *world);

// peers.c: other ways to share one loop, on nodes that do not fail.
typedef enum {
    SIM_SPLIT,   // an equal share for each task, with no message
    SIM_GUIDED,  // guided self-scheduling: each task asks the root, and gets what is left over the tasks
    SIM_COUNTER, // each task takes the next item, at no cost
} sim_peer_t;

double sim_peer_s(const sim_world_t *world, sim_peer_t peer);

#endif
