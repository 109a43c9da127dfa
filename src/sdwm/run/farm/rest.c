// SPDX-License-Identifier: GPL-2.0-or-later
// A node whose owner needs it gets no commands, and its workers soon hand back those that wait. One that is
// running crawls on, until nothing else is left: it is then killed, and run again elsewhere.
#include <inttypes.h>
#include <math.h>

#include "common/clock.h"
#include "sdwm/run/farm/farm.h"
#include "sdwm/run/ledger/progress.h"
#include "sdwm/run/run.h"

static const double LOOK_S = 0.25, LEAST_PATIENCE_S = 1;
enum {
    TOLD_EVICTIONS = 20
};

static void set_rest(farm_t *farm, node_t *node, bool rests)
{
    if (node->rests == rests)
        return;
    node->rests = rests;
    node->rests_since_s = clock_now_s();
    crew_open_or_close(farm, node);
}

// The root does not know which nodes are failing.
static void review(farm_t *farm)
{
    bool has_haven = false;
    for (uint32_t i = 0; i < farm->node_count && !has_haven; i++)
        has_haven = !farm->nodes[i].is_owned && suspects_is_clear(farm, &farm->nodes[i]);
    for (node_t *node = farm->nodes; node < farm->nodes + farm->node_count; node++)
        set_rest(farm, node, node->is_owned && has_haven);
}

void rest_note(farm_t *farm, uint32_t node, bool is_owned)
{
    farm->owned_nodes += is_owned - farm->nodes[node].is_owned;
    farm->nodes[node].is_owned = is_owned;
    review(farm);
}

bool rest_has_haven_for(const farm_t *farm, const job_t *job)
{
    for (const node_t *node = farm->nodes; node < farm->nodes + farm->node_count; node++)
        if (node->slots > 0 && !node->rests && verdict_allows(farm, job, node))
            return true;
    return false;
}

// The more of a command is done, the longer it is worth waiting for the owner to leave. An eviction also
// waits for as long as the earlier ones have lasted, or owners who come and go could keep a long command from
// ever being finished. With --speculate, a copy races the command instead.
static bool is_due_for_eviction(const farm_t *farm, const slot_t *slot, double now_s)
{
    const run_t *run = STAILQ_FIRST(&slot->runs);
    double since_s = fmax(slot_node(farm, slot)->rests_since_s, slot->began_s);
    double patience_s = fmax((since_s - slot->began_s) / 2, farm->evicted_s ? since_s - farm->evicted_s : 0);
    return !slot->is_evicted && run->job->holders == 1 &&
           now_s >= since_s + fmax(LEAST_PATIENCE_S, patience_s) &&
           (run->ticket >= 0 || rest_has_haven_for(farm, run->job));
}

static void evict(farm_t *farm, slot_t *slot, double now_s)
{
    const job_t *job = STAILQ_FIRST(&slot->runs)->job;
    deal_kill(farm, slot, job);
    slot->is_evicted = true;
    farm->evicted_s = farm->evicted_s ? farm->evicted_s : now_s;
    progress_hide();
    if (++farm->evictions <= TOLD_EVICTIONS)
        run_say("command %" PRIu64 " is stuck behind the owner of %s, so it starts again elsewhere",
                job->text.number, slot_node(farm, slot)->name);
}

double rest_tend(farm_t *farm)
{
    static double due_s;
    double now_s = clock_now_s();
    if (farm->owned_nodes == 0 || now_s < due_s)
        return farm->owned_nodes ? due_s : INFINITY;
    review(farm);
    slot_t *end = farm->slots + farm->slot_count;
    uint32_t room = 0;
    for (slot_t *slot = farm->slots; slot < end; slot++) {
        if (!slot->worker || !STAILQ_EMPTY(&slot->runs))
            continue;
        if (slot_node(farm, slot)->rests && crew_has_spare(farm))
            crew_relieve(farm, slot);
        room += node_is_open(slot_node(farm, slot));
    }
    // With -j, all slots may be stuck while spare workers have none.
    bool has_spares = crew_has_spare(farm);
    bool evicts = !farm->starts_no_more && (has_spares || !deal_has_waiting(farm));
    for (slot_t *slot = farm->slots; evicts && slot < end && (room > 0 || has_spares); slot++) {
        if (!slot->worker || !slot_node(farm, slot)->rests || STAILQ_EMPTY(&slot->runs) ||
            !is_due_for_eviction(farm, slot, now_s))
            continue;
        evict(farm, slot, now_s);
        room -= room > 0;
    }
    return due_s = now_s + LOOK_S;
}
