// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/planner.h"

#include <math.h>

#include "sched/choice.h"
#include "sched/graph.h"
#include "sched/lanes.h"
#include "sched/room.h"
#include "sched/stint.h"

enum {
    // A round ends once so many commands have preferred to wait.
    MOST_PASSED = 32,
};

// Chains are measured anew once these have paid for it, in steps of some tens of nanoseconds. So a small
// graph is always up to date, and a large one costs the same for each command.
static const double CREDIT_AT_REST = 4096, CREDIT_A_CHANGE = 8, CREDIT_A_SECOND = 1e5;
// What a link in a chain costs besides its command, so that noise does not rank chains of trivial commands.
static const double LINK_S = 0.02;
// Puts awaited commands before all others.
static const double AWAITED_KEY = 1e9;
// An awaited command ranks as if it had come earlier by so many times its length.
static const double HEAD_START = 8;
// While a program refills the queue, it is taken to hold back this share of the work that it has so added.
static const double HIDDEN_SHARE = 0.25;
// Less than this is noise, however short the command.
static const double LEAST_OVERRUN_S = 2;

// A command that has not ended.
typedef struct {
    needs_t needs;
    likeness_t likeness;
    float behind_s;
    float computing_s, waiting_s; // its part in the planner's sums
    bool is_awaited, is_open_ended, is_ready, is_hastened;
    double added_s;
    stint_t *running;
} task_t;

struct planner {
    const planner_user_t *user;
    void *owner;
    bool has_failed, has_timed;
    graph_t *graph;
    estimates_t *estimates;
    lanes_t lanes; // with some that are no longer ready
    choice_t choice;
    task_t **tasks; // by id
    size_t task_room;
    uint64_t ready, steps;
    stints_t stints;

    // The lengths of the commands that have not started, times their CPUs.
    double computing_s, waiting_s;
    double longest_s; // of the chains, when they were measured
    double credit, credited_s;
    bool is_stale;

    // The awaited commands, since there were last none.
    struct {
        uint32_t count, peak;
        bool has_ended;
        double refilled_s; // the lengths of those that came after the first had ended
    } stream;
};

static double key_of(void *owner, uint32_t id)
{
    const planner_t *planner = owner;
    const task_t *task = planner->tasks[id];
    if (!task || !task->is_ready)
        return NAN;
    if (task->is_hastened)
        return INFINITY;
    estimate_t estimate = estimates_get(planner->estimates, &task->likeness);
    if (task->is_awaited)
        return AWAITED_KEY - task->added_s + HEAD_START * estimate.length_s;
    return estimate.length_s + task->behind_s;
}

static void on_ready(void *owner, uint32_t id)
{
    planner_t *planner = owner;
    planner->tasks[id]->is_ready = true;
    planner->ready++;
    planner->has_failed |=
        !lanes_put(&planner->lanes, planner->tasks[id]->needs, (lane_entry_t){key_of(planner, id), id});
}

// Replaces the task's part in the sums.
static void weigh(planner_t *planner, task_t *task, estimate_t estimate)
{
    planner->computing_s -= task->computing_s;
    planner->waiting_s -= task->waiting_s;
    task->computing_s = estimate.length_s * estimate.computing *
                        fmin(task->needs.cpus, fmax(1, planner->choice.most_paid_cpus));
    task->waiting_s = estimate.length_s * (1 - estimate.computing) * task->needs.cpus;
    planner->computing_s += task->computing_s;
    planner->waiting_s += task->waiting_s;
}

static void note_change(planner_t *planner, size_t changes)
{
    planner->is_stale = true;
    planner->credit += CREDIT_A_CHANGE * changes;
    planner->steps += changes;
}

static void stop(planner_t *planner, task_t *task, double run_s, double now_s)
{
    planner->has_timed |= stint_end(&planner->stints, task->running, run_s, now_s);
    free(task->running);
    task->running = NULL;
}

static void forget(planner_t *planner, uint32_t id)
{
    task_t *task = planner->tasks[id];
    weigh(planner, task, (estimate_t){0});
    planner->ready -= task->is_ready;
    if (task->is_awaited) {
        planner->stream.has_ended = true;
        if (--planner->stream.count == 0)
            memset(&planner->stream, 0, sizeof planner->stream);
    }
    free(task);
    planner->tasks[id] = NULL;
    note_change(planner, 1);
}

static void on_skip(void *owner, uint32_t id, uint32_t cause)
{
    planner_t *planner = owner;
    forget(planner, id);
    planner->user->on_skip(planner->owner, id, cause);
}

