// SPDX-License-Identifier: GPL-2.0-or-later
#include "place/step.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "place/rank.h"

// A step's nodes are the job's already, so a small gain in speed costs nobody anything. Within this, Slurm's
// liking for idle nodes decides.
static const double NODE_CLASS_WIDTH = 0.04;

// To lay out tasks from a list, slurmctld compares each node with each task while it holds its locks.
enum {
    MAX_SHIFTED_TASKS = 1 << 14,
    MAX_SHIFTED_PAIRS = 1 << 22,
};

// A node, or the place for one more task on it.
typedef struct {
    double usable;
    uint32_t node;
    uint32_t rank;
    uint32_t before; // how much is on the node before this: the less, the better
} choice_t;

place_policy_t place_policy_named(const char *name)
{
    place_policy_t policy = PLACE_FAST;
    while (policy < PLACE_OFF && strcmp(name, place_policy_name(policy)) != 0)
        policy++;
    return policy;
}

static int by_speed(const void *left, const void *right)
{
    double a = ((const choice_t *)left)->usable, b = ((const choice_t *)right)->usable;
    return (a < b) - (a > b);
}

// Slurm's own order: round after round over the nodes.
static int by_turn(const void *left, const void *right)
{
    const choice_t *a = left, *b = right;
    if (a->before != b->before)
        return a->before < b->before ? -1 : 1;
    return (a->node > b->node) - (a->node < b->node);
}

static int by_rank(const void *left, const void *right)
{
    const choice_t *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return by_turn(left, right);
}

// Sorts the choices, fastest first, and gives those of near-equal speed one rank.
static void classify(choice_t *choices, size_t count, double width)
{
    qsort(choices, count, sizeof *choices, by_speed);
    for (size_t i = 0, leader = 0; i < count; i++) {
        if (choices[i].usable < choices[leader].usable * (1 - width))
            leader = i;
        choices[i].rank = leader;
    }
}

// What a node of unknown speed counts as: the geometric mean of the others.
static double neutral_speed(const wire_job_nodes_t *job)
{
    double sum = 0, known = 0;
    for (uint32_t i = 0; i < job->count; i++) {
        if (job->nodes[i].speed > 0) {
            sum += log(job->nodes[i].speed);
            known++;
        }
    }
    return known > 0 ? exp(sum / known) : 1;
}

static double usable_with(const wire_job_node_t *node, double neutral, double more_cpus)
{
    wire_job_node_t rated = *node;
    if (!(rated.speed > 0))
        rated.speed = neutral;
    return wire_job_node_usable(&rated, node->step_cpus + more_cpus);
}

bool place_step_nodes_differ(const wire_job_nodes_t *job)
{
    double neutral = neutral_speed(job), least = INFINITY, most = 0;
    for (const wire_job_node_t *node = job->nodes; node < job->nodes + job->count; node++) {
        double usable = usable_with(node, neutral, node->cpus - MIN(node->step_cpus, node->cpus));
        least = fmin(least, usable);
        most = fmax(most, usable);
    }
    return least < most * (1 - NODE_CLASS_WIDTH);
}

static uint32_t free_cpus(const place_step_t *step, uint32_t index)
{
    const wire_job_node_t *node = &step->job->nodes[index];
    if (step->takes_whole_nodes && node->step_cpus)
        return 0;
    return node->cpus - MIN(node->step_cpus, node->cpus);
}

// Two tasks on one core would each be slower than the node's speed says.
static uint32_t most_tasks(const place_step_t *step, uint32_t index)
{
    return free_cpus(step, index) / MAX(step->job->nodes[index].threads, 1) / step->cpus_per_task;
}

static bool can_shift_tasks(const place_step_t *step)
{
    return step->may_shift_tasks && step->policy != PLACE_THRIFTY && step->policy != PLACE_OFF &&
           step->node_count > 1 && step->tasks > step->node_count && step->tasks <= MAX_SHIFTED_TASKS &&
           (uint64_t)step->tasks * step->node_count <= MAX_SHIFTED_PAIRS;
}

