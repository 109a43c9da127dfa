// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/summary.h"

#include <stdlib.h>

#include "sdwm/client/common.h"

enum {
    SHOWN_COMMAND_BYTES = 200
};

struct summary {
    const crew_t *crew;
    struct {
        uint64_t number;
        double run_s;
        uint32_t node;
        char command[SHOWN_COMMAND_BYTES + sizeof "..."];
    } longest;
    run_tally_t tallies[]; // by node
};

summary_t *summary_create(const crew_t *crew)
{
    summary_t *summary = sdwm_need(calloc(1, sizeof *summary + crew->host_count * sizeof(run_tally_t)));
    summary->crew = crew;
    return summary;
}

static void note_longest(summary_t *summary, const job_t *job, uint32_t node)
{
    const char *command = job->text.command;
    int length = strnlen(command, SHOWN_COMMAND_BYTES);
    while (length > 0 && (command[length] & 0xc0) == 0x80)
        length--;
    snprintf(summary->longest.command, sizeof summary->longest.command, "%.*s%s", length, command,
             command[length] ? "..." : "");
    summary->longest.number = job->text.number;
    summary->longest.run_s = job->ending.run_s;
    summary->longest.node = node;
}

void summary_note(summary_t *summary, const job_t *job, const host_t *host)
{
    run_tally_t *tally = &summary->tallies[host - summary->crew->hosts];
    tally->commands++;
    tally->cpu_s += job->ending.cpu_s;
    tally->run_s += job->ending.run_s;
    tally->run_squares += job->ending.run_s * job->ending.run_s;
    if (job->ending.run_s > summary->longest.run_s)
        note_longest(summary, job, host - summary->crew->hosts);
}

static void put_tally(wire_writer_t *list, run_tally_t tally, const host_t *host)
{
    wire_writer_t busy = {0}, wasted = {0};
    wire_put_strip(&busy, &host->busy);
    wire_put_strip(&wasted, &host->wasted);
    tally.busy_s = host->busy_s;
    tally.busy = bytes_of(&busy);
    tally.wasted = bytes_of(&wasted);
    message_put(list, (message_t){&run_tally_type, &tally});
    if (list->failed || busy.failed || wasted.failed)
        sdwm_die("out of memory");
    wire_writer_free(&busy);
    wire_writer_free(&wasted);
}

void summary_send(const summary_t *summary, run_close_t close)
{
    wire_writer_t tallies = {0};
    for (uint32_t id = 0; id < summary->crew->host_count; id++)
        put_tally(&tallies, summary->tallies[id], &summary->crew->hosts[id]);
    close.longest.number = summary->longest.number;
    close.longest.run_s = summary->longest.run_s;
    close.longest.node = summary->longest.node;
    close.longest.command = summary->longest.command;
    close.tallies = bytes_of(&tallies);
    summary->crew->send((message_t){&run_close_type, &close});
    wire_writer_free(&tallies);
}
