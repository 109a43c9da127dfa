// SPDX-License-Identifier: GPL-2.0-or-later
// The order of trials. An allocator's time grows with the nodes that it is offered, so the first trial is
// the shortest list that should do, and the stock call is the last resort.
#include <sys/param.h>

#include "place/plans.h"
#include "place/range.h"

enum {
    MAX_SIZES_TRIED = 3
};

static place_goal_t measure_chosen(const place_t *place, uint64_t *room_cpus)
{
    place_goal_t got = {0};
    *room_cpus = 0;
    EACH_NODE (node, place) {
        if (!node->chosen)
            continue;
        got.nodes++;
        got.woken += node->asleep;
        got.reserved += node->reserved;
        got.last_tier = node->tier > got.last_tier && !node->required ? node->tier : got.last_tier;
        *room_cpus += node->room_cpus;
    }
    place_count_switches(place, &got);
    return got;
}

typedef enum {
    NOT_TRIED,
    MISSED,
    UNPROVEN, // the job starts, but the stock allocator might do better
    MET,
} attempt_t;

static uint32_t last_rank_of(const place_t *place, bool of_stock)
{
    uint32_t rank = 0;
    EACH_NODE (node, place)
        if ((of_stock ? node->in_stock : node->chosen) && !node->required)
            rank = MAX(rank, node->rank);
    return rank;
}

// Whether no allocator could have kept to earlier tiers or woken fewer nodes, given the rank that suffices.
static bool is_unbeatable(const place_t *place, const place_goal_t *got, uint32_t nodes, uint32_t rank)
{
    if (last_rank_of(place, false) / PLACE_CLASSES > rank / PLACE_CLASSES)
        return false;
    return !got->woken || got->woken <= place_fewest_woken(place, nodes);
}

static attempt_t try_goal(place_t *place, const place_goal_t *goal, uint32_t rank)
{
    if (place->try(place->context, PLACE_TRY_NOW) != PLACE_STARTS)
        return MISSED;
    uint64_t room_cpus;
    place_goal_t got = measure_chosen(place, &room_cpus);
    if (got.nodes < goal->nodes || room_cpus < place->job.cpus ||
        (goal->leaves && (got.leaves > goal->leaves || got.pods > goal->pods)))
        return MISSED;
    // The tiers do not see to this while nodes boot.
    if (got.reserved < MIN(goal->reserved, got.nodes))
        return MISSED;
    if (goal->is_stocks)
        return got.last_tier <= goal->last_tier && got.woken <= goal->woken ? MET : MISSED;
    if (place->job.has_total_gres && got.nodes > goal->nodes)
        return UNPROVEN;
    // The switches were picked for nodes on which the job does not fit, so others may be better.
    if (goal->leaves && last_rank_of(place, false) > rank)
        return UNPROVEN;
    return is_unbeatable(place, &got, goal->nodes, rank) ? MET : UNPROVEN;
}

// Returns the last rank that the job should need, under its policy.
static uint32_t settle_ranks(place_t *place, uint32_t nodes)
{
    uint32_t rank = place_sufficient_rank(place, nodes);
    place_policy_t policy = place->job.request.policy;
    bool is_even = policy == PLACE_EVEN || (policy == PLACE_BALANCED && !place->job.one_node);
    if (!is_even || rank > place->last_rank)
        return rank;
    place_rank_evenly(place, rank);
    return place_sufficient_rank(place, nodes);
}

static attempt_t steer(place_t *place, const place_goal_t *goal)
{
    if (!place_confine(place, goal))
        return NOT_TRIED;
    uint32_t rank = settle_ranks(place, goal->nodes);
    if (rank > place->last_rank)
        return NOT_TRIED;
    size_t listed = place_list_best(place, goal->nodes, rank);
    attempt_t attempt = try_goal(place, goal, rank);
    if (attempt != MISSED)
        return attempt;
    // The hints know nothing of GRES, licences or sockets. Ranks do not steer the other two kinds of job.
    bool wider =
        !place->job.spread && !place->job.contiguous && place_list_within(place, place->last_rank) > listed;
    return wider ? try_goal(place, goal, rank) : MISSED;
}

static place_verdict_t try_offered(place_t *place, place_trial_t trial)
{
    EACH_NODE (node, place)
        node->listed = node->offered && !node->too_slow;
    return place->try(place->context, trial);
}

// Returns whether there is anything to choose between.
static bool rank_pool(place_t *place, bool with_busy_nodes)
{
    EACH_NODE (node, place)
        node->in_scope = node->in_pool =
            node->offered && !node->too_slow && (node->room_cpus || with_busy_nodes);
    return place_rank(place);
}

static bool spans_switches(const place_t *place)
{
    return place->leaves > 1 && !place->job.one_node;
}