// Lists the places for each offered node's second and later tasks, if `places` is not NULL, and counts them.
static size_t list_places(const place_step_t *step, choice_t *places)
{
    double neutral = neutral_speed(step->job);
    size_t count = 0;
    for (uint32_t i = 0; i < step->job->count; i++) {
        uint32_t most = step->nodes[i].offered ? MIN(most_tasks(step, i), step->tasks) : 0;
        for (uint32_t before = 1; before < most; before++, count++) {
            double cpus = (before + 1.0) * step->cpus_per_task;
            if (places)
                places[count] = (choice_t){usable_with(&step->job->nodes[i], neutral, cpus), i, 0, before};
        }
    }
    return count;
}

// Whether the first `taken` places are those that Slurm would fill.
static bool is_even_spread(const choice_t *places, size_t count, size_t taken)
{
    const choice_t *last = places;
    for (size_t i = 0; i < taken; i++)
        if (by_turn(&places[i], last) > 0)
            last = &places[i];
    for (size_t i = taken; i < count; i++)
        if (by_turn(&places[i], last) < 0)
            return false;
    return true;
}

// Sets `tasks` on the offered nodes: one each, and the others where they run fastest, up to one for each
// core. Returns false, with none set, if that is no better than Slurm's even spread.
static bool shift_tasks(const place_step_t *step)
{
    uint32_t usable_nodes = 0;
    for (uint32_t i = 0; i < step->job->count; i++) {
        step->nodes[i].tasks = 0;
        usable_nodes += step->nodes[i].offered && most_tasks(step, i) > 0;
    }
    if (!can_shift_tasks(step) || usable_nodes != step->node_count)
        return false;
    size_t count = list_places(step, NULL), taken = step->tasks - step->node_count;
    choice_t *places = count > taken ? calloc(count, sizeof *places) : NULL;
    if (!places)
        return false;
    list_places(step, places);
    classify(places, count, PLACE_CLASS_WIDTH);
    qsort(places, count, sizeof *places, by_rank);
    bool shifts = !is_even_spread(places, count, taken);
    for (uint32_t i = 0; shifts && i < step->job->count; i++)
        step->nodes[i].tasks = step->nodes[i].offered;
    for (size_t i = 0; shifts && i < taken; i++)
        step->nodes[places[i].node].tasks++;
    free(places);
    return shifts;
}

bool place_step_has_choice(const place_step_t *step)
{
    uint32_t allowed = 0, required = 0;
    uint64_t places = 0;
    for (uint32_t i = 0; i < step->job->count; i++) {
        allowed += !step->nodes[i].excluded;
        required += step->nodes[i].required;
        places += most_tasks(step, i);
    }
    return step->policy != PLACE_OFF && required <= step->node_count &&
           ((required < step->node_count && step->node_count < allowed) ||
            (can_shift_tasks(step) && step->tasks < places));
}

// The nodes that the user has left open, best first.
typedef struct {
    const place_step_t *step;
    choice_t *choices;
    size_t count;
    uint32_t needed;     // how many of them the step takes
    uint64_t least_cpus; // a node with fewer free has no room
} ranking_t;

static bool has_room(const ranking_t *ranking, size_t position)
{
    return free_cpus(ranking->step, ranking->choices[position].node) >= ranking->least_cpus;
}

// How many of the first choices it takes to have `wanted` with room; more than there are, if none do.
static size_t span_of(const ranking_t *ranking, size_t wanted)
{
    size_t span = 0;
    for (; wanted && span < ranking->count; span++)
        wanted -= has_room(ranking, span);
    return span + (wanted > 0);
}

static size_t count_with_room(const ranking_t *ranking, size_t span)
{
    size_t count = 0;
    for (size_t i = 0; i < span; i++)
        count += has_room(ranking, i);
    return count;
}

// A lock-step program goes at the pace of the slowest node that it must take, so it leaves faster ones to
// other steps.
static void rank_evenly(ranking_t *ranking, double slowest_required)
{
    size_t span = span_of(ranking, ranking->needed);
    if (span == 0 || span > ranking->count)
        return;
    while (span < ranking->count && ranking->choices[span].usable >= slowest_required)
        span++;
    uint32_t pace = ranking->choices[span - 1].rank;
    for (choice_t *choice = ranking->choices; choice < ranking->choices + ranking->count; choice++)
        if (choice->rank <= pace)
            choice->rank = pace - choice->rank;
}

