// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/choice.h"

#include <math.h>

#include "sched/room.h"

enum {
    // A command compares waiting for so many of the fastest nodes.
    COMPARED_NODES = 32
};

// A command this short spends much of its time being started and reported, so another beside it fills gaps.
static const double SHORT_S = 0.05;
// A node counts as crowded beyond this factor, which leaves room for errors in the share of computing.
static const double CROWDED = 1.25;
// A command may overrun by so many standard deviations, and still end within the horizon.
static const double CAUTION = 2;
// Estimates can be wrong, so room that has been spared for so many times a command's run time is used.
static const double PATIENCE = 4;
static const double LEAST_WAKE_S = 0.02, WAKE_SHARE = 0.25;

void choice_free(choice_t *choice)
{
    for (size_t node = 0; node < choice->count; node++)
        free(choice->nodes[node]);
    free(choice->nodes);
    free(choice->order);
}

bool choice_set_node(choice_t *choice, uint32_t id, planner_node_t facts)
{
    if (id == choice->count) {
        if (!ROOM_ENSURE(choice->nodes, choice->room, choice->count + 1) ||
            !ROOM_ENSURE(choice->order, choice->order_room, choice->count + 1) ||
            !(choice->nodes[id] = calloc(1, sizeof(choice_node_t))))
            return false;
        choice->order[choice->count++] = id;
    }
    outlook_t *outlook = &choice->nodes[id]->outlook;
    outlook->speed = choice->unit ? facts.speed / choice->unit : facts.speed;
    outlook->cpus = facts.cpus;
    if (facts.cpus || !outlook->paid_cpus)
        outlook->paid_cpus = fmax(1, facts.quota_cpus ? fmin(facts.quota_cpus, facts.cpus) : facts.cpus);
    choice->nodes[id]->is_needed = facts.is_needed;
    choice->is_sorted = false;
    return true;
}

static double rank_of(const choice_node_t *node)
{
    return node->outlook.cpus && !node->is_needed ? node->outlook.speed : 0;
}

static int compare_nodes(const void *a, const void *b, void *owner)
{
    const choice_t *choice = owner;
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    double gap = rank_of(choice->nodes[second]) - rank_of(choice->nodes[first]);
    return gap != 0 ? (gap > 0 ? 1 : -1) : (first > second) - (first < second);
}

// Lengths are those on the node that was the fastest at first.
static void fix_unit(choice_t *choice)
{
    for (size_t id = 0; id < choice->count; id++)
        choice->unit = fmax(choice->unit, choice->nodes[id]->outlook.speed);
    for (size_t id = 0; id < choice->count; id++)
        choice->nodes[id]->outlook.speed /= choice->unit;
}

static void sort(choice_t *choice)
{
    if (!choice->unit)
        fix_unit(choice);
    qsort_r(choice->order, choice->count, sizeof *choice->order, compare_nodes, choice);
    choice->fastest = choice->nodes[choice->order[0]]->outlook.speed;
    choice->power = choice->cpus = 0;
    choice->is_uneven = false;
    for (size_t id = 0; id < choice->count; id++) {
        const outlook_t *outlook = &choice->nodes[id]->outlook;
        if (rank_of(choice->nodes[id]) == 0)
            continue;
        choice->power += outlook->speed * outlook->paid_cpus;
        choice->cpus += outlook->cpus;
        choice->most_paid_cpus = fmax(choice->most_paid_cpus, outlook->paid_cpus);
        choice->is_uneven |= outlook->speed != choice->fastest || outlook->paid_cpus < outlook->cpus;
    }
    choice->is_sorted = true;
}

void choice_begin_round(choice_t *choice, double now_s)
{
    if (!choice->is_sorted && choice->count > 0)
        sort(choice);
    choice->round++;
    choice->now_s = now_s;
    choice->wake_s = INFINITY;
    choice->cleared = CHOICE_NONE;
}

void choice_note_start(choice_t *choice, uint32_t id)
{
    choice_node_t *node = choice->nodes[id];
    node->ends = (outlook_ends_t){NAN, NAN};
    node->spared_round = 0;
}

// From now. INFINITY for a node that has none of the queue's commands, since a run then holds it.
static double free_in_s(const choice_t *choice, choice_node_t *node, uint32_t cpus)
{
    if (LIST_EMPTY(&node->outlook.stays))
        return INFINITY;
    if (node->round != choice->round)
        node->promised_s = 0;
    if (node->round != choice->round || isnan(node->ends.first_s))
        node->ends = outlook_ends(&node->outlook, choice->now_s);
    node->round = choice->round;
    double others = fmin(1, (cpus - 1.0) / fmax(1, node->outlook.cpus - 1.0));
    return node->ends.first_s + others * (node->ends.last_s - node->ends.first_s) + node->promised_s;
}

typedef struct {
    uint32_t node; // or CHOICE_NONE
    double start_s, end_s;
} later_t;

