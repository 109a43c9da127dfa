// SPDX-License-Identifier: GPL-2.0-or-later
// Chooses nodes for one job. It allocates nothing itself: it ranks the nodes, offers lists of them to an
// allocator, and judges what that makes of each. Unknown figures are NAN.
#ifndef DWM_PLACE_PLACE_H
#define DWM_PLACE_PLACE_H

#include "net/net.h"
#include "place/demand.h"
#include "place/request.h"
#include "wire/placement.h"

enum {
    PLACE_CLASSES = 32
};

// Why a node is not offered.
typedef enum __attribute__((packed)) {
    PLACE_UNSUITED,
    PLACE_BARRED, // it is in another of the job's partitions, or lacks a feature
    PLACE_COMPLETING,
    PLACE_EXCLUDED,
    PLACE_OUT_OF_SERVICE,
} place_absence_t;

// When a node that has no benchmark should get its first.
typedef enum __attribute__((packed)) {
    PLACE_NOT_DUE,
    PLACE_DUE_SOON,
    PLACE_DUE_ONCE_IDLE,
} place_due_t;

typedef struct {
    const char *name;
    uint64_t tier;  // the admin's order, by power state, Weight= and LLN; lower comes first
    uint32_t index; // rises from node to node, by one between neighbours
    float speed, load;
    float benchmark;        // the last known speed, however old
    place_resources_t size; // all that it has for jobs
    uint32_t busy_memory_mib;
    uint16_t busy_gpus;
    uint16_t leaf, pod; // its leaf switch and the switch above that, numbered from 0
    uint16_t load_cpus; // how many CPUs the load is spread over
    uint16_t busy_cpus; // held by other jobs
    uint16_t room_cpus; // how many the job could get now, or 0; a hint, which the allocator may contradict
    uint16_t most_cpus; // the same if the node were empty
    uint16_t job_cpus;  // how many the job is likely to take
    bool offered;       // the allocator may use the node; the others are here to be explained
    place_absence_t absence;
    place_due_t due;
    wire_owner_t owner;
    bool is_measured; // its speed is not one that the site has stated
    bool required;    // the job names it
    bool reserved;    // it is in the job's flexible reservation
    bool asleep;      // the job would wake it
    bool unheard;     // its load will soon be known, so it cannot yet be said to meet a floor
    // Set by place_choose
    bool too_slow;   // it is under the job's floor
    bool in_pool;    // it is ranked
    bool in_scope;   // it is also on the switches that the job is to keep to
    bool listed;     // it is part of the current trial
    bool was_listed; // in the choice by speed alone
    bool in_stock;   // the stock call took it
    bool in_plan;    // it is part of the runner-up
    bool chosen;     // the allocator took it in the last trial
    bool is_spared;  // larger jobs are likely to miss the room that the job would take
    uint8_t class;   // nodes of near-equal usable speed share one; 0 is the fastest
    uint32_t rank;   // by tier and then policy; lower comes first
    float usable;
} place_node_t;

typedef struct {
    place_request_t request;
    place_shape_t shape;
    uint32_t nodes; // as many as the job would like
    uint32_t min_nodes;
    uint32_t cpus;
    uint32_t max_nodes; // or 0
    // Whether the job may have so many nodes, if it gives a list of sizes; else NULL.
    bool (*allows)(const void *sizes, uint32_t nodes);
    const void *sizes;
    double floor;         // the least usable speed, as a share of the reference; 0 for none
    double runtime_floor; // the part of that which --dwm-runtime sets
    uint32_t max_leaves;  // it waits for so few leaf switches; or 0
    bool contiguous, spread;
    bool has_flags;      // the request is the user's, and not the site's default
    bool is_fixed;       // more nodes would bring it no more tasks or GRES
    bool has_total_gres; // it asks for so many in all, on any number of nodes
    bool is_flexible;    // it may leave its reservation
    bool one_node;       // it can have no more than one
    bool plans_ahead;    // a later start is an answer too, and nothing can be preempted
    bool yields;         // other nodes than the stock allocator's might be needed by the rest of its job
    bool is_outnumbered; // its job's components need more fast nodes than there are
} place_job_t;

