// SPDX-License-Identifier: GPL-2.0-or-later
// Chooses nodes for one job. It allocates nothing itself: it ranks the nodes, offers lists of them to an
// allocator, and judges what that makes of each. Unknown figures are NAN.
#ifndef DWM_PLACE_PLACE_H
#define DWM_PLACE_PLACE_H

#include "place/request.h"
#include "wire/placement.h"

enum {
    PLACE_CLASSES = 32
};

typedef struct {
    const char *name;
    uint64_t tier;  // the admin's order, by power state and Weight=; lower comes first
    uint32_t index; // rises from node to node, by one between neighbours
    float speed, load;
    uint16_t load_cpus; // how many CPUs the load is spread over
    uint16_t busy_cpus; // held by other jobs
    uint16_t room_cpus; // how many the job could get now, or 0; a hint, which the allocator may contradict
    uint16_t job_cpus;  // how many the job is likely to take
    bool offered;       // the allocator may use the node; the others are here to be explained
    bool required;      // the job names it
    // Set by place_choose
    bool in_pool;  // it is ranked
    bool listed;   // it is part of the current trial
    bool chosen;   // the allocator took it in the last trial
    uint8_t class; // nodes of near-equal usable speed share one; 0 is the fastest
    uint32_t rank; // by tier and then policy; lower comes first
    float usable;
} place_node_t;

typedef struct {
    place_request_t request;
    uint32_t nodes; // as many as the job would like
    uint32_t cpus;
    bool contiguous, spread;
    bool plans_ahead; // a later start is an answer too, and nothing can be preempted
} place_job_t;

typedef enum {
    PLACE_FAILS,
    PLACE_STARTS,    // now, on idle CPUs
    PLACE_OTHERWISE, // later, by preempting, or on CPUs that it shares
} place_verdict_t;

typedef enum {
    PLACE_TRY_STOCK,  // as the allocator would by itself
    PLACE_TRY_RANKED, // by rank, for any start
    PLACE_TRY_NOW,    // by rank, and only for a start now that preempts nothing
} place_trial_t;

// Allocates from the listed nodes, in place of any earlier trial, and sets `chosen` on every node.
typedef place_verdict_t place_try_f(void *context, place_trial_t trial);

typedef enum {
    PLACE_STEERED,
    PLACE_NO_DATA,   // no node has reported
    PLACE_ALL_ALIKE, // the nodes with room differ in nothing that DWM may rank by
    PLACE_NO_BETTER, // no better nodes would do as well
} place_outcome_t;

typedef struct {
    place_job_t job;
    place_node_t *nodes;
    size_t count;
    double reference; // the score that is 100%
    place_try_f *try;
    void *context;
    // Set by place_choose
    place_outcome_t outcome;
    float neutral_speed; // what a node of unknown speed counts as
    uint32_t last_rank;
} place_t;

// Runs trials until one is the answer, which is always the last one run. If the stock allocator would start
// the job, so does the answer.
void place_choose(place_t *place);

// Says why the `chosen` nodes were, and the others not. Without `name_others` it names only the chosen.
void place_explain(const place_t *place, bool name_others, wire_placement_t *placement);

#endif
