// SPDX-License-Identifier: GPL-2.0-or-later
// A node with a missing mount or library fails every command at once, and so attracts the most. Its quick
// failures are therefore doubted, and held back. If their streak is too long for chance, one runs again on a
// sound node: a success there sets the node aside, and failures of three show that all were real.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "sdwm/run/farm/farm.h"
#include "sdwm/run/ledger/output.h"
#include "sdwm/run/run.h"

static const double QUICK_S = 2;
// A short streak that has not grown for this long is taken as real.
static const double DOUBT_S = 2, REVIEW_S = 0.02;
// How unlikely the streak must be, at the other nodes' rate of failure. A probe runs a command twice, so a
// node that has had a success gets more credit.
static const double CHANCE = 1e-3, CHANCE_ONCE_SOUND = 1e-6;

enum {
    LEAST_STREAK = 3,
    LEAST_STREAK_ONCE_SOUND = 8,
    MAX_PROBES = 3,
    MAX_DOUBTED = 10000,
};

static bool is_sound(const node_t *node)
{
    return node->slots > 0 && node->successes > 0 && node->streak == 0;
}

bool verdict_is_paused(const node_t *node)
{
    return node->doubted_count >= MAX_DOUBTED;
}

static bool suits(const farm_t *farm, const job_t *job, const node_t *node)
{
    return node->slots > 0 && !job_has_failed_on(job, node - farm->nodes) &&
           (!job->suspect || is_sound(node));
}

bool verdict_allows(const farm_t *farm, const job_t *job, const node_t *node)
{
    if (suits(farm, job, node))
        return true;
    for (uint32_t i = 0; i < farm->node_count; i++)
        if (suits(farm, job, &farm->nodes[i]))
            return false;
    return true;
}

void verdict_settle(farm_t *farm, job_t *job, node_t *node)
{
    if (node)
        node->settled++;
    ledger_settle(&farm->ledger, job);
    farm->starts_no_more |= farm->ledger.halt_status >= 0;
    job->is_settled = true;
    if (job->holders == 0)
        job_free(job);
}

static job_t *pop_doubted(farm_t *farm, node_t *node)
{
    job_t *job = job_pop(&node->doubted);
    bool resumes = job && node->doubted_count-- == MAX_DOUBTED;
    farm->doubted_count -= job != NULL;
    for (uint32_t i = 0; resumes && i < farm->slot_count; i++)
        deal_ask(farm, &farm->slots[i]);
    return job;
}

static void believe(farm_t *farm, node_t *node)
{
    for (job_t *job; (job = pop_doubted(farm, node));)
        verdict_settle(farm, job, node);
}

// The failure does not count among the job's tries.
static void run_again(farm_t *farm, node_t *node)
{
    for (job_t *job; (job = pop_doubted(farm, node));) {
        output_discard(&farm->ledger.spool, &job->printed);
        job->failures--;
        STAILQ_INSERT_TAIL(&farm->returned, job, queued);
        deal_add_tickets(farm, 1);
    }
}

static bool streak_is_unlikely(const farm_t *farm, const node_t *node)
{
    if (node->streak < (node->successes ? LEAST_STREAK_ONCE_SOUND : LEAST_STREAK))
        return false;
    double failures = 0, runs = 0;
    for (const node_t *other = farm->nodes; other < farm->nodes + farm->node_count; other++) {
        if (other->streak < LEAST_STREAK && !other->is_aside) {
            failures += other->failures;
            runs += other->failures + other->successes;
        }
    }
    return pow((failures + 0.5) / (runs + 1), node->streak) < (node->successes ? CHANCE_ONCE_SOUND : CHANCE);
}

static void set_aside(farm_t *farm, node_t *node)
{
    node->is_aside = true;
    run_say("set %s aside: it failed %" PRIu64 " commands in a row, and one of them then succeeded elsewhere",
            node->name, node->streak);
    size_t used = strlen(farm->set_aside);
    snprintf(farm->set_aside + used, sizeof farm->set_aside - used, "%s%s", used ? "," : "", node->name);
    crew_set_aside(farm, node);
    run_again(farm, node);
}

