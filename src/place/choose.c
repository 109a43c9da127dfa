// SPDX-License-Identifier: GPL-2.0-or-later
// The order of trials. An allocator's time grows with the nodes that it is offered, so the first trial is
// the shortest list that should do, and the stock call is the last resort.
#include "place/rank.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare
#define EACH_NODE(node, place)                                                                               \
    for (place_node_t *node = (place)->nodes; node < (place)->nodes + (place)->count; node++)
// NOLINTEND(bugprone-macro-parentheses)

// What a steered result must offer to stand in for the stock one.
typedef struct {
    uint32_t nodes;
    uint64_t last_tier;
} goal_t;

static bool within(const place_node_t *node, uint32_t rank)
{
    return node->rank <= rank || node->required;
}

static bool suffice(const place_t *place, uint32_t nodes_needed, uint32_t rank)
{
    uint64_t nodes = 0, cpus = 0;
    EACH_NODE (node, place) {
        bool follows = node > place->nodes && within(node - 1, rank) && node[-1].index + 1 == node->index;
        if (place->job.contiguous && !follows)
            nodes = cpus = 0;
        if (!within(node, rank))
            continue;
        cpus += node->room_cpus;
        if (++nodes >= nodes_needed && cpus >= place->job.cpus)
            return true;
    }
    return false;
}

// The first rank up to which the nodes should hold the job; past the last rank if there is none.
static uint32_t sufficient_rank(const place_t *place, uint32_t nodes)
{
    uint32_t low = 0, high = place->last_rank + 1;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (suffice(place, nodes, middle))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

// Returns how many nodes are listed.
static size_t list_within(place_t *place, uint32_t rank)
{
    size_t listed = 0;
    EACH_NODE (node, place)
        listed += node->listed = node->offered && within(node, rank);
    return listed;
}

// A job that spreads takes every node that it is offered, whatever their ranks.
static void trim_list(place_t *place, uint32_t rank, size_t excess)
{
    for (place_node_t *node = place->nodes + place->count; excess && node-- > place->nodes;) {
        if (node->listed && node->rank == rank && !node->required) {
            node->listed = false;
            excess--;
        }
    }
}

static goal_t measure_chosen(const place_t *place, uint64_t *room_cpus)
{
    goal_t got = {0};
    *room_cpus = 0;
    EACH_NODE (node, place) {
        if (!node->chosen)
            continue;
        got.nodes++;
        got.last_tier = node->tier > got.last_tier && !node->required ? node->tier : got.last_tier;
        *room_cpus += node->room_cpus;
    }
    return got;
}

static bool meets(place_t *place, const goal_t *goal)
{
    if (place->try(place->context, PLACE_TRY_NOW) != PLACE_STARTS)
        return false;
    uint64_t room_cpus;
    goal_t got = measure_chosen(place, &room_cpus);
    return got.nodes >= goal->nodes && got.last_tier <= goal->last_tier && room_cpus >= place->job.cpus;
}

typedef enum {
    NOT_TRIED,
    MISSED,
    MET,
} attempt_t;

static attempt_t steer(place_t *place, const goal_t *goal)
{
    uint32_t rank = sufficient_rank(place, goal->nodes);
    if (rank > place->last_rank)
        return NOT_TRIED;
    size_t listed = list_within(place, rank);
    if (place->job.spread && listed > goal->nodes)
        trim_list(place, rank, listed - goal->nodes);
    if (meets(place, goal))
        return MET;
    // The hints know nothing of GRES, licences or sockets. Ranks do not steer the other two kinds of job.
    bool wider =
        !place->job.spread && !place->job.contiguous && list_within(place, place->last_rank) > listed;
    return wider && meets(place, goal) ? MET : MISSED;
}

static place_verdict_t try_offered(place_t *place, place_trial_t trial)
{
    EACH_NODE (node, place)
        node->listed = node->offered;
    return place->try(place->context, trial);
}

// Only the stock result tells how many nodes a job that spreads, or one that takes a range, can have.
static void improve_on_stock(place_t *place, attempt_t earlier)
{
    uint64_t room_cpus;
    goal_t goal = measure_chosen(place, &room_cpus);
    if (!place->job.spread && goal.nodes > place->job.nodes)
        goal.nodes = place->job.nodes;
    if (earlier == MISSED && goal.nodes == place->job.nodes)
        return;
    attempt_t attempt = steer(place, &goal);
    if (attempt == MET)
        place->outcome = PLACE_STEERED;
    else if (attempt == MISSED)
        try_offered(place, PLACE_TRY_STOCK);
}

// With too little room, nothing starts now in any order, so the plan for later can follow the ranks.
static bool plan_ahead(place_t *place)
{
    const place_job_t *job = &place->job;
    if (!job->plans_ahead || job->spread || job->contiguous || suffice(place, job->nodes, place->last_rank))
        return false;
    EACH_NODE (node, place)
        node->in_pool = node->offered;
    if (!place_rank(place) || try_offered(place, PLACE_TRY_RANKED) == PLACE_FAILS)
        try_offered(place, PLACE_TRY_STOCK);
    return true;
}

void place_choose(place_t *place)
{
    bool has_data = place_rate(place);
    EACH_NODE (node, place)
        node->in_pool = node->offered && node->room_cpus;
    bool differ = place_rank(place);
    place->outcome = !has_data ? PLACE_NO_DATA : differ ? PLACE_NO_BETTER : PLACE_ALL_ALIKE;

    attempt_t attempt = NOT_TRIED;
    if (differ && !place->job.spread)
        attempt = steer(place, &(goal_t){.nodes = place->job.nodes, .last_tier = UINT64_MAX});
    if (attempt == MET)
        place->outcome = PLACE_STEERED;
    else if (!plan_ahead(place) && try_offered(place, PLACE_TRY_STOCK) == PLACE_STARTS && differ)
        improve_on_stock(place, attempt);
}
