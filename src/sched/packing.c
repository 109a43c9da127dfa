// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/packing.h"

#include <math.h>
#include <stdlib.h>

// Usual commands are over after so many times their mean. That mean may be at most this share of the run.
static const double PATIENCE = 2, MOST_SHARE = 0.25;
// A shorter delay may be the network's or the kernel's, and says nothing of the command.
static const double LEAST_PATIENCE_S = 0.25;
// Ever fewer nodes take the last commands, which so start in a few rounds.
static const double MOST_ROUNDS = 4;

// A last command on any other node holds two: that one, and home.
static double worth(const packing_node_t *node)
{
    return node->speed * (node->is_home ? 2 : 1);
}

static int compare_worth(const void *first, const void *second)
{
    const packing_node_t *a = first, *b = second;
    if (worth(a) != worth(b))
        return worth(a) > worth(b) ? -1 : 1;
    return a->id < b->id ? -1 : 1;
}

void packing_rank(packing_node_t *nodes, size_t count)
{
    qsort(nodes, count, sizeof *nodes, compare_worth);
}

void packing_choose(packing_node_t *nodes, size_t count, packing_demand_t demand)
{
    uint64_t slots = 0, idle = 0, prompt = 0; // of the nodes so far
    for (packing_node_t *node = nodes; node < nodes + count; node++) {
        // A retry, or the command of a lost worker, needs somewhere to go.
        if (demand.waiting == 0)
            node->verdict = node->busy > 0 || node->is_home ? PACKING_OPEN : PACKING_SPARE;
        else if (idle >= demand.waiting || slots >= demand.most_busy)
            node->verdict = PACKING_SPARE;
        else
            node->verdict = demand.is_patient && prompt >= demand.waiting ? PACKING_RESERVE : PACKING_OPEN;
        slots += node->slots;
        prompt += node->slots > node->held_up ? node->slots - node->held_up : 0;
        idle += node->slots > node->busy ? node->slots - node->busy : 0;
    }
}

packing_patience_t packing_patience(double mean_s, double elapsed_s)
{
    if (mean_s > MOST_SHARE * elapsed_s)
        return (packing_patience_t){0};
    double each_s = fmax(LEAST_PATIENCE_S, PATIENCE * mean_s);
    return (packing_patience_t){each_s, fmin(MOST_ROUNDS * each_s, PATIENCE * MOST_SHARE * elapsed_s)};
}
