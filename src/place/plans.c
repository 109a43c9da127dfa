// SPDX-License-Identifier: GPL-2.0-or-later
// A plan admits the nodes down to some speed and the links up to some slowness, and packs the job onto as few
// switches as it can below one. This runs under slurmctld's locks: it makes at most PLACE_CLASSES * CUTS
// passes, and each looks at a node once for every switch above it.
#include "place/plans.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "place/range.h"

enum {
    KEPT = 3,
    CUTS = 4,
};

typedef struct {
    place_forecast_t forecast;
    uint32_t offered; // nodes below its top switch
    uint32_t top;
    int64_t nodes; // beyond the pinned ones
    uint8_t class;
    double cut_s;
} plan_t;

// What is admitted below a switch, or still needed.
typedef struct {
    int64_t nodes, cpus;
} amount_t;

typedef struct {
    amount_t offer;
    double speeds;                 // of the offer; negative if the policy prefers slow nodes
    uint32_t pinned;               // nodes below it that the job must have
    uint32_t first_node, end_node; // in `choices`
    uint32_t first_child, child_count;
    double crossing_s;
    bool is_open; // the plan admits its links up
} hub_t;

typedef struct {
    place_node_t *node;
    uint32_t hub;
    float order;
    double crossing_s;
} choice_t;

struct place_plans {
    place_t *place;
    place_judge_t judge;
    hub_t *hubs;
    uint32_t *children;
    choice_t *choices; // the nodes that the job may have, by switch
    size_t choice_count;
    place_node_t **set; // first those that it must have
    uint32_t pinned, count, max_leaves;
    amount_t need, lack; // beyond the pinned nodes; beyond the set
    plan_t kept[KEPT];
};

place_plans_t *place_plans_create(place_t *place, uint32_t most)
{
    place_plans_t *plans = calloc(1, sizeof *plans);
    if (!plans)
        return NULL;
    *plans =
        (place_plans_t){.place = place,
                        .hubs = calloc(place->network->switch_count, sizeof(hub_t)),
                        .children = calloc(place->network->switch_count, sizeof(uint32_t)),
                        .choices = reallocarray(NULL, place->count + 1, sizeof(choice_t)),
                        .set = (place_node_t **)reallocarray(NULL, 2 * place->count + 1, sizeof(void *))};
    uint32_t nodes = place_has_range(place) && !place->job.is_fixed ? most : 0;
    if (place_judge_init(&plans->judge, place, nodes) && plans->hubs && plans->children && plans->choices &&
        plans->set)
        return plans;
    place_plans_destroy(plans);
    return NULL;
}

void place_plans_destroy(place_plans_t *plans)
{
    place_judge_free(&plans->judge);
    free(plans->hubs);
    free(plans->children);
    free(plans->choices);
    free((void *)plans->set);
    free(plans);
}

place_forecast_t place_plans_judge_chosen(place_plans_t *plans)
{
    place_node_t **chosen = plans->set + plans->place->count;
    uint32_t count = 0;
    EACH_NODE (node, plans->place)
        if (node->chosen)
            chosen[count++] = node;
    return place_judge(&plans->judge, chosen, count);
}

static uint32_t parent_of(const place_plans_t *plans, uint32_t id)
{
    return plans->place->network->switches[id].parent;
}

static int by_hub_and_order(const void *left, const void *right)
{
    const choice_t *a = left, *b = right;
    if (a->hub != b->hub)
        return a->hub < b->hub ? -1 : 1;
    return a->order != b->order ? (a->order > b->order) - (a->order < b->order)
                                : (a->node > b->node) - (a->node < b->node);
}

static void pin(place_plans_t *plans, place_node_t *node)
{
    plans->set[plans->pinned++] = node;
    plans->need = (amount_t){plans->need.nodes - 1, plans->need.cpus - node->room_cpus};
    plans->hubs[0].pinned++;
    for (uint32_t id = place_uplink(plans->place, node)->parent; id; id = parent_of(plans, id))
        plans->hubs[id].pinned++;
}

