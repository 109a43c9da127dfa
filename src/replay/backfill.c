// SPDX-License-Identifier: GPL-2.0-or-later
#include "replay/backfill.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "replay/calendar.h"
#include "replay/forecast.h"

static const replay_backfill_t SLURMS_DEFAULTS = {
    .interval_s = 30, .max_jobs = 500, .window_s = 24 * 3600, .resolution_s = 60};

// Slurm plans the whole queue afresh in each pass, which for months of a long queue would take hours. So a
// replay may spend so much on plans, counted in looks at a node. It earns that as jobs end.
static const double EFFORT = 3e8;
static const double EFFORT_IN_ADVANCE = 0.1;

enum {
    PLAN_OVERHEAD = 100, // in looks at a node
    LEAST_PLANS = 4,     // in a pass that is cut short
    MAX_REFUSALS = 32,
};

typedef struct {
    uint32_t job;
    unsigned partition;
} entry_t;

// A pass only ever takes nodes away, so what it has refused once it will refuse again, and anything harder.
typedef struct {
    struct {
        replay_need_t need;
        unsigned partition;
    } list[MAX_REFUSALS];
    size_t count;
} refusals_t;

struct replay_backfiller {
    replay_state_t *state;
    replay_steer_t *steer;
    replay_backfill_t settings;
    double last_pass_s;
    bool has_news;
    double effort_left, effort_per_job;
    entry_t *queue;
    replay_calendar_t *calendar;
    refusals_t not_now, not_in_window;
    replay_forecast_t forecast;
    entry_t forecast_for; // its job is REPLAY_NO_JOB once the nodes have changed
    uint64_t *offered;
    replay_offer_t *offers;
};

replay_backfiller_t *replay_backfill_create(replay_state_t *state, replay_steer_t *steer, size_t job_count)
{
    replay_backfiller_t *backfill = malloc(sizeof *backfill);
    if (!backfill)
        return NULL;
    const replay_backfill_t *given = &state->cluster->backfill;
    replay_backfill_t settings = {
        .interval_s = given->interval_s ?: SLURMS_DEFAULTS.interval_s,
        .max_jobs = MIN(given->max_jobs ?: SLURMS_DEFAULTS.max_jobs, (job_count + 1) * REPLAY_MAX_PARTITIONS),
        .window_s = given->window_s ?: SLURMS_DEFAULTS.window_s,
        .resolution_s = given->resolution_s ?: SLURMS_DEFAULTS.resolution_s};
    *backfill = (replay_backfiller_t){.state = state,
                                      .steer = steer,
                                      .settings = settings,
                                      .last_pass_s = -INFINITY,
                                      .effort_left = EFFORT * EFFORT_IN_ADVANCE,
                                      .effort_per_job = EFFORT / MAX(job_count, 1),
                                      .queue = calloc(settings.max_jobs, sizeof(entry_t)),
                                      .calendar = replay_calendar_create(state->words, settings.max_jobs),
                                      .offered = calloc(state->words, sizeof(uint64_t)),
                                      .offers = calloc(state->cluster->node_count, sizeof(replay_offer_t))};
    if (replay_forecast_init(&backfill->forecast, state) && backfill->queue && backfill->calendar &&
        backfill->offered && backfill->offers)
        return backfill;
    replay_backfill_destroy(backfill);
    return NULL;
}

void replay_backfill_destroy(replay_backfiller_t *backfill)
{
    if (!backfill)
        return;
    replay_forecast_free(&backfill->forecast);
    replay_calendar_destroy(backfill->calendar);
    free(backfill->queue);
    free(backfill->offered);
    free(backfill->offers);
    free(backfill);
}

double replay_backfill_due_s(const replay_backfiller_t *backfill)
{
    if (!backfill->has_news || !backfill->state->waiting)
        return INFINITY;
    return MAX(backfill->state->now_s, backfill->last_pass_s + backfill->settings.interval_s);
}