// The hints had the job fit on nodes where it does not. Keep to the switches that the allocator chose.
static void keep_to_chosen_leaves(place_t *place)
{
    uint8_t used[(UINT16_MAX + 1) / 8] = {0};
    EACH_NODE (node, place)
        used[node->leaf / 8] |= node->chosen << node->leaf % 8;
    EACH_NODE (node, place)
        node->in_scope &= used[node->leaf / 8] >> node->leaf % 8 & 1;
}

static place_goal_t goal_of_chosen(const place_t *place)
{
    uint64_t room_cpus;
    place_goal_t goal = measure_chosen(place, &room_cpus);
    goal.is_stocks = true;
    goal.most_nodes = goal.nodes;
    if (!spans_switches(place))
        goal.leaves = goal.pods = 0;
    if (!place->job.spread && goal.nodes > place->job.nodes)
        goal.nodes = place->job.nodes;
    return goal;
}

// Only the stock result tells how many nodes and switches the job can have.
static void improve_on_stock(place_t *place, attempt_t earlier)
{
    place_goal_t goal = goal_of_chosen(place);
    bool is_repeat = earlier == MISSED && goal.nodes == place->job.nodes && goal.leaves <= 1;
    if (is_repeat && !goal.leaves)
        return;
    EACH_NODE (node, place)
        node->in_stock = node->chosen;
    rank_pool(place, false);
    if (is_repeat)
        keep_to_chosen_leaves(place);
    // GPUs on one node can share memory, and a program may count on that.
    place->most_nodes = place->job.has_total_gres ? goal.most_nodes : 0;
    attempt_t attempt = steer(place, &goal);
    if (attempt == MET && last_rank_of(place, false) <= last_rank_of(place, true)) {
        place->outcome = PLACE_STEERED;
        return;
    }
    place->most_nodes = 0;
    if (attempt != NOT_TRIED)
        try_offered(place, PLACE_TRY_STOCK);
}

// With too little room, nothing starts now in any order, so the plan for later can follow the ranks. That
// is not so if they depend on the jobs that run now.
static bool is_for_later(const place_t *place)
{
    const place_job_t *job = &place->job;
    return job->plans_ahead && !job->yields && !job->spread && !job->contiguous && !spans_switches(place) &&
           !place->shape_unknown && !place->tiers_follow_load &&
           !place_suffices(place, job->min_nodes, place->last_rank);
}

static place_verdict_t plan_ahead(place_t *place)
{
    if (rank_pool(place, true) && try_offered(place, PLACE_TRY_RANKED) != PLACE_FAILS)
        return PLACE_OTHERWISE;
    return try_offered(place, PLACE_TRY_STOCK) == PLACE_FAILS ? PLACE_FAILS : PLACE_OTHERWISE;
}

void place_appraise(place_t *place)
{
    bool has_data = place_rate(place), differ = rank_pool(place, false);
    place->outcome = !has_data                                      ? PLACE_NO_DATA
                     : !differ                                      ? PLACE_ALL_ALIKE
                     : place->job.yields                            ? PLACE_YIELDED
                     : place->shape_unknown && !place->job.one_node ? PLACE_SHAPE_UNKNOWN
                                                                    : PLACE_NO_BETTER;
}

// Gives the job as many nodes as the stock allocator would.
static place_verdict_t choose_by_speed(place_t *place)
{
    const place_job_t *job = &place->job;
    place->size = place->most_nodes = 0;
    place_appraise(place);
    bool steers = place->outcome == PLACE_NO_BETTER;
    bool needs_stock = job->spread || job->contiguous || job->is_flexible || place->tiers_follow_load ||
                       (job->max_leaves && spans_switches(place));
    // No allocator does better than one switch.
    place_goal_t goal = {.nodes = job->nodes, .leaves = spans_switches(place), .pods = spans_switches(place)};
    attempt_t attempt = steers && !needs_stock ? steer(place, &goal) : NOT_TRIED;
    if (attempt == MET) {
        place->outcome = PLACE_STEERED;
        return PLACE_STARTS;
    }
    if (is_for_later(place))
        return plan_ahead(place);
    place_verdict_t verdict = try_offered(place, PLACE_TRY_STOCK);
    if (verdict == PLACE_STARTS && steers)
        improve_on_stock(place, attempt);
    return verdict;
}

static bool try_size_now(place_t *place, place_goal_t goal, const place_size_t *size)
{
    goal.nodes = place->size = size->nodes;
    rank_pool(place, false);
    return steer(place, &goal) == MET;
}