static void sort_nodes(place_plans_t *plans, uint32_t last_tier, uint32_t least_cpus)
{
    const place_t *place = plans->place;
    float sign = place->job.request.policy == PLACE_EVEN ? 1 : -1;
    EACH_NODE (node, place) {
        const place_uplink_t *uplink = place_uplink(place, node);
        if (node->required || (node->in_scope && node->rank / PLACE_CLASSES < last_tier))
            pin(plans, node);
        else if (node->in_scope && node->rank / PLACE_CLASSES == last_tier && node->room_cpus >= least_cpus)
            plans->choices[plans->choice_count++] =
                (choice_t){node, uplink->parent, sign * node->usable, place_crossing_s(place, uplink)};
    }
    qsort(plans->choices, plans->choice_count, sizeof(choice_t), by_hub_and_order);
    for (size_t i = plans->choice_count; i-- > 0;) {
        hub_t *hub = &plans->hubs[plans->choices[i].hub];
        hub->end_node = hub->end_node ? hub->end_node : i + 1;
        hub->first_node = i;
    }
}

// Switch 0 has no children here, since it joins none.
static void list_children(place_plans_t *plans)
{
    const place_network_t *network = plans->place->network;
    for (uint32_t id = 1; id < network->switch_count; id++)
        plans->hubs[parent_of(plans, id)].child_count++;
    for (uint32_t id = 0, taken = 0; id < network->switch_count; id++) {
        hub_t *hub = &plans->hubs[id], *parent = &plans->hubs[parent_of(plans, id)];
        hub->first_child = taken;
        taken += hub->child_count;
        hub->child_count = 0;
        if (parent == plans->hubs)
            continue;
        plans->children[parent->first_child + parent->child_count++] = id;
        hub->crossing_s = place_crossing_s(plans->place, &network->switches[id]);
    }
}

// The next cut leaves out the slowest links that this one admits. Returns 0 if it would leave out all.
static double next_cut_s(const place_plans_t *plans, double cut_s)
{
    double slowest_s = 0, fastest_node_s = INFINITY;
    for (const choice_t *choice = plans->choices; choice < plans->choices + plans->choice_count; choice++) {
        slowest_s =
            choice->crossing_s <= cut_s && choice->crossing_s > slowest_s ? choice->crossing_s : slowest_s;
        fastest_node_s = choice->crossing_s < fastest_node_s ? choice->crossing_s : fastest_node_s;
    }
    for (uint32_t id = 1; id < plans->place->network->switch_count; id++)
        if (plans->hubs[id].crossing_s <= cut_s)
            slowest_s = fmax(slowest_s, plans->hubs[id].crossing_s);
    cut_s = slowest_s * (1 - PLACE_CLASS_WIDTH);
    return cut_s < fastest_node_s ? 0 : cut_s;
}

static bool admits(const plan_t *plan, const choice_t *choice)
{
    return choice->node->class <= plan->class && choice->crossing_s <= plan->cut_s;
}

static void collect_offers(place_plans_t *plans, const plan_t *plan)
{
    for (uint32_t id = plans->place->network->switch_count; id-- > 0;) {
        hub_t *hub = &plans->hubs[id];
        hub->offer = (amount_t){0};
        hub->speeds = 0;
        hub->is_open = hub->crossing_s <= plan->cut_s || hub->pinned;
        for (const choice_t *choice = plans->choices + hub->first_node;
             choice < plans->choices + hub->end_node; choice++) {
            if (!admits(plan, choice))
                continue;
            hub->offer = (amount_t){hub->offer.nodes + 1, hub->offer.cpus + choice->node->room_cpus};
            hub->speeds -= choice->order;
        }
        for (uint32_t i = 0; i < hub->child_count; i++) {
            const hub_t *child = &plans->hubs[plans->children[hub->first_child + i]];
            if (!child->is_open)
                continue;
            hub->offer =
                (amount_t){hub->offer.nodes + child->offer.nodes, hub->offer.cpus + child->offer.cpus};
            hub->speeds += child->speeds;
        }
    }
}