planner_t *planner_create(const planner_user_t *user, void *owner)
{
    static const graph_user_t graph_user = {on_ready, on_skip};
    planner_t *planner = malloc(sizeof *planner);
    if (!planner)
        return NULL;
    *planner = (planner_t){user, owner, .graph = graph_create(&graph_user, planner),
                           .estimates = estimates_create(), .choice = {user, owner}};
    planner->stints.estimates = planner->estimates;
    if (planner->graph && planner->estimates)
        return planner;
    planner_destroy(planner);
    return NULL;
}

void planner_destroy(planner_t *planner)
{
    if (!planner)
        return;
    for (uint32_t id = planner->tasks ? graph_count(planner->graph) : 0; id > 0; id--) {
        if (planner->tasks[id])
            free(planner->tasks[id]->running);
        free(planner->tasks[id]);
    }
    free(planner->tasks);
    graph_destroy(planner->graph);
    estimates_destroy(planner->estimates);
    lanes_free(&planner->lanes);
    choice_free(&planner->choice);
    free(planner);
}

bool planner_has_failed(const planner_t *planner)
{
    return planner->has_failed;
}

void planner_set_node(planner_t *planner, uint32_t node, planner_node_t facts)
{
    planner->has_failed |= !choice_set_node(&planner->choice, node, facts);
}

void planner_add(planner_t *planner, const planner_command_t *command, double now_s)
{
    uint32_t id = graph_count(planner->graph) + 1;
    task_t *task =
        ROOM_ENSURE(planner->tasks, planner->task_room, (size_t)id + 1) ? malloc(sizeof *task) : NULL;
    if (!task) {
        planner->has_failed = true;
        return;
    }
    *task = (task_t){command->needs,
                     estimates_liken(planner->estimates, command->text, command->text_size, command->needs),
                     .is_awaited = command->is_awaited, .is_open_ended = command->is_open_ended,
                     .added_s = now_s};
    planner->tasks[id] = task;
    weigh(planner, task, estimates_get(planner->estimates, &task->likeness));
    if (task->is_awaited) {
        planner->stream.peak = fmax(planner->stream.peak, ++planner->stream.count);
        if (planner->stream.has_ended)
            planner->stream.refilled_s += task->computing_s;
    }
    note_change(planner, 1 + command->after_count);
    if (!graph_add(planner->graph, command->after, command->after_count)) {
        free(task);
        planner->has_failed = true;
    }
}

void planner_note_end(planner_t *planner, uint32_t id, bool has_succeeded, double run_s, double now_s)
{
    task_t *task = planner->tasks[id];
    if (task->running)
        stop(planner, task, run_s, now_s);
    forget(planner, id);
    graph_end(planner->graph, id, has_succeeded);
}

void planner_note_returned(planner_t *planner, uint32_t id, double now_s)
{
    stop(planner, planner->tasks[id], NAN, now_s);
    on_ready(planner, id);
    note_change(planner, 1);
}

void planner_note_paused(planner_t *planner, uint32_t id, bool is_paused, double now_s)
{
    stint_set_paused(planner->tasks[id]->running, is_paused, now_s);
}

// Its old place in the lane stays, and counts for nothing once it has started.
bool planner_hasten(planner_t *planner, uint32_t id)
{
    task_t *task = planner->tasks[id];
    if (task->is_hastened)
        return false;
    task->is_hastened = true;
    planner->has_failed |= !lanes_put(&planner->lanes, task->needs, (lane_entry_t){INFINITY, id});
    return true;
}

void planner_note_seen(planner_t *planner, uint32_t id, bool computes, double now_s)
{
    stint_note_seen(&planner->stints, planner->tasks[id]->running, computes, now_s);
}

static double length_of(void *owner, uint32_t id, double behind_s)
{
    planner_t *planner = owner;
    task_t *task = planner->tasks[id];
    estimate_t estimate = estimates_get(planner->estimates, &task->likeness);
    task->behind_s = behind_s;
    weigh(planner, task, task->running ? (estimate_t){0} : estimate);
    if (!task->running)
        planner->longest_s = fmax(planner->longest_s, behind_s + estimate.length_s);
    return estimate.length_s + LINK_S;
}

static void measure_if_paid(planner_t *planner, double now_s)
{
    double cost = graph_measuring_cost(planner->graph);
    planner->credit = fmin(cost, planner->credit + CREDIT_A_SECOND * (now_s - planner->credited_s));
    planner->credited_s = now_s;
    if (!planner->is_stale || planner->credit + CREDIT_AT_REST < cost)
        return;
    planner->credit -= cost;
    planner->steps += cost;
    planner->is_stale = false;
    planner->longest_s = 0;
    graph_measure(planner->graph, length_of);
    lanes_rekey(&planner->lanes, key_of, planner);
}