static void rank_thriftily(ranking_t *ranking)
{
    for (choice_t *choice = ranking->choices; choice < ranking->choices + ranking->count; choice++)
        choice->rank = choice->usable < ranking->step->least_speed ? ranking->count + 1 + choice->rank
                                                                   : ranking->count - choice->rank;
}

static void rank_nodes(ranking_t *ranking)
{
    const place_step_t *step = ranking->step;
    uint64_t cpus = (uint64_t)step->tasks * step->cpus_per_task, most_free = 0;
    double neutral = neutral_speed(step->job), slowest_required = INFINITY;
    for (uint32_t i = 0; i < step->job->count; i++) {
        const wire_job_node_t *node = &step->job->nodes[i];
        double usable = usable_with(node, neutral, ceil((double)cpus / step->node_count));
        most_free = MAX(most_free, free_cpus(step, i));
        if (step->nodes[i].required) {
            ranking->needed--;
            slowest_required = fmin(slowest_required, usable);
        } else if (!step->nodes[i].excluded) {
            ranking->choices[ranking->count++] = (choice_t){usable, i, 0, node->step_cpus};
        }
    }
    uint64_t elsewhere = most_free * (step->node_count - 1);
    ranking->least_cpus = MAX(step->cpus_per_task, cpus - MIN(cpus, elsewhere));
    classify(ranking->choices, ranking->count, NODE_CLASS_WIDTH);
    if (step->policy == PLACE_EVEN)
        rank_evenly(ranking, slowest_required);
    else if (step->policy == PLACE_THRIFTY)
        rank_thriftily(ranking);
    qsort(ranking->choices, ranking->count, sizeof *ranking->choices, by_rank);
}

// Good nodes that seem full may have room by now, so they are in an offer unless it is to be exact.
static void offer(const ranking_t *ranking, size_t span, bool only_with_room)
{
    const place_step_t *step = ranking->step;
    for (uint32_t i = 0; i < step->job->count; i++) {
        step->nodes[i].offered = step->nodes[i].required;
        step->nodes[i].tasks = 0;
    }
    for (size_t i = 0; i < span; i++)
        step->nodes[ranking->choices[i].node].offered = !only_with_room || has_room(ranking, i);
}

static size_t end_of_rank(const ranking_t *ranking, size_t span)
{
    while (span < ranking->count && ranking->choices[span].rank == ranking->choices[span - 1].rank)
        span++;
    return span;
}

static bool run_trials(const ranking_t *ranking)
{
    const place_step_t *step = ranking->step;
    size_t span = span_of(ranking, ranking->needed), with_room = count_with_room(ranking, ranking->count);
    if (span > ranking->count)
        return false;
    offer(ranking, span, true);
    int trials = shift_tasks(step);
    if (trials && step->try(step->context))
        return true;
    if (span == 0)
        return false;
    // Slurm takes offered nodes in its own order. So a whole rank, among which steps that start together can
    // spread, comes first only if it would crowd out no better node.
    if (ranking->choices[span_of(ranking, 1) - 1].rank == ranking->choices[span - 1].rank)
        span = end_of_rank(ranking, span);
    for (int refusals = 0; trials < PLACE_STEP_MAX_TRIALS && span < ranking->count; trials++, refusals++) {
        size_t offered = count_with_room(ranking, span);
        if (offered == with_room)
            break;
        offer(ranking, span, false);
        if (step->try(step->context))
            return true;
        span = end_of_rank(ranking, span_of(ranking, offered + (1U << MAX(refusals - 1, 0))));
    }
    return false;
}

bool place_step(const place_step_t *step)
{
    ranking_t ranking = {.step = step, .needed = step->node_count};
    if (!place_step_has_choice(step) ||
        !(ranking.choices = calloc(step->job->count, sizeof *ranking.choices)))
        return false;
    rank_nodes(&ranking);
    bool taken = run_trials(&ranking);
    free(ranking.choices);
    return taken;
}
