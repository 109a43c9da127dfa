// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/summary.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/command.h"
#include "sdwm/run/farm/line.h"

enum {
    SHOWN_COMMAND_BYTES = 200
};

typedef struct {
    double cpu_s, run_s, run_squares;
} times_t;

static struct {
    times_t *times; // by node
    struct {
        uint64_t number;
        double run_s;
        uint32_t node;
        char command[SHOWN_COMMAND_BYTES + sizeof "..."];
    } longest;
} summary;

// A command that no node gets the credit for still ran somewhere, and the report counts it among the items.
static node_t *last_node_of(farm_t *farm, const job_t *job)
{
    uint32_t id = farm->node_count - 1;
    while (id > 0 && strcmp(farm->nodes[id].name, job->host) != 0)
        id--;
    return &farm->nodes[id];
}

static void note_longest(const job_t *job, uint32_t node)
{
    const char *command = job->text.command;
    int length = strnlen(command, SHOWN_COMMAND_BYTES);
    while (length > 0 && (command[length] & 0xc0) == 0x80)
        length--;
    snprintf(summary.longest.command, sizeof summary.longest.command, "%.*s%s", length, command,
             command[length] ? "..." : "");
    summary.longest.number = job->text.number;
    summary.longest.run_s = job->ending.run_s;
    summary.longest.node = node;
}

void summary_note(farm_t *farm, const job_t *job, node_t *node)
{
    if (!node)
        node = last_node_of(farm, job);
    if (!summary.times)
        summary.times = run_need(calloc(farm->node_count, sizeof *summary.times));
    node->settled++;
    times_t *times = &summary.times[node - farm->nodes];
    times->cpu_s += job->ending.cpu_s;
    times->run_s += job->ending.run_s;
    times->run_squares += job->ending.run_s * job->ending.run_s;
    if (job->ending.run_s > summary.longest.run_s)
        note_longest(job, node - farm->nodes);
}

void summary_send(const farm_t *farm, bool is_whole, int signal)
{
    wire_writer_t body = {0};
    wire_put_string(&body, farm->set_aside);
    wire_put_u8(&body, is_whole);
    wire_put_u8(&body, signal);
    char command[WIRE_COMMAND_BYTES];
    wire_command_of(getpid(), command);
    wire_put_string(&body, command);
    wire_put_u64(&body, farm->ledger.counts.failed);
    wire_put_u64(&body, summary.longest.number);
    wire_put_double(&body, summary.longest.run_s);
    wire_put_u32(&body, summary.longest.node);
    wire_put_string(&body, summary.longest.command);
    for (uint32_t i = 0; i < farm->node_count; i++) {
        times_t times = summary.times ? summary.times[i] : (times_t){0};
        wire_put_u64(&body, farm->nodes[i].settled);
        wire_put_double(&body, times.cpu_s);
        wire_put_double(&body, times.run_s);
        wire_put_double(&body, times.run_squares);
        wire_put_double(&body, farm->nodes[i].busy_s);
        wire_put_strip(&body, &farm->nodes[i].busy);
        wire_put_strip(&body, &farm->nodes[i].wasted);
    }
    line_send(WIRE_STOP, &body);
}
