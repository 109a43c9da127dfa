// SPDX-License-Identifier: GPL-2.0-or-later
// The lists of commands that the modelled clients run at once on a job's workers, and the ledger by which
// they are judged.
#ifndef DWM_TESTS_FAULTS_RUNS_H
#define DWM_TESTS_FAULTS_RUNS_H

#include "cluster.h"
#include "services/commands/messages.h"

#define RUNS_SOCKET "workers"

enum {
    RUNS_CLIENTS = 2,
    RUNS_MOST_COMMANDS = 40,
    RUNS_MOST_OUTPUT_BYTES = 80 << 10,
};

typedef struct {
    uint32_t commands;
    uint32_t most_slots, depth; // the second counts the commands that it keeps in a slot
    uint32_t quits_after;       // so many commands, without closing its run; or 0
    uint32_t host;              // a node's, if it calls through that node's broker
    double delay_s, command_s;
    size_t output_bytes;
} run_plan_t;

const run_plan_t *runs_plan(uint32_t client);
// A command's output begins with these two numbers, a byte each.
void runs_note_start(uint32_t client, uint32_t command);
// The client has heard that the command's worker is lost, so it may start once more.
void runs_note_loss(uint32_t client, uint32_t command);
void runs_note_ending(uint32_t client, uint32_t command);
// The root has confirmed the end of a whole run.
void runs_note_success(uint32_t client);

#endif