static double work_left_s(const planner_t *planner, double more_s)
{
    const choice_t *choice = &planner->choice;
    if (choice->power == 0)
        return 0;
    return fmax(planner->longest_s / choice->fastest,
                (planner->computing_s + more_s) / choice->power + planner->waiting_s / choice->cpus);
}

// make -j8 shows only 8 commands of thousands. It is near its end once it no longer keeps so many queued.
static double hidden_s(const planner_t *planner)
{
    bool is_refilled = planner->stream.count + 1 + planner->stream.peak / 8 >= planner->stream.peak;
    return is_refilled ? HIDDEN_SHARE * planner->stream.refilled_s : 0;
}

static bool start(planner_t *planner, const choice_command_t *command, uint32_t node, double now_s)
{
    stint_t *running = malloc(sizeof *running);
    planner->has_failed |= !running;
    if (!running || !planner->user->start(planner->owner, command->id, node)) {
        free(running);
        return false;
    }
    task_t *task = planner->tasks[command->id];
    *running = (stint_t){{command->needs.cpus, .estimate = command->estimate},
                         command->id,
                         &planner->choice.nodes[node]->outlook,
                         .likeness = &task->likeness};
    stint_begin(&planner->stints, running, now_s);
    choice_note_start(&planner->choice, node);
    task->running = running;
    task->is_ready = false;
    planner->ready--;
    weigh(planner, task, (estimate_t){0});
    return true;
}

planner_outcome_t planner_deal(planner_t *planner, double now_s)
{
    choice_t *choice = &planner->choice;
    choice_begin_round(choice, now_s);
    measure_if_paid(planner, now_s);
    choice->horizon_s = work_left_s(planner, hidden_s(planner));
    lanes_begin(&planner->lanes);

    lane_entry_t passed[MOST_PASSED];
    size_t passed_count = 0;
    uint32_t roomless = 0;
    for (lane_t *lane; passed_count < MOST_PASSED && (lane = lanes_first(&planner->lanes));) {
        uint32_t id = lane->entries[0].id;
        const task_t *task = planner->tasks[id];
        planner->steps++;
        if (!task || !task->is_ready) {
            lane_pop(lane);
            continue;
        }
        choice_command_t command = {id, task->needs, estimates_get(planner->estimates, &task->likeness),
                                    task->behind_s / choice->fastest};
        command.estimate.is_known &= !task->is_open_ended;
        uint32_t node = choice_make(choice, &command);
        if (node == CHOICE_WAIT) {
            passed[passed_count++] = lane_pop(lane);
        } else if (node != CHOICE_NONE && start(planner, &command, node, now_s)) {
            lane_pop(lane);
        } else if (!planner->user->give_up(planner->owner, id)) {
            lane->is_passed = true;
            if (!roomless)
                choice_clear_for(choice, &command);
            if (!roomless || id < roomless)
                roomless = id;
        }
    }
    while (passed_count > 0) {
        lane_entry_t entry = passed[--passed_count];
        if (planner_is_ready(planner, entry.id))
            planner->has_failed |= !lanes_put(&planner->lanes, planner->tasks[entry.id]->needs, entry);
    }
    double look_s = choice->is_uneven
                        ? stints_look(&planner->stints, planner->user->look, planner->owner, now_s)
                        : INFINITY;
    return (planner_outcome_t){fmin(choice->wake_s, look_s), roomless};
}

bool planner_is_ready(const planner_t *planner, uint32_t id)
{
    return planner->tasks[id] && planner->tasks[id]->is_ready;
}

uint64_t planner_ready_count(const planner_t *planner)
{
    return planner->ready;
}

uint32_t planner_find_follower(const planner_t *planner, uint32_t id,
                               bool (*is_wanted)(const void *owner, uint32_t id), const void *owner)
{
    return graph_find_follower(planner->graph, id, is_wanted, owner);
}

// A command that has overrun may go on for as long again, which only a longer rest can hide.
double planner_left_s(const planner_t *planner, double now_s)
{
    double left_s = fmax(0, work_left_s(planner, 0)), overrun_s = 0;
    for (const stint_t *stint = LIST_FIRST(&planner->stints.all); stint; stint = LIST_NEXT(stint, entry)) {
        double expected_s =
            outlook_alone_s(stint->node, &stint->stay.estimate) * outlook_crowding(stint->node, 0);
        double late_s = now_s - stint->began_s - expected_s;
        left_s = fmax(left_s, -late_s);
        if (late_s > fmax(expected_s, LEAST_OVERRUN_S))
            overrun_s = fmax(overrun_s, late_s);
    }
    return planner->has_timed && overrun_s <= left_s ? left_s : NAN;
}

uint64_t planner_steps(const planner_t *planner)
{
    return planner->steps + planner->choice.steps;
}
