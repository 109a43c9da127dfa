// SPDX-License-Identifier: GPL-2.0-or-later
// The replayed cluster at one moment: which jobs wait, what the running ones hold, and when they will end.
#ifndef DWM_REPLAY_STATE_H
#define DWM_REPLAY_STATE_H

#include "place/demand.h"
#include "replay/bits.h"
#include "replay/select.h"

#define REPLAY_NO_JOB UINT32_MAX

// What one job holds on one node.
typedef struct {
    double until_s; // by its limit
    replay_resources_t resources;
    uint32_t job;
} replay_hold_t;

typedef struct {
    replay_resources_t unused;
    replay_hold_t *holds; // the soonest `until_s` first
    uint16_t hold_count, cpus;
    float load; // the owner's, in CPUs
    size_t next_load;
} replay_host_t;

typedef struct {
    replay_need_t need;
    uint32_t previous, next; // in the queue
    bool waits;
    uint16_t *nodes; // while it runs
    double start_s, end_s;
    double speed; // at which it will end at `end_s`
} replay_record_t;

typedef struct {
    double at_s;
    uint32_t index;
    bool is_load; // a node's load changes; otherwise a job ends, unless its speed has changed since
} replay_event_t;

typedef struct {
    const replay_cluster_t *cluster;
    const replay_job_t *jobs;
    replay_record_t *records; // one for each job
    replay_host_t *hosts;     // one for each node
    double now_s;
    uint32_t first_waiting, last_waiting; // or REPLAY_NO_JOB
    size_t waiting, running;
    size_t words;                                  // in a set of nodes
    uint64_t *open;                                // the nodes that have an unused CPU
    uint64_t *members;                             // see replay_members
    place_demand_t demands[REPLAY_MAX_PARTITIONS]; // a job counts in the first that could hold it
    replay_outcome_t *outcomes;
    replay_event_t *events; // a heap
    size_t event_count, event_capacity;
    bool lacks_memory; // the replay cannot go on
} replay_state_t;

// `outcomes` may be NULL. Free the state even if this fails.
bool replay_state_init(replay_state_t *state, const replay_cluster_t *cluster, const replay_job_t *jobs,
                       size_t job_count, replay_outcome_t *outcomes);
void replay_state_free(replay_state_t *state);

static inline const uint64_t *replay_members(const replay_state_t *state, unsigned partition)
{
    return state->members + partition * state->words;
}

void replay_enqueue(replay_state_t *state, uint32_t job);
// Takes a job from the queue, and gives it what replay_select has returned.
void replay_start(replay_state_t *state, uint32_t job, const replay_offer_t *taken);

// When a job may next end or a load change; INFINITY if never.
double replay_next_event_s(const replay_state_t *state);
// Moves the clock no further than that. Returns how many jobs end.
size_t replay_advance(replay_state_t *state, double now_s);

// Lists the offered nodes that will have room for the job at `at_s` if jobs end at their limits, or now for
// -INFINITY. Stops at `most`, and returns how many it has listed.
size_t replay_list_offers(const replay_state_t *state, const replay_need_t *need, const uint64_t *offered,
                          double at_s, size_t most, replay_offer_t *offers);

// When a node will have room for the job if jobs end at their limits: -INFINITY if it has now, INFINITY if
// never. An uneven job may need all of it.
double replay_ready_s(const replay_state_t *state, const replay_need_t *need, size_t node);

#endif
