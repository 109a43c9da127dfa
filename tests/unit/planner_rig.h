// SPDX-License-Identifier: GPL-2.0-or-later
// Simulated nodes under the queue's planner. Commands that compute share the CPUs that a node's quota pays
// for.
#ifndef DWM_TESTS_PLANNER_RIG_H
#define DWM_TESTS_PLANNER_RIG_H

#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "sched/planner.h"
#include "sched/room.h"

enum {
    MOST_NODES = 16,
    MOST_RUNNING = 256,
};

// Between a command's booking and its start.
static const double LATENCY_S = 0.002;

typedef struct {
    needs_t needs;
    double work_s, sleep_s; // the first, for one CPU of speed 1
    bool fails;
    // What became of it.
    uint32_t node, starts, cause;
    double began_s, ended_s;
    bool has_ended;
} job_t;

typedef struct {
    planner_node_t facts;
    uint32_t booked;
} host_t;

typedef struct rig {
    planner_t *planner;
    host_t hosts[MOST_NODES];
    uint32_t host_count;
    job_t *jobs; // by id
    size_t room;
    uint32_t count, ended;
    uint32_t running[MOST_RUNNING], running_count;
    uint32_t looks[MOST_RUNNING], look_count;
    double now_s, wake_s;
    void (*on_end)(struct rig *rig, uint32_t id);
    void *owner;
} rig_t;

// The hosts are in order of speed.
static void visit_room(void *owner, needs_t needs, planner_visit_f *visit, const void *visitor)
{
    const rig_t *rig = owner;
    for (int is_needed = 0; is_needed < 2; is_needed++)
        for (uint32_t id = 0; id < rig->host_count; id++)
            if (rig->hosts[id].facts.is_needed == is_needed &&
                rig->hosts[id].booked + needs.cpus <= rig->hosts[id].facts.cpus && !visit(visitor, id))
                return;
}

static bool suits(void *owner, uint32_t id, uint32_t node)
{
    const rig_t *rig = owner;
    return rig->jobs[id].needs.cpus <= rig->hosts[node].facts.cpus;
}

static bool start(void *owner, uint32_t id, uint32_t node)
{
    rig_t *rig = owner;
    job_t *job = &rig->jobs[id];
    assert_false(job->has_ended);
    assert_true((rig->hosts[node].booked += job->needs.cpus) <= rig->hosts[node].facts.cpus);
    job->node = node;
    job->starts++;
    job->began_s = rig->now_s;
    job->sleep_s += LATENCY_S;
    rig->running[rig->running_count++] = id;
    return true;
}

static bool give_up(void *owner, uint32_t id)
{
    return false;
}

static void on_skip(void *owner, uint32_t id, uint32_t cause)
{
    rig_t *rig = owner;
    assert_false(rig->jobs[id].has_ended);
    rig->jobs[id].has_ended = true;
    rig->jobs[id].cause = cause;
    rig->ended++;
}

static void look(void *owner, uint32_t id)
{
    rig_t *rig = owner;
    rig->looks[rig->look_count++] = id;
}

static inline void rig_open(rig_t *rig, const planner_node_t *nodes, uint32_t count)
{
    static const planner_user_t user = {visit_room, suits, start, give_up, on_skip, look};
    *rig = (rig_t){.planner = planner_create(&user, rig), .host_count = count, .now_s = 100};
    for (uint32_t id = 0; id < count; id++)
        planner_set_node(rig->planner, id, rig->hosts[id].facts = nodes[id]);
}

static inline void rig_close(rig_t *rig)
{
    assert_false(planner_has_failed(rig->planner));
    planner_destroy(rig->planner);
    free(rig->jobs);
}

static inline uint32_t rig_add(rig_t *rig, job_t job, planner_command_t command)
{
    if (!ROOM_ENSURE(rig->jobs, rig->room, (size_t)rig->count + 2))
        abort();
    job.needs.cpus += !job.needs.cpus;
    rig->jobs[++rig->count] = job;
    command.needs = job.needs;
    command.text = command.text ? command.text : "work";
    command.text_size = strlen(command.text);
    planner_add(rig->planner, &command, rig->now_s);
    return rig->count;
}

static inline double rig_paid_cpus(const planner_node_t *node)
{
    return node->quota_cpus ? node->quota_cpus : node->cpus;
}

static inline void rig_deal(rig_t *rig)
{
    rig->wake_s = planner_deal(rig->planner, rig->now_s).wake_s;
    while (rig->look_count > 0) {
        uint32_t id = rig->looks[--rig->look_count];
        planner_note_seen(rig->planner, id, rig->jobs[id].sleep_s <= 0, rig->now_s);
    }
}

static inline void rig_end(rig_t *rig, uint32_t place)
{
    uint32_t id = rig->running[place];
    job_t *job = &rig->jobs[id];
    rig->running[place] = rig->running[--rig->running_count];
    rig->hosts[job->node].booked -= job->needs.cpus;
    job->has_ended = true;
    job->ended_s = rig->now_s;
    rig->ended++;
    planner_note_end(rig->planner, id, !job->fails, rig->now_s - job->began_s, rig->now_s);
    if (rig->on_end)
        rig->on_end(rig, id);
}

// Deals, and goes on to the next event. A job sleeps first, and then computes on all its CPUs.
static inline void rig_step(rig_t *rig)
{
    rig_deal(rig);
    double threads[MOST_NODES] = {0}, rates[MOST_RUNNING], step_s = rig->wake_s - rig->now_s;
    for (uint32_t i = 0; i < rig->running_count; i++) {
        const job_t *job = &rig->jobs[rig->running[i]];
        threads[job->node] += job->sleep_s > 0 ? 0 : job->needs.cpus;
    }
    for (uint32_t i = 0; i < rig->running_count; i++) {
        const job_t *job = &rig->jobs[rig->running[i]];
        const planner_node_t *node = &rig->hosts[job->node].facts;
        rates[i] = node->speed * job->needs.cpus * fmin(1, rig_paid_cpus(node) / fmax(1, threads[job->node]));
        step_s = fmin(step_s, job->sleep_s > 0 ? job->sleep_s : job->work_s / rates[i]);
    }
    if (!isfinite(step_s))
        fail_msg("%u commands are left, and nothing will happen", rig->count - rig->ended);
    rig->now_s += step_s;
    for (uint32_t i = rig->running_count; i-- > 0;) {
        job_t *job = &rig->jobs[rig->running[i]];
        if (job->sleep_s > 0)
            job->sleep_s -= step_s;
        else
            job->work_s -= step_s * rates[i];
        if (job->sleep_s <= 0 && job->work_s < 1e-9)
            rig_end(rig, i);
    }
}

// Returns how long it has taken.
static inline double rig_run(rig_t *rig)
{
    double began_s = rig->now_s;
    while (rig->ended < rig->count)
        rig_step(rig);
    return rig->now_s - began_s;
}

#endif
