// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/suspects.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "sdwm/client/common.h"

// A node reaches each standing when a sound one would have had fewer such streaks than this by now.
static const double TRIAL_CHANCE = 0.2, BENCH_CHANCE = 0.02, ASIDE_CHANCE = 0.001;
// A trial that outlasts the streak's failures by this factor and this time is as good as a success.
static const double OUTLAST_FACTOR = 3, OUTLAST_S = 2;
// The others may be in long commands, and say nothing for hours. So a benched node gets another trial
// whenever its wait has grown by this share, and by this time.
static const double RETRIAL_SHARE = 0.5, RETRIAL_S = 2;
static const double REVIEW_S = 0.02, IDLE_REVIEW_S = 0.25;
// Its multiples spread evenly over the list.
static const double GOLDEN_SHARE = 0.6180339887;

enum {
    LEAST_STREAK = 3,
    LEAST_TRIALS = 3,
};

typedef enum {
    SOUND,
    ON_TRIAL, // it gets one command at a time
    BENCHED,  // it gets one now and then, until the others show whether the list is at fault
    ASIDE,    // for good
} standing_t;

typedef struct {
    uint64_t successes, failures;
} tally_t;

typedef struct {
    standing_t standing;
    tally_t tally;   // up to its last success
    uint64_t streak; // failures since then
    double longest_failure_s, benched_s, tried_s;
    uint32_t failed_trials;
    uint32_t trial;      // 1 + the slot where its trial runs, or 0
    uint32_t next_aside; // likewise for a node
} suspect_t;

struct suspects {
    crew_t *crew;
    backlog_t *backlog;
    asks_t *asks;
    bool may_act;
    tally_t tally;    // of all nodes
    uint32_t pending; // nodes
    uint32_t aside;   // the start of a list
    uint64_t trials;
    double proven_s; // when the latest command that has succeeded began
    double reviewed_s;
    char names_aside[400];
    suspect_t *each;
};

suspects_t *suspects_create(crew_t *crew, backlog_t *backlog, asks_t *asks, bool may_act)
{
    suspects_t *suspects = sdwm_need(malloc(sizeof *suspects));
    *suspects = (suspects_t){crew, backlog, asks, may_act,
                             .each = sdwm_need(calloc(crew->host_count, sizeof(suspect_t)))};
    return suspects;
}

void suspects_add_host(suspects_t *suspects)
{
    uint32_t count = suspects->crew->host_count;
    suspects->each = sdwm_need(reallocarray(suspects->each, count, sizeof *suspects->each));
    suspects->each[count - 1] = (suspect_t){0};
}

static host_t *host_of(const suspects_t *suspects, const suspect_t *node)
{
    return &suspects->crew->hosts[node - suspects->each];
}

bool suspects_is_clear(const suspects_t *suspects, const host_t *host)
{
    return suspects->each[host - suspects->crew->hosts].streak < LEAST_STREAK && host->alive > 0;
}

static bool any_is_clear(const suspects_t *suspects)
{
    for (uint32_t id = 0; id < suspects->crew->host_count; id++)
        if (suspects_is_clear(suspects, &suspects->crew->hosts[id]))
            return true;
    return false;
}

// At the other nodes' rate of failure, which is a half until they have results.
static double chance_of_streak(const suspects_t *suspects, const suspect_t *node)
{
    double failures = suspects->tally.failures - node->tally.failures;
    double successes = suspects->tally.successes - node->tally.successes;
    return (node->tally.successes + 1) * pow((failures + 0.5) / (failures + successes + 1), node->streak);
}

static standing_t standing_of(const suspects_t *suspects, const suspect_t *node)
{
    if (node->streak < LEAST_STREAK || !suspects->may_act)
        return SOUND;
    double chance = chance_of_streak(suspects, node);
    if (chance >= TRIAL_CHANCE || !any_is_clear(suspects) || host_of(suspects, node)->alive == 0)
        return SOUND;
    if (node->failed_trials < LEAST_TRIALS || chance >= BENCH_CHANCE)
        return ON_TRIAL;
    if (node->standing != BENCHED)
        return node->trial ? ON_TRIAL : BENCHED;
    if (suspects->proven_s < node->benched_s || node->trial)
        return BENCHED;
    return chance < ASIDE_CHANCE ? ASIDE : ON_TRIAL;
}

static bool is_due_for_trial(const suspect_t *node, double now_s)
{
    double pause_s = fmax(RETRIAL_S, RETRIAL_SHARE * (node->tried_s - node->benched_s));
    return node->standing == ON_TRIAL || (node->standing == BENCHED && now_s > node->tried_s + pause_s);
}

// Between its trials, a node's slots are better given to others. So they are when nothing is left to try it
// with: under -j they may be all that the run has for its retries.
static void bar(suspects_t *suspects, const suspect_t *node)
{
    bool is_tried =
        node->trial || (is_due_for_trial(node, clock_now_s()) && backlog_count(suspects->backlog) > 0);
    unsigned barrier = node->standing == SOUND ? 0 : is_tried ? BARRED_FOR_TRIAL : BARRED_BY_FAILURES;
    crew_bar(suspects->crew, host_of(suspects, node), BARRED_FOR_TRIAL | BARRED_BY_FAILURES, barrier);
}

