// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/quiet.h"

sched_quiet_t sched_quiet_begin(sched_quiet_node_t *nodes, size_t count)
{
    return (sched_quiet_t){.nodes = nodes, .count = count, .in_state[SCHED_BUSY] = count};
}

static void set_state(sched_quiet_t *quiet, sched_quiet_node_t *node, sched_state_t state)
{
    quiet->in_state[node->state]--;
    quiet->in_state[node->state = state]++;
}

// A retired node may have been the only way from the producers to the idle nodes.
static bool is_stuck(sched_quiet_t *quiet)
{
    size_t stalled = quiet->in_state[SCHED_STALLED];
    if (!stalled || (stalled < quiet->count && !quiet->in_state[SCHED_RETIRED]))
        return false;
    for (size_t i = 0; i < quiet->count; i++)
        if (quiet->nodes[i].state == SCHED_STALLED)
            set_state(quiet, &quiet->nodes[i], SCHED_BUSY);
    return true;
}

sched_verdict_t sched_quiet_note(sched_quiet_t *quiet, size_t index, sched_quiet_node_t news)
{
    sched_quiet_node_t *node = &quiet->nodes[index];
    quiet->probing &= news.state == SCHED_IDLE && news.sent == node->sent && news.received == node->received;
    quiet->answers += news.probe == quiet->probe && node->probe != quiet->probe;
    quiet->in_flight += (news.sent - node->sent) - (news.received - node->received);
    set_state(quiet, node, news.state);
    *node = news;
    if (is_stuck(quiet))
        return SCHED_GROW;
    size_t idle = quiet->in_state[SCHED_IDLE];
    if (idle + quiet->in_state[SCHED_RETIRED] < quiet->count || quiet->in_flight != 0)
        return SCHED_GO_ON;
    if (quiet->count == 1 || (quiet->probing && quiet->answers == idle))
        return SCHED_FINISHED;
    if (quiet->probing)
        return SCHED_GO_ON;
    quiet->probing = true;
    quiet->probe++;
    quiet->answers = 0;
    return SCHED_PROBE;
}
