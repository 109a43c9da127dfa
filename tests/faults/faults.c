// SPDX-License-Identifier: GPL-2.0-or-later
#include "faults.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "common/clock.h"
#include "dice.h"
#include "network.h"
#include "verdict.h"
#include "wraps.h"

enum {
    MOST_FAULTS = 4
};

// Even if all of a schedule's pauses follow each other, no node flees from its parent.
static const double LONGEST_PAUSE_S = 0.4;
// Outages lie on both sides of every limit on silence but that for shared nodes.
static const double SHORTEST_OUTAGE_S = 1, LONGEST_OUTAGE_S = 40;

typedef struct {
    fault_kind_t kind;
    moment_t moment;
    uint32_t count; // of such moments before it
    double delay_s;
    watch_t *timer;
    const stream_t *flipped;
} fault_t;

static struct {
    const cluster_plan_t *cluster;
    fault_t each[MOST_FAULTS];
    uint32_t count, moments[MOMENT_KINDS];
    faults_struck_t struck;
} faults;

static double draw_outage_s(void)
{
    return dice_one_in(3) ? INFINITY : dice_scale(SHORTEST_OUTAGE_S, LONGEST_OUTAGE_S);
}

// Most nodes are leaves, so this leans towards relays.
static uint32_t pick_node(void)
{
    uint32_t node = dice_below(faults.cluster->nodes);
    return network_callers(node) ? node : dice_below(faults.cluster->nodes);
}

static bool silence(stream_t *link, double duration_s)
{
    verdict_trace("the link from h%u to h%u is silent for %.3g s", link->peer->host, link->host, duration_s);
    stream_silence(link, clock_now_s() + duration_s);
    stream_silence(link->peer, clock_now_s() + duration_s);
    return true;
}

static bool stop(uint32_t host, double duration_s)
{
    verdict_trace("the broker on h%u is stopped for %.3g s", host, duration_s);
    process_stop(cluster_broker(host), duration_s);
    if (isinf(duration_s))
        cluster_give_up(host);
    return process_is_alive(cluster_broker(host));
}

static bool cut(uint32_t host, double duration_s)
{
    verdict_trace("h%u is cut off for %.3g s", host, duration_s);
    network_cut_host(host, clock_now_s() + duration_s);
    return true;
}

static bool kill_process(process_t *process, const char *what, uint32_t number)
{
    if (!process_is_alive(process))
        return false;
    verdict_trace("%s%u is killed", what, number);
    process_end(process);
    return true;
}

static bool bring_owner(uint32_t node)
{
    for (uint32_t i = 0; i < faults.cluster->nodes && !faults.cluster->each[node].is_shared; i++)
        node = (node + 1) % faults.cluster->nodes;
    if (!faults.cluster->each[node].is_shared)
        return false;
    double duration_s = dice_scale(0.3, 10);
    verdict_trace("the owner needs h%u for %.3g s", node, duration_s);
    wraps_bring_owner(node, clock_now_s() + duration_s);
    return true;
}

static bool strike_link(fault_t *fault, stream_t *link)
{
    switch (fault->kind) {
    case FAULT_DELAY:
        link->latency_s = dice_scale(faults.cluster->latency_s, LONGEST_PAUSE_S / 2);
        verdict_trace("the link from h%u to h%u takes %.3g s", link->peer->host, link->host, link->latency_s);
        return true;
    case FAULT_PAUSE:
        return silence(link, dice_scale(1e-3, LONGEST_PAUSE_S));
    case FAULT_CLOSE_LINK:
        verdict_trace("the link from h%u to h%u is reset", link->peer->host, link->host);
        stream_break(link, ECONNRESET);
        stream_break(link->peer, ECONNRESET);
        return true;
    case FAULT_SILENCE_LINK:
        return silence(link, draw_outage_s());
    default:
        fault->flipped = link;
        return link->wants_flip = true;
    }
}

// Returns whether it has found a target.
static bool strike(fault_t *fault)
{
    uint32_t root = faults.cluster->nodes, node = pick_node(), rank = dice_below(faults.cluster->ranks);
    stream_t *link = network_pick_link();
    if (fault->kind == FAULT_PAUSE && dice_one_in(2))
        return stop(node, dice_scale(1e-3, LONGEST_PAUSE_S));
    switch (fault->kind) {
    case FAULT_OWNER:
        return bring_owner(node);
    case FAULT_STOP_ROOT:
        // A broker that has not yet joined gives up after HANDSHAKE_TIMEOUT_S.
        return stop(root, dice_scale(1e-2, fault->moment == MOMENT_ITEM ? LONGEST_OUTAGE_S : 4));
    case FAULT_KILL_TASK:
        return kill_process(cluster_task(rank), "rank ", rank);
    case FAULT_KILL_BROKER:
        return kill_process(cluster_broker(node), "the broker on h", node);
    case FAULT_STOP_BROKER:
        return stop(node, draw_outage_s());
    case FAULT_CUT_NODE:
        return cut(node, draw_outage_s());
    case FAULT_CUT_ROOT:
        return cut(root, draw_outage_s());
    case FAULT_KILL_ROOT:
        return kill_process(cluster_broker(root), "the root on h", root);
    default:
        return link && strike_link(fault, link);
    }
}