static void take_success(farm_t *farm, job_t *job, node_t *node)
{
    node->successes++;
    node->streak = 0;
    farm->succeeded_s = run_now_s();
    believe(farm, node);
    for (uint32_t i = 0; i < job->failures && i < JOB_REMEMBERED_NODES; i++) {
        node_t *other = &farm->nodes[job->failed_on[i]];
        if (!other->is_aside && other->slots > 0 && streak_is_unlikely(farm, other))
            set_aside(farm, other);
    }
    verdict_settle(farm, job, node);
}

static void take_failure(farm_t *farm, job_t *job, node_t *node, bool was_probe)
{
    bool is_quick = job->ending.run_s < QUICK_S && job->ending.exit_status != MAIL_TIMED_OUT && !was_probe;
    node->failures++;
    if (is_quick && node->streak++ == 0)
        node->streak_began_s = run_now_s();
    node->failed_s = run_now_s();
    job->failed_on[job->failures++ % JOB_REMEMBERED_NODES] = node - farm->nodes;
    if (job->failures < farm->options->tries) {
        farm_count_time(farm, node, &node->wasted, job->ending.run_s);
        output_discard(&farm->ledger.spool, &job->printed);
        STAILQ_INSERT_TAIL(&farm->retries, job, queued);
        farm->retries_have_news = true;
    } else if (is_quick && node->slots < farm->filled_slots && !farm->options->halt.counts_failures) {
        STAILQ_INSERT_TAIL(&node->doubted, job, queued);
        node->doubted_count++;
        farm->doubted_count++;
    } else {
        verdict_settle(farm, job, node);
    }
}

void verdict_end_probe(farm_t *farm, node_t *suspect, bool has_failed)
{
    if (!suspect || suspect->is_aside)
        return;
    suspect->is_probed = false;
    if (has_failed && ++suspect->failed_probes < MAX_PROBES)
        return;
    suspect->streak = suspect->failed_probes = 0;
    believe(farm, suspect);
}

void verdict_judge(farm_t *farm, job_t *job, node_t *node)
{
    node_t *suspect = job->suspect;
    bool has_failed = !job_succeeded(job);
    if (!has_failed)
        take_success(farm, job, node);
    else
        take_failure(farm, job, node, suspect);
    verdict_end_probe(farm, suspect, has_failed);
}

static void probe(farm_t *farm, node_t *node)
{
    job_t *job = pop_doubted(farm, node);
    output_discard(&farm->ledger.spool, &job->printed);
    job->suspect = node;
    node->is_probed = true;
    STAILQ_INSERT_HEAD(&farm->retries, job, queued);
    farm->retries_have_news = true;
}

double verdict_review(farm_t *farm)
{
    double now_s = run_now_s();
    bool no_news_is_due = farm->busy_slots == 0;
    if (farm->doubted_count == 0 || (now_s < farm->judged_s + REVIEW_S && !no_news_is_due))
        return farm->doubted_count ? farm->judged_s + REVIEW_S : INFINITY;
    farm->judged_s = now_s;
    bool some_are_sound = false, some_may_be = false;
    for (const node_t *node = farm->nodes; node < farm->nodes + farm->node_count; node++) {
        some_are_sound |= is_sound(node);
        some_may_be |= node->slots > 0 && node->streak < LEAST_STREAK;
    }
    for (node_t *node = farm->nodes; node < farm->nodes + farm->node_count; node++) {
        if (node->doubted_count == 0 || node->is_probed)
            continue;
        if (node->slots == 0 && node->streak >= LEAST_STREAK)
            run_again(farm, node);
        else if (some_are_sound && farm->succeeded_s > node->streak_began_s && streak_is_unlikely(farm, node))
            probe(farm, node);
        else if (no_news_is_due || !some_may_be ||
                 (node->streak < LEAST_STREAK && now_s > node->failed_s + DOUBT_S))
            believe(farm, node);
    }
    return farm->doubted_count ? now_s + DOUBT_S / 4 : INFINITY;
}

void verdict_conclude(farm_t *farm)
{
    for (uint32_t i = 0; i < farm->node_count; i++)
        if (farm->nodes[i].streak < LEAST_STREAK)
            believe(farm, &farm->nodes[i]);
}