void replay_backfill_notify(replay_backfiller_t *backfill, size_t ended)
{
    backfill->has_news = true;
    backfill->effort_left += ended * backfill->effort_per_job;
}

static const replay_need_t *need_of(const replay_backfiller_t *backfill, entry_t entry)
{
    return &backfill->state->records[entry.job].need;
}

static void spend_effort(replay_backfiller_t *backfill)
{
    backfill->effort_left -= (double)backfill->state->cluster->node_count + PLAN_OVERHEAD;
}

static bool is_refused(const refusals_t *refusals, const replay_need_t *need, unsigned partition)
{
    for (size_t i = 0; i < refusals->count; i++)
        if (refusals->list[i].partition == partition && replay_need_is_within(&refusals->list[i].need, need))
            return true;
    return false;
}

static void refuse(refusals_t *refusals, const replay_need_t *need, unsigned partition)
{
    size_t kept = 0;
    for (size_t i = 0; i < refusals->count; i++)
        if (refusals->list[i].partition != partition || !replay_need_is_within(need, &refusals->list[i].need))
            refusals->list[kept++] = refusals->list[i];
    kept = MIN(kept, MAX_REFUSALS - 1);
    refusals->list[kept].need = *need;
    refusals->list[kept].partition = partition;
    refusals->count = kept + 1;
}

// Offers the nodes that are not reserved while the job would run. Returns whether enough of them are `ready`.
static bool offer_unreserved(replay_backfiller_t *backfill, entry_t entry, double start_s,
                             const uint64_t *ready)
{
    const replay_need_t *need = need_of(backfill, entry);
    const replay_state_t *state = backfill->state;
    memcpy(backfill->offered, replay_members(state, entry.partition), state->words * sizeof(uint64_t));
    return replay_calendar_filter(backfill->calendar, start_s, start_s + need->limit_s, backfill->offered,
                                  ready, need->nodes);
}

// If so, `offered` has the nodes that it may use.
static bool may_start_now(replay_backfiller_t *backfill, entry_t entry)
{
    const replay_state_t *state = backfill->state;
    const replay_need_t *need = need_of(backfill, entry);
    if (!state->records[entry.job].waits || is_refused(&backfill->not_now, need, entry.partition))
        return false;
    if (offer_unreserved(backfill, entry, state->now_s, state->open) &&
        replay_list_offers(state, need, backfill->offered, -INFINITY, need->nodes, backfill->offers) ==
            need->nodes)
        return true;
    refuse(&backfill->not_now, need, entry.partition);
    return false;
}

static bool start_now(replay_backfiller_t *backfill, entry_t entry)
{
    if (!may_start_now(backfill, entry))
        return false;
    replay_call_t call = {entry.job, entry.partition, backfill->offered, .at_s = -INFINITY};
    const replay_offer_t *taken = replay_steer(backfill->steer, &call);
    if (!taken)
        return false;
    replay_start(backfill->state, entry.job, taken);
    backfill->forecast_for.job = REPLAY_NO_JOB;
    backfill->has_news = true;
    return true;
}

static void update_forecast(replay_backfiller_t *backfill, entry_t entry, double until_s)
{
    const replay_need_t *need = need_of(backfill, entry);
    if (backfill->forecast_for.job != REPLAY_NO_JOB && backfill->forecast_for.partition == entry.partition) {
        const replay_need_t *last = need_of(backfill, backfill->forecast_for);
        if (last->least_cpus == need->least_cpus && last->memory_mb == need->memory_mb &&
            last->gpus == need->gpus && last->is_whole == need->is_whole &&
            last->is_uneven == need->is_uneven)
            return;
    }
    replay_forecast(&backfill->forecast, backfill->state, need, entry.partition, until_s);
    backfill->forecast_for = entry;
}