typedef enum {
    PLACE_FAILS,
    PLACE_STARTS,    // now, on idle CPUs
    PLACE_OTHERWISE, // later, by preempting, on CPUs that it shares, or not as it asked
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
    PLACE_NO_DATA,       // no node has reported
    PLACE_ALL_ALIKE,     // the nodes with room differ in nothing that DWM may rank by
    PLACE_NO_BETTER,     // no better nodes would do as well
    PLACE_SHAPE_UNKNOWN, // other nodes might be worse connected
    PLACE_YIELDED,       // other nodes might be needed by the rest of the job
} place_outcome_t;

typedef enum {
    PLACE_GPUS_IGNORED,
    PLACE_GPUS_COUNT,    // each node's figures are those of the slowest GPU that the job would get there
    PLACE_GPUS_UNKNOWN,  // they would count, but none has a score
    PLACE_GPUS_UNWANTED, // they would count, but the job asks for none
} place_gpus_t;

// A node or a switch, and its links to the switch above.
typedef struct {
    uint32_t parent; // an earlier switch. Switch 0 is above all, but joins only the nodes that hang from it.
    uint32_t width;
    net_link_t link;
} place_uplink_t;

typedef struct {
    place_uplink_t *switches, *nodes; // the nodes by their `index`
    uint32_t switch_count;
    bool is_assumed; // the site has stated no link's speed
} place_network_t;

// In units of the job's time on reference nodes that share a switch.
typedef struct {
    double compute, communicate;
    uint32_t nodes; // 0 if there is no forecast
} place_forecast_t;

typedef struct {
    place_job_t job;
    place_gpus_t gpus;
    place_node_t *nodes;
    size_t count;
    uint32_t left_out;              // how many nodes are not offered, and too many to describe
    double reference;               // the score that is 100%
    bool reference_may_rise;        // it is the best benchmark so far, and not one that the site has stated
    uint16_t leaves, pods;          // how many switches of each kind there are; 0 for a flat network
    bool tiers_follow_load;         // the admin wants the least loaded nodes taken first
    bool shape_unknown;             // the allocator follows a topology that is not described here
    const place_network_t *network; // only for a job with --dwm-comm; may be NULL
    const place_demand_t *demand;   // of the jobs that share these nodes, for "balanced"; may be NULL
    place_try_f *try;
    void *context;
    int64_t starts_at; // by the last trial, if that was a plan
    // Set by place_choose
    uint32_t size;       // if not 0, a trial takes no more nodes than this
    uint32_t most_nodes; // the same, but it takes no more than it needs
    uint32_t could_have; // how many nodes the job could have had, if it takes fewer; else 0
    place_outcome_t outcome;
    float neutral_speed;   // what a node of unknown speed counts as
    bool awaits_reference; // no node meets the floor until more have been measured
    uint32_t last_rank;
    bool weighs_network;
    place_forecast_t forecast, runner_up;
} place_t;

// Runs trials until one is the answer, which is always the last one run. If the stock allocator would start
// the job on nodes that meet its floor, so does the answer, in no later tier, waking no more nodes, leaving
// no more of its reservation unused, and, unless the network is weighed, on no more switches. It has as many
// nodes too, unless the user's flags make fewer of a range the faster choice.
void place_choose(place_t *place);

// After that: whether the agents' next reports could lift a node with room above the floor.
bool place_waits_on_reports(const place_t *place);

typedef enum {
    PLACE_WITHIN_REACH, // also if there is no floor, or the job would not fit without it
    PLACE_UNMEASURED,   // it depends on nodes that have no benchmark
    PLACE_OUT_OF_REACH,
} place_outlook_t;

// After that too: whether the job's floor could be met if the nodes had neither jobs nor load.
place_outlook_t place_outlook(const place_t *place);

// Lists the offered nodes that might ever meet the floor: it ignores load, and trusts a node never measured.
void place_list_possible(place_t *place);
// Counts the nodes, offered or not, that might ever meet another floor.
size_t place_count_possible(const place_t *place, double floor);

// Judges the nodes as place_choose does, but runs no trial and chooses none.
void place_appraise(place_t *place);

// Says why the `chosen` nodes were, and the others not. Without `name_others` it names only the chosen.
void place_explain(const place_t *place, bool name_others, wire_placement_t *placement);
// After place_appraise: says how the floor keeps the job waiting. Returns false, and writes nothing, if it
// does not.
bool place_explain_wait(const place_t *place, char *text, size_t size);

#endif