static bool covers(amount_t offer, amount_t need)
{
    return offer.nodes >= need.nodes && offer.cpus >= need.cpus;
}

// First the switches that the job is on anyway, and then the largest.
static int by_use(const void *left, const void *right, void *hubs)
{
    const hub_t *a = (hub_t *)hubs + *(const uint32_t *)left, *b = (hub_t *)hubs + *(const uint32_t *)right;
    if (a->pinned != b->pinned)
        return a->pinned > b->pinned ? -1 : 1;
    if (a->offer.nodes != b->offer.nodes)
        return a->offer.nodes > b->offer.nodes ? -1 : 1;
    return a->speeds != b->speeds ? (a->speeds < b->speeds) - (a->speeds > b->speeds) : (a > b) - (a < b);
}

static void take_below(place_plans_t *plans, const plan_t *plan, uint32_t id)
{
    const hub_t *hub = &plans->hubs[id];
    amount_t *lack = &plans->lack;
    for (uint32_t i = hub->first_node; i < hub->end_node && !covers((amount_t){0}, *lack); i++) {
        if (!admits(plan, &plans->choices[i]))
            continue;
        plans->set[plans->count++] = plans->choices[i].node;
        *lack = (amount_t){lack->nodes - 1, lack->cpus - plans->choices[i].node->room_cpus};
    }
    uint32_t *children = plans->children + hub->first_child;
    qsort_r(children, hub->child_count, sizeof *children, by_use, plans->hubs);
    for (uint32_t i = 0; i < hub->child_count && !covers((amount_t){0}, *lack); i++)
        if (plans->hubs[children[i]].is_open)
            take_below(plans, plan, children[i]);
}

// The offers must be the plan's.
static void fill_set(place_plans_t *plans, const plan_t *plan, amount_t need)
{
    plans->count = plans->pinned;
    plans->lack = need;
    take_below(plans, plan, plan->top);
}

static bool is_alike(place_forecast_t a, place_forecast_t b)
{
    return b.nodes &&
           fabs(a.compute - b.compute) + fabs(a.communicate - b.communicate) < 1e-3 * place_time(a);
}

static bool has_few_leaves(const place_plans_t *plans)
{
    uint8_t seen[(UINT16_MAX + 1) / 8] = {0};
    uint32_t leaves = 0;
    for (uint32_t i = 0; i < plans->count; i++) {
        uint16_t leaf = plans->set[i]->leaf;
        leaves += !(seen[leaf / 8] >> leaf % 8 & 1);
        seen[leaf / 8] |= 1 << leaf % 8;
    }
    return leaves <= plans->max_leaves;
}

// Returns false if the plan's switch cannot hold the job, even at the least of its range.
static bool settle_size(const place_plans_t *plans, plan_t *plan)
{
    const hub_t *top = &plans->hubs[plan->top];
    plan->nodes = plans->need.nodes;
    if (top->pinned != plans->pinned || top->offer.cpus < plans->need.cpus)
        return false;
    if (top->offer.nodes >= plans->need.nodes)
        return true;
    if (!place_has_range(plans->place))
        return false;
    uint32_t size = place_size_up_to(&plans->place->job, plans->pinned + top->offer.nodes);
    plan->nodes = (int64_t)size - plans->pinned;
    return size && plan->nodes >= 0;
}

// Of plans alike it keeps the one on the smallest switch, which leaves the large ones to large jobs.
static void consider(place_plans_t *plans, plan_t plan)
{
    uint32_t max_nodes = plans->place->job.max_nodes;
    if (!settle_size(plans, &plan))
        return;
    fill_set(plans, &plan, (amount_t){plan.nodes, plans->need.cpus});
    if ((max_nodes && plans->count > max_nodes) || (plans->max_leaves && !has_few_leaves(plans)))
        return;
    plan.forecast = place_judge(&plans->judge, plans->set, plans->count);
    plan.offered = plans->hubs[plan.top].offer.nodes;
    for (plan_t *kept = plans->kept; kept < plans->kept + KEPT; kept++) {
        if (is_alike(plan.forecast, kept->forecast)) {
            *kept = plan.offered < kept->offered ? plan : *kept;
            return;
        }
    }
    for (plan_t *kept = plans->kept; kept < plans->kept + KEPT; kept++) {
        if (place_time(plan.forecast) < place_time(kept->forecast)) {
            memmove(kept + 1, kept, (plans->kept + KEPT - 1 - kept) * sizeof *kept);
            *kept = plan;
            return;
        }
    }
}

