// SPDX-License-Identifier: GPL-2.0-or-later
#include "runs.h"

#include <string.h>

#include "client.h"
#include "dice.h"
#include "faults.h"
#include "verdict.h"
#include "worker.h"
#include "workload.h"

typedef struct {
    run_plan_t plan;
    process_t *process;
    uint32_t starts[RUNS_MOST_COMMANDS], losses[RUNS_MOST_COMMANDS], endings[RUNS_MOST_COMMANDS];
    bool has_succeeded;
} ledger_t;

static struct {
    const cluster_plan_t *cluster;
    ledger_t each[RUNS_CLIENTS];
} runs;

const run_plan_t *runs_plan(uint32_t client)
{
    return &runs.each[client].plan;
}

void runs_note_start(uint32_t client, uint32_t command)
{
    ledger_t *ledger = &runs.each[client];
    if (ledger->starts[command]++ > ledger->losses[command])
        verdict_fail("command %u of client %u runs again, though its worker was not lost", command, client);
    faults_note(MOMENT_ITEM);
}

void runs_note_loss(uint32_t client, uint32_t command)
{
    if (!faults_struck()->harmful)
        verdict_fail("client %u hears of a loss, though there was none", client);
    runs.each[client].losses[command]++;
}

void runs_note_ending(uint32_t client, uint32_t command)
{
    ledger_t *ledger = &runs.each[client];
    if (ledger->endings[command]++ > 0 || ledger->starts[command] == 0)
        verdict_fail("command %u of client %u ends twice, or without having run", command, client);
}

void runs_note_success(uint32_t client)
{
    ledger_t *ledger = &runs.each[client];
    verdict_trace("client %u succeeds", client);
    ledger->has_succeeded = true;
    for (uint32_t command = 0; command < ledger->plan.commands; command++)
        if (ledger->endings[command] != 1)
            verdict_fail("client %u succeeds without command %u", client, command);
}

// The first client has started the brokers, so it is on the root's host, and sees its list through.
static run_plan_t draw_run(bool is_first)
{
    run_plan_t plan = {.commands = 1 + dice_below(RUNS_MOST_COMMANDS), .host = runs.cluster->nodes};
    plan.most_slots = dice_one_in(4) ? 1 + dice_below(runs.cluster->ranks) : 0;
    plan.depth = 1 + dice_below(CLIENT_MOST_DEPTH);
    plan.command_s = dice_scale(1e-3, 0.3);
    plan.output_bytes = dice_scale(2, dice_one_in(50) ? RUNS_MOST_OUTPUT_BYTES : 2000);
    if (!is_first) {
        plan.delay_s = dice_scale(1e-4, 0.1);
        plan.quits_after = dice_one_in(5) ? 1 + dice_below(plan.commands) : 0;
        plan.host = dice_one_in(4) ? dice_below(runs.cluster->nodes) : plan.host;
    }
    verdict_trace("a client on h%u with %u commands of %.3g s, which quits after %u", plan.host,
                  plan.commands, plan.command_s, plan.quits_after);
    return plan;
}

static void start(void)
{
    memset(&runs, 0, sizeof runs);
    runs.cluster = cluster_start(worker_start);
    uint32_t commands = 0;
    for (uint32_t client = 0; client < RUNS_CLIENTS; client++) {
        runs.each[client].plan = draw_run(client == 0);
        runs.each[client].process = client_start(client, runs.cluster->nodes);
        commands += runs.each[client].plan.commands;
    }
    faults_begin(runs.cluster, commands, 2 * RUNS_CLIENTS);
}

// The job ends with its last client, and its workers are killed.
static bool tend(void)
{
    for (const ledger_t *ledger = runs.each; ledger < runs.each + RUNS_CLIENTS; ledger++)
        if (process_is_alive(ledger->process) && !cluster_is_given_up(ledger->plan.host))
            return true;
    for (uint32_t rank = 0; rank < runs.cluster->ranks; rank++)
        process_end(cluster_task(rank));
    return false;
}

static bool judge(void)
{
    for (const ledger_t *ledger = runs.each; ledger < runs.each + RUNS_CLIENTS; ledger++)
        if (!ledger->has_succeeded && !ledger->plan.quits_after)
            return false;
    return true;
}

static bool should_survive(void)
{
    const faults_struck_t *struck = faults_struck();
    return !struck->fatal && struck->harmful < runs.cluster->nodes &&
           runs.each[1].plan.host == runs.cluster->nodes;
}

const workload_t RUNS_WORKLOAD = {start, tend, judge, should_survive};