// cons_tres chooses among the first of the offered nodes to have room, however much later the job starts.
static bool reserve_at(replay_backfiller_t *backfill, entry_t entry, double start_s,
                       const replay_stage_t *last)
{
    const replay_need_t *need = need_of(backfill, entry);
    if (!offer_unreserved(backfill, entry, start_s, last->ready))
        return false;
    const replay_stage_t *stage = need->is_uneven ? last : backfill->forecast.stages;
    while (!bits_share(backfill->offered, stage->ready, backfill->state->words, need->nodes))
        stage++;
    for (size_t w = 0; w < backfill->state->words; w++)
        backfill->offered[w] &= stage->ready[w];
    replay_call_t call = {entry.job, entry.partition, backfill->offered, .is_plan = true,
                          .at_s = stage->at_s};
    const replay_offer_t *taken = replay_steer(backfill->steer, &call);
    if (!taken) { // an uneven job has its count of nodes, but not its CPUs
        spend_effort(backfill);
        return false;
    }
    double step_s = backfill->settings.resolution_s;
    double from_s = floor(start_s / step_s) * step_s,
           to_s = floor((start_s + need->limit_s) / step_s) * step_s;
    replay_calendar_reserve(backfill->calendar, from_s, MAX(to_s, from_s + step_s), taken, need->nodes);
    return true;
}

// Tries each time at which more nodes have room or a reservation ends. Returns false if it spent no effort.
static bool plan(replay_backfiller_t *backfill, entry_t entry)
{
    const replay_need_t *need = need_of(backfill, entry);
    if (is_refused(&backfill->not_in_window, need, entry.partition))
        return false;
    spend_effort(backfill);
    double start_s = backfill->state->now_s, until_s = start_s + backfill->settings.window_s;
    update_forecast(backfill, entry, until_s);
    const replay_stage_t *stage = backfill->forecast.stages, *last = stage + backfill->forecast.count - 1;
    for (;;) {
        double next_stage_s = stage < last ? stage[1].at_s : INFINITY;
        bool has_enough = bits_share(stage->ready, stage->ready, backfill->state->words, need->nodes);
        start_s = MIN(next_stage_s,
                      has_enough ? replay_calendar_next_end_s(backfill->calendar, start_s) : INFINITY);
        if (start_s > until_s)
            break;
        stage += start_s == next_stage_s;
        if (reserve_at(backfill, entry, start_s, stage))
            return true;
    }
    refuse(&backfill->not_in_window, need, entry.partition);
    return true;
}

// A job has an entry for each of its partitions.
static size_t list_queue(replay_backfiller_t *backfill)
{
    const replay_state_t *state = backfill->state;
    size_t count = 0;
    for (uint32_t job = state->first_waiting; job != REPLAY_NO_JOB; job = state->records[job].next) {
        EACH_BIT (partition, w, 1, state->records[job].need.partitions) {
            if (count == backfill->settings.max_jobs)
                return count;
            backfill->queue[count++] = (entry_t){job, partition};
        }
    }
    return count;
}

bool replay_backfill_pass(replay_backfiller_t *backfill)
{
    backfill->last_pass_s = backfill->state->now_s;
    backfill->has_news = false;
    if (backfill->effort_left < 0)
        return false;
    replay_calendar_clear(backfill->calendar);
    backfill->not_now.count = backfill->not_in_window.count = 0;
    backfill->forecast_for.job = REPLAY_NO_JOB;
    bool is_complete = true;
    for (size_t i = 0, end = list_queue(backfill), plans = 0;; i++) {
        // Reservations last only for this pass, so they matter only while a job behind them might start.
        while (end > i && !may_start_now(backfill, backfill->queue[end - 1]))
            end--;
        if (i >= end)
            return is_complete;
        entry_t entry = backfill->queue[i];
        if (!backfill->state->records[entry.job].waits || start_now(backfill, entry))
            continue;
        if (backfill->effort_left > 0 || plans < LEAST_PLANS)
            plans += plan(backfill, entry);
        else
            is_complete = false;
    }
}