// An allocator may find room now in a few nodes that it overlooks among all. But a start tries no smaller
// size once the stock call has failed, so a plan for now would not come true.
static bool try_size_later(place_t *place, int64_t starts_at, const place_size_t *size)
{
    place->size = size->nodes;
    EACH_NODE (node, place)
        node->listed = place_size_admits(size, node);
    return place->try(place->context, PLACE_TRY_RANKED) == PLACE_OTHERWISE && place->starts_at <= starts_at;
}

// Takes fewer of a range than the job has got, if it is faster so and starts as soon. `most` describes what
// it has got. Of a plan for later, only its own nodes are known to be free by then.
static void choose_size(place_t *place, const place_goal_t *most, bool is_now)
{
    if (!is_now) {
        EACH_NODE (node, place)
            node->in_pool = node->chosen;
        place_rank(place);
    }
    place_size_t sizes[PLACE_CLASSES];
    int64_t starts_at = place->starts_at;
    double to_beat = (1 + PLACE_LEAST_GAIN) * place_pace_of_chosen(place);
    size_t count = place_list_sizes(place, most, is_now, to_beat, sizes);
    for (size_t i = 0; i < count && i < MAX_SIZES_TRIED; i++) {
        bool fits =
            is_now ? try_size_now(place, *most, &sizes[i]) : try_size_later(place, starts_at, &sizes[i]);
        if (fits && place_pace_of_chosen(place) > to_beat) {
            place->outcome = PLACE_STEERED;
            return;
        }
    }
    if (count)
        choose_by_speed(place);
}

static bool try_faster(place_t *place, place_plans_t *plans, const place_goal_t *goal, double limit)
{
    return try_goal(place, goal, 0) == MET && place_time(place_plans_judge_chosen(plans)) < limit &&
           (!place->size || place_pace_of_chosen(place) > 0);
}

static void repeat_choice_by_speed(place_t *place, uint32_t size)
{
    place->size = size;
    EACH_NODE (node, place)
        node->listed = node->was_listed;
    if (place->outcome == PLACE_STEERED && place->try(place->context, PLACE_TRY_NOW) == PLACE_STARTS)
        return;
    place->size = place->most_nodes = 0;
    place->outcome = PLACE_NO_BETTER;
    try_offered(place, PLACE_TRY_STOCK);
}

// The choice by speed stands unless a plan starts too, keeps to the admin's order as well, and is faster.
static void choose_by_time(place_t *place, place_plans_t *plans, place_goal_t goal)
{
    uint32_t most = goal.nodes, size = place->size;
    // Past its wait, a job with --switches may have got more.
    goal.leaves = place->job.max_leaves ? MAX(goal.leaves, place->job.max_leaves) : 0;
    goal.pods = goal.leaves;
    double limit = (1 - PLACE_LEAST_GAIN) * place_time(place_plans_judge_chosen(plans));
    place_plans_search(plans, &goal);
    EACH_NODE (node, place)
        node->was_listed = node->listed;
    size_t next = 0;
    bool met = false;
    for (; !met && place_time(place_plans_forecast(plans, next)) < limit; next++) {
        size_t listed = place_plans_list(plans, next, false);
        goal.nodes = MIN(most, listed);
        place->size = goal.nodes < most ? goal.nodes : 0;
        met = try_faster(place, plans, &goal, limit) ||
              (!place->job.spread && place_plans_list(plans, next, true) > listed &&
               try_faster(place, plans, &goal, limit));
    }
    if (next && !met)
        repeat_choice_by_speed(place, size);
    else
        place->outcome = PLACE_STEERED;
    place->weighs_network = true;
    place_plans_name_runner_up(plans, next);
}

static void weigh_network(place_t *place, const place_goal_t *most)
{
    const place_job_t *job = &place->job;
    place_plans_t *plans = place_plans_create(place, most->nodes);
    if (!plans)
        return;
    if (!job->one_node && !job->contiguous && !job->yields && job->request.policy != PLACE_THRIFTY)
        choose_by_time(place, plans, *most);
    place_plans_conclude(plans);
    place_plans_destroy(plans);
}

void place_choose(place_t *place)
{
    place->weighs_network = false;
    place->could_have = 0;
    place->forecast = place->runner_up = (place_forecast_t){0};
    place_verdict_t verdict = choose_by_speed(place);
    bool is_now = verdict == PLACE_STARTS, has_range = place_has_range(place);
    if (verdict == PLACE_FAILS || !(is_now || place->job.plans_ahead) || !(has_range || place->network) ||
        place->shape_unknown || place->outcome == PLACE_NO_DATA)
        return;
    place_goal_t most = goal_of_chosen(place);
    if (has_range)
        choose_size(place, &most, is_now);
    if (is_now && place->network)
        weigh_network(place, &most);
    if (place->size)
        place->could_have = most.nodes;
}
