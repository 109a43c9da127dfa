// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/summary.h"

#include <stdlib.h>

#include "report/peaks.h"
#include "sdwm/client/common.h"

struct summary {
    const crew_t *crew;
    struct {
        uint64_t number;
        double run_s;
        uint32_t node;
        report_brief_t command;
    } longest;
    report_peaks_t peaks;
    run_tally_t *tallies; // by node
};

summary_t *summary_create(const crew_t *crew)
{
    summary_t *summary = sdwm_need(calloc(1, sizeof *summary));
    summary->crew = crew;
    summary->tallies = sdwm_need(calloc(crew->host_count, sizeof *summary->tallies));
    return summary;
}

void summary_add_host(summary_t *summary)
{
    uint32_t count = summary->crew->host_count;
    summary->tallies = sdwm_need(reallocarray(summary->tallies, count, sizeof *summary->tallies));
    summary->tallies[count - 1] = (run_tally_t){0};
}

static void note_longest(summary_t *summary, const job_t *job, uint32_t node)
{
    summary->longest.command = report_brief(job->text.command);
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
    if (!report_peaks_add(&summary->peaks, &(report_peak_t){job->text.number, job->text.command, host->name,
                                                            .bytes = job->ending.peak_bytes}))
        sdwm_die("out of memory");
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

static wire_writer_t put_peaks(const report_peaks_t *peaks)
{
    wire_writer_t list = {0};
    for (size_t i = 0; i < peaks->count; i++) {
        const report_peak_t *peak = &peaks->largest[i];
        message_put(&list, MSG(run_peak, peak->number, peak->command, peak->node, peak->bytes));
    }
    if (list.failed)
        sdwm_die("out of memory");
    return list;
}

void summary_send(const summary_t *summary, run_close_t close)
{
    wire_writer_t tallies = {0};
    for (uint32_t id = 0; id < summary->crew->host_count; id++)
        put_tally(&tallies, summary->tallies[id], &summary->crew->hosts[id]);
    close.longest.number = summary->longest.number;
    close.longest.run_s = summary->longest.run_s;
    close.longest.node = summary->longest.node;
    close.longest.command = summary->longest.command.text;
    wire_writer_t peaks = put_peaks(&summary->peaks);
    close.peaks.measured = summary->peaks.measured;
    close.peaks.total_bytes = summary->peaks.total_bytes;
    close.peaks.largest = bytes_of(&peaks);
    close.tallies = bytes_of(&tallies);
    summary->crew->send((message_t){&run_close_type, &close});
    wire_writer_free(&tallies);
    wire_writer_free(&peaks);
}