static void on_due(void *owner)
{
    fault_t *fault = owner;
    if (strike(fault)) {
        faults.struck.of_kind[fault->kind]++;
        faults.struck.harmful += fault->kind >= FAULT_FIRST_HARMFUL;
        faults.struck.fatal += fault->kind >= FAULT_FIRST_FATAL;
        if (fault->kind >= FAULT_FIRST_HARMFUL)
            faults.struck.items_before_harm = faults.moments[MOMENT_ITEM];
    }
    faults_note(MOMENT_FAULT);
}

void faults_note(moment_t moment)
{
    for (fault_t *fault = faults.each; fault < faults.each + faults.count; fault++)
        if (fault->moment == moment && fault->count == faults.moments[moment])
            watch_after(fault->timer, fault->delay_s);
    faults.moments[moment]++;
}

static fault_kind_t draw_kind(bool is_harmless)
{
    if (faults.cluster->has_shared && dice_one_in(2))
        return FAULT_OWNER;
    if (is_harmless || dice_one_in(5))
        return dice_below(FAULT_FIRST_HARMFUL);
    if (dice_one_in(20))
        return FAULT_FIRST_FATAL + dice_below(FAULT_KINDS - FAULT_FIRST_FATAL);
    if (dice_one_in(5))
        return FAULT_KILL_TASK;
    return FAULT_FIRST_HARMFUL + dice_below(FAULT_FIRST_FATAL - FAULT_FIRST_HARMFUL);
}

// A later fault often follows an earlier one closely, so as to hit the recovery.
static void draw_moment(fault_t *fault, uint32_t items, uint32_t phases)
{
    uint32_t earlier = fault - faults.each;
    fault->delay_s = dice_up_to(8 * faults.cluster->latency_s);
    if (earlier > 0 && dice_one_in(2)) {
        fault->moment = MOMENT_FAULT;
        fault->count = dice_below(earlier);
        fault->delay_s += dice_one_in(3) ? dice_up_to(10) : 0;
    } else if (dice_one_in(10)) {
        fault->moment = MOMENT_START;
        fault->delay_s *= 4;
    } else if (dice_one_in(4)) {
        fault->moment = MOMENT_PHASE;
        fault->count = dice_below(phases);
    } else {
        fault->moment = MOMENT_ITEM;
        fault->count = dice_below(items);
    }
}

static void fate_main(void *unused)
{
    faults_note(MOMENT_START);
}

void faults_begin(const cluster_plan_t *cluster, uint32_t items, uint32_t phases)
{
    static const process_handler_t handler = {0};
    memset(&faults, 0, sizeof faults);
    faults.cluster = cluster;
    faults.count = dice_one_in(20) ? 0 : 1 + dice_below(MOST_FAULTS);
    process_t *fate = process_start(cluster->nodes, 0, fate_main, &handler, NULL);
    bool is_harmless = dice_one_in(10);
    for (fault_t *fault = faults.each; fault < faults.each + faults.count; fault++) {
        fault->kind = draw_kind(is_harmless);
        fault->timer = watch_timer(fate, on_due, fault);
        draw_moment(fault, items, phases);
    }
}

void faults_check_flips(void)
{
    for (const fault_t *fault = faults.each; fault < faults.each + faults.count; fault++) {
        const stream_t *link = fault->flipped;
        if (link && link->is_open && link->flipped_end && link->read_bytes >= link->flipped_end)
            verdict_fail("h%u has read an altered record from h%u, and keeps the link", link->host,
                         link->peer->host);
    }
}

const faults_struck_t *faults_struck(void)
{
    return &faults.struck;
}

const char *fault_name(fault_kind_t kind)
{
    static const char *const NAMES[FAULT_KINDS] = {
        "delays",         "pauses",          "owners",      "stopped roots", "killed tasks",
        "killed brokers", "stopped brokers", "cut nodes",   "closed links",  "silent links",
        "flipped bytes",  "cut roots",       "killed roots"};
    return NAMES[kind];
}