// Where the command would end soonest, of the busy nodes above this speed.
static later_t best_later(choice_t *choice, const choice_command_t *command, double above_speed)
{
    later_t best = {CHOICE_NONE, INFINITY, INFINITY};
    for (size_t i = 0; i < choice->count && i < COMPARED_NODES; i++) {
        uint32_t id = choice->order[i];
        choice_node_t *node = choice->nodes[id];
        if (rank_of(node) <= above_speed)
            break;
        choice->steps++;
        double start_s = free_in_s(choice, node, command->needs.cpus);
        double end_s = start_s + outlook_alone_s(&node->outlook, &command->estimate);
        if (end_s < best.end_s && choice->user->suits(choice->owner, command->id, id))
            best = (later_t){id, start_s, end_s};
    }
    return best;
}

static void promise(choice_t *choice, const choice_command_t *command, later_t later)
{
    if (later.node == CHOICE_NONE)
        return;
    const outlook_t *outlook = &choice->nodes[later.node]->outlook;
    double share = fmax((double)command->needs.cpus / outlook->cpus,
                        outlook_load(outlook, &command->estimate, command->needs.cpus) / outlook->paid_cpus);
    choice->nodes[later.node]->promised_s += share * (later.end_s - later.start_s);
}

void choice_clear_for(choice_t *choice, const choice_command_t *command)
{
    later_t later = best_later(choice, command, 0);
    choice->cleared = later.node;
    choice->cleared_s = later.start_s;
    promise(choice, command, later);
}

static bool suits_unneeded(choice_t *choice, uint32_t id)
{
    for (size_t i = 0; i < choice->count && rank_of(choice->nodes[choice->order[i]]) > 0; i++)
        if (choice->user->suits(choice->owner, id, choice->order[i]))
            return true;
    return false;
}

static bool is_too_slow(choice_t *choice, const choice_command_t *command, double speed, double run_s)
{
    double at_worst_s = run_s * (1 + CAUTION * command->estimate.spread);
    return at_worst_s + command->behind_s > choice->horizon_s &&
           run_s > best_later(choice, command, speed).end_s;
}

// Returns false once the node has been spared for too long.
static bool spare(choice_t *choice, choice_node_t *node, double run_s)
{
    if (node->spared_round == 0 || node->spared_round + 1 < choice->round)
        node->spared_since_s = choice->now_s;
    node->spared_round = choice->round;
    if (choice->now_s - node->spared_since_s > PATIENCE * run_s)
        return false;
    choice->wake_s = fmin(choice->wake_s, choice->now_s + fmax(LEAST_WAKE_S, WAKE_SHARE * run_s));
    return true;
}

typedef struct {
    choice_t *choice;
    const choice_command_t *command;
    uint32_t *best;
    double *best_cost_s;
} search_t;

// A node that the command would not crowd is better than any slower one.
static bool visit(const void *visitor, uint32_t id)
{
    const search_t *search = visitor;
    choice_t *choice = search->choice;
    const choice_command_t *command = search->command;
    const estimate_t *estimate = &command->estimate;
    choice->steps++;
    if (id >= choice->count || !choice->user->suits(choice->owner, command->id, id))
        return true;
    choice_node_t *node = choice->nodes[id];
    if (node->is_needed && suits_unneeded(choice, command->id))
        return false;

    double alone_s = outlook_alone_s(&node->outlook, estimate);
    double load = outlook_load(&node->outlook, estimate, command->needs.cpus);
    double crowding = outlook_crowding(&node->outlook, load);
    double delay_s = (crowding - 1) * estimate->length_s * estimate->computing / node->outlook.speed;
    bool crowds = crowding > CROWDED && load > (CROWDED - 1) * node->outlook.paid_cpus;
    bool is_in_way = id == choice->cleared && alone_s + delay_s > choice->cleared_s;
    bool should_wait = estimate->is_known &&
                       (is_in_way || (alone_s > SHORT_S && crowds) ||
                        is_too_slow(choice, command, node->outlook.speed, alone_s + delay_s - SHORT_S));
    // The others lose as much time as the newcomer.
    double cost_s = alone_s + 2 * delay_s;
    if (should_wait && spare(choice, node, cost_s)) {
        if (*search->best == CHOICE_NONE)
            *search->best = CHOICE_WAIT;
    } else if (cost_s < *search->best_cost_s) {
        *search->best = id;
        *search->best_cost_s = cost_s;
    }
    return crowds || is_in_way;
}

uint32_t choice_make(choice_t *choice, const choice_command_t *command)
{
    uint32_t best = CHOICE_NONE;
    double best_cost_s = INFINITY;
    choice->user->visit_room(choice->owner, command->needs, visit,
                             &(search_t){choice, command, &best, &best_cost_s});
    if (best == CHOICE_WAIT)
        promise(choice, command, best_later(choice, command, 0));
    return best;
}