static void set_aside(suspects_t *suspects, suspect_t *node)
{
    sdwm_say("set %s aside: it failed %" PRIu64
             " commands in a row, from all over the list, while other nodes succeeded",
             host_of(suspects, node)->name, node->streak);
    size_t used = strlen(suspects->names_aside);
    snprintf(suspects->names_aside + used, sizeof suspects->names_aside - used, "%s%s", used ? "," : "",
             host_of(suspects, node)->name);
    node->next_aside = suspects->aside;
    suspects->aside = 1 + (node - suspects->each);
}

static bool is_pending(standing_t standing)
{
    return standing == ON_TRIAL || standing == BENCHED;
}

static void judge(suspects_t *suspects, suspect_t *node)
{
    standing_t standing = standing_of(suspects, node);
    suspects->pending += is_pending(standing) - is_pending(node->standing);
    if (standing == SOUND) {
        node->trial = 0;
        node->failed_trials = 0;
    } else if (standing == BENCHED && node->standing != BENCHED) {
        node->benched_s = clock_now_s();
    } else if (standing == ASIDE) {
        set_aside(suspects, node);
    }
    node->standing = standing;
    bar(suspects, node);
}

static void end_streak(suspects_t *suspects, suspect_t *node)
{
    node->tally.failures += node->streak;
    suspects->tally.failures += node->streak;
    node->streak = 0;
    node->longest_failure_s = 0;
    crew_set_failing(host_of(suspects, node), false);
}

void suspects_note(suspects_t *suspects, const slot_t *slot, const job_t *job)
{
    suspect_t *node = &suspects->each[slot->host - suspects->crew->hosts];
    bool was_trial = node->trial == 1 + (slot - suspects->crew->slots);
    if (was_trial)
        node->trial = 0;
    if (job->ending.cut_by || node->standing == ASIDE)
        return;
    if (job_succeeded(job)) {
        end_streak(suspects, node);
        node->tally.successes++;
        suspects->tally.successes++;
        suspects->proven_s = fmax(suspects->proven_s, clock_now_s() - job->ending.run_s);
    } else {
        node->streak++;
        node->failed_trials += was_trial;
        node->longest_failure_s = fmax(node->longest_failure_s, job->ending.run_s);
        crew_set_failing(host_of(suspects, node), true);
    }
    judge(suspects, node);
}

void suspects_note_trial(suspects_t *suspects, const slot_t *slot)
{
    suspect_t *node = &suspects->each[slot->host - suspects->crew->hosts];
    node->trial = is_pending(node->standing) ? 1 + (slot - suspects->crew->slots) : 0;
    node->tried_s = clock_now_s();
}

static size_t pick_trial(suspects_t *suspects)
{
    return backlog_count(suspects->backlog) * fmod(++suspects->trials * GOLDEN_SHARE, 1);
}

static void start_trial(suspects_t *suspects, suspect_t *node)
{
    crew_t *crew = suspects->crew;
    const host_t *host = host_of(suspects, node);
    if (node->trial || backlog_count(suspects->backlog) == 0)
        return;
    if (suspects->asks)
        asks_pin(suspects->asks, host, pick_trial(suspects));
    for (uint32_t task = 0; !node->trial && task < host->tasks; task++) {
        slot_t *slot = crew_slot(crew, host, task);
        if (!STAILQ_EMPTY(&slot->attempts) || !crew_has_room(crew, slot))
            continue;
        crew_give(crew, slot, backlog_take(suspects->backlog, pick_trial(suspects)), INFINITY);
        crew_flush(crew, slot);
        suspects_note_trial(suspects, slot);
    }
}

static void review(suspects_t *suspects, suspect_t *node, bool may_start, double now_s)
{
    const slot_t *trial = node->trial ? &suspects->crew->slots[node->trial - 1] : NULL;
    if (trial && STAILQ_EMPTY(&trial->attempts))
        node->trial = 0;
    else if (trial && now_s - trial->began_s > OUTLAST_FACTOR * node->longest_failure_s + OUTLAST_S)
        end_streak(suspects, node);
    judge(suspects, node);
    if (may_start && host_of(suspects, node)->barriers == BARRED_FOR_TRIAL)
        start_trial(suspects, node);
}

double suspects_review(suspects_t *suspects, bool may_start)
{
    if (suspects->pending == 0)
        return INFINITY;
    double now_s = clock_now_s();
    if (now_s < suspects->reviewed_s + REVIEW_S)
        return suspects->reviewed_s + REVIEW_S;
    suspects->reviewed_s = now_s;
    for (suspect_t *node = suspects->each; node < suspects->each + suspects->crew->host_count; node++)
        if (is_pending(node->standing))
            review(suspects, node, may_start, now_s);
    return now_s + IDLE_REVIEW_S;
}

bool suspects_are_pending(const suspects_t *suspects)
{
    return suspects->pending > 0;
}

const char *suspects_set_aside(const suspects_t *suspects)
{
    return suspects->names_aside;
}

uint32_t suspects_slots_aside(const suspects_t *suspects)
{
    uint32_t slots = 0;
    for (uint32_t next = suspects->aside; next; next = suspects->each[next - 1].next_aside)
        slots += suspects->crew->hosts[next - 1].alive;
    return slots;
}
