// SPDX-License-Identifier: GPL-2.0-or-later
// A node with a missing mount or library fails every command at once, and so would attract the most. A streak
// of failures may as well come from a run of bad inputs, though, and a failed command must not run again to
// find out. So the node is tried with waiting commands from other parts of the list, one at a time. If those
// fail too it gets next to none, and once another node has succeeded with a later command it is set aside.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "sdwm/run/farm/farm.h"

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

bool suspects_is_clear(const farm_t *farm, const node_t *node)
{
    return node->streak < LEAST_STREAK && crew_has_workers(farm, node);
}

static bool any_is_clear(const farm_t *farm)
{
    for (uint32_t i = 0; i < farm->node_count; i++)
        if (suspects_is_clear(farm, &farm->nodes[i]))
            return true;
    return false;
}

// At the other nodes' rate of failure, which is a half until they have results.
static double chance_of_streak(const farm_t *farm, const node_t *node)
{
    double failures = farm->tally.failures - node->tally.failures;
    double successes = farm->tally.successes - node->tally.successes;
    return (node->tally.successes + 1) * pow((failures + 0.5) / (failures + successes + 1), node->streak);
}

// With a --halt that counts failures, the run must end where it would under GNU parallel.
static standing_t standing_of(const farm_t *farm, const node_t *node)
{
    if (node->streak < LEAST_STREAK || farm->options->halt.counts_failures)
        return NODE_SOUND;
    double chance = chance_of_streak(farm, node);
    if (chance >= TRIAL_CHANCE || !any_is_clear(farm) || !crew_has_workers(farm, node))
        return NODE_SOUND;
    if (node->failed_trials < LEAST_TRIALS || chance >= BENCH_CHANCE)
        return NODE_ON_TRIAL;
    if (node->standing != NODE_BENCHED)
        return node->trial ? NODE_ON_TRIAL : NODE_BENCHED;
    if (farm->proven_s < node->benched_s || node->trial)
        return NODE_BENCHED;
    return chance < ASIDE_CHANCE ? NODE_ASIDE : NODE_ON_TRIAL;
}

static void set_aside(farm_t *farm, node_t *node)
{
    run_say("set %s aside: it failed %" PRIu64
            " commands in a row, from all over the list, while other nodes "
            "succeeded",
            node->name, node->streak);
    size_t used = strlen(farm->set_aside);
    snprintf(farm->set_aside + used, sizeof farm->set_aside - used, "%s%s", used ? "," : "", node->name);
    for (uint32_t task = 0; task < node->workers; task++)
        farm->workers[node->first_worker + task].is_lost = true;
}

static void judge(farm_t *farm, node_t *node)
{
    standing_t standing = node->standing == NODE_ASIDE ? NODE_ASIDE : standing_of(farm, node);
    if (standing == node->standing)
        return;
    farm->suspects += (standing != NODE_SOUND) - (node->standing != NODE_SOUND);
    node->standing = standing;
    if (standing == NODE_SOUND) {
        node->trial = NULL;
        node->failed_trials = 0;
    } else if (standing == NODE_BENCHED) {
        node->benched_s = clock_now_s();
    } else if (standing == NODE_ASIDE) {
        set_aside(farm, node);
    }
    crew_open_or_close(farm, node);
}

static void end_streak(farm_t *farm, node_t *node)
{
    node->tally.failures += node->streak;
    farm->tally.failures += node->streak;
    node->streak = 0;
    node->longest_failure_s = 0;
}

void suspects_note(farm_t *farm, slot_t *slot, const job_t *job)
{
    node_t *node = slot_node(farm, slot);
    bool was_trial = node->trial == slot;
    if (was_trial)
        node->trial = NULL;
    if (job->ending.cut_by || node->standing == NODE_ASIDE)
        return;
    if (job_succeeded(job)) {
        end_streak(farm, node);
        node->tally.successes++;
        farm->tally.successes++;
        farm->proven_s = fmax(farm->proven_s, clock_now_s() - job->ending.run_s);
    } else {
        node->streak++;
        node->failed_trials += was_trial;
        node->longest_failure_s = fmax(node->longest_failure_s, job->ending.run_s);
    }
    judge(farm, node);
}

static bool is_due_for_trial(const node_t *node, double now_s)
{
    double pause_s = fmax(RETRIAL_S, RETRIAL_SHARE * (node->tried_s - node->benched_s));
    return !node->rests && (node->standing == NODE_ON_TRIAL ||
                            (node->standing == NODE_BENCHED && now_s > node->tried_s + pause_s));
}

// With -j, a slot that the node may not use is better given to a spare worker.
static void use_idle_slots(farm_t *farm, node_t *node, double now_s)
{
    for (uint32_t task = 0; task < node->workers; task++) {
        slot_t *slot = farm->workers[node->first_worker + task].slot;
        if (!slot || !STAILQ_EMPTY(&slot->runs) || node->trial)
            continue;
        if (is_due_for_trial(node, now_s) &&
            deal_trial(farm, slot, fmod((farm->trials + 1) * GOLDEN_SHARE, 1))) {
            farm->trials++;
            node->trial = slot;
            node->tried_s = now_s;
        } else if (node->standing == NODE_ASIDE || crew_has_spare(farm)) {
            crew_relieve(farm, slot);
        }
    }
}

static void review(farm_t *farm, node_t *node, double now_s)
{
    const slot_t *trial = node->trial;
    if (trial && (!trial->worker || slot_node(farm, trial) != node || STAILQ_EMPTY(&trial->runs)))
        node->trial = NULL;
    else if (trial && now_s - trial->began_s > OUTLAST_FACTOR * node->longest_failure_s + OUTLAST_S)
        end_streak(farm, node);
    judge(farm, node);
    if (node->standing != NODE_SOUND && !farm->starts_no_more)
        use_idle_slots(farm, node, now_s);
}

double suspects_review(farm_t *farm)
{
    if (farm->suspects == 0)
        return INFINITY;
    double now_s = clock_now_s();
    if (now_s < farm->reviewed_s + REVIEW_S)
        return farm->reviewed_s + REVIEW_S;
    farm->reviewed_s = now_s;
    for (node_t *node = farm->nodes; node < farm->nodes + farm->node_count; node++)
        if (node->standing != NODE_SOUND)
            review(farm, node, now_s);
    return now_s + IDLE_REVIEW_S;
}