static void search_classes(place_plans_t *plans, double cut_s)
{
    float fastest[PLACE_CLASSES] = {0};
    uint32_t classes = 0;
    for (const choice_t *choice = plans->choices; choice < plans->choices + plans->choice_count; choice++) {
        classes |= 1U << choice->node->class;
        fastest[choice->node->class] = fmaxf(fastest[choice->node->class], choice->node->usable);
    }
    for (plan_t plan = {.cut_s = cut_s}; plan.class < PLACE_CLASSES; plan.class ++) {
        if (!(classes >> plan.class & 1))
            continue;
        if (place_least_time(&plans->judge, fastest[plan.class]) >=
            place_time(plans->kept[KEPT - 1].forecast))
            return;
        collect_offers(plans, &plan);
        for (plan.top = 0; plan.top < plans->place->network->switch_count; plan.top++)
            consider(plans, plan);
    }
}

void place_plans_search(place_plans_t *plans, const place_goal_t *goal)
{
    place_t *place = plans->place;
    EACH_NODE (node, place)
        node->in_scope = node->in_pool && node->room_cpus;
    uint32_t rank = place_sufficient_rank(place, goal->nodes), max_nodes = place->job.max_nodes;
    if (rank > place->last_rank)
        return;
    plans->need = (amount_t){goal->nodes, place->job.cpus};
    plans->max_leaves = goal->leaves;
    // With a cap on its nodes, the job is sure to fit only on those that hold their share.
    sort_nodes(plans, rank / PLACE_CLASSES, max_nodes ? place->job.cpus / max_nodes : 0);
    list_children(plans);
    double cut_s = INFINITY;
    for (int i = 0; i < CUTS && cut_s > 0; i++) {
        search_classes(plans, cut_s);
        cut_s = next_cut_s(plans, cut_s);
    }
}

place_forecast_t place_plans_forecast(const place_plans_t *plans, size_t plan)
{
    return plan < KEPT ? plans->kept[plan].forecast : (place_forecast_t){0};
}

static void recall(place_plans_t *plans, size_t plan, bool spares)
{
    collect_offers(plans, &plans->kept[plan]);
    fill_set(plans, &plans->kept[plan],
             (amount_t){spares ? INT64_MAX : plans->kept[plan].nodes, plans->need.cpus});
}

size_t place_plans_list(place_plans_t *plans, size_t plan, bool spares)
{
    recall(plans, plan, spares);
    EACH_NODE (node, plans->place)
        node->listed = false;
    for (uint32_t i = 0; i < plans->count; i++)
        plans->set[i]->listed = plans->set[i]->offered && !plans->set[i]->too_slow;
    return plans->count;
}

void place_plans_name_runner_up(place_plans_t *plans, size_t plan)
{
    place_forecast_t chosen = place_plans_judge_chosen(plans);
    while (is_alike(chosen, place_plans_forecast(plans, plan)))
        plan++;
    plans->place->runner_up = place_plans_forecast(plans, plan);
    EACH_NODE (node, plans->place)
        node->in_plan = false;
    if (!plans->place->runner_up.nodes)
        return;
    recall(plans, plan, false);
    for (uint32_t i = 0; i < plans->count; i++)
        plans->set[i]->in_plan = true;
}

void place_plans_conclude(place_plans_t *plans)
{
    place_t *place = plans->place;
    place->forecast = place_plans_judge_chosen(plans);
    double scale = plans->judge.nodes ? MIN(1, (double)place->forecast.nodes / plans->judge.nodes) : 1;
    place->forecast.compute *= scale;
    place->forecast.communicate *= scale;
    place->runner_up.compute *= scale;
    place->runner_up.communicate *= scale;
}
