// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/commands/report.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "overlay/need.h"
#include "report/filename.h"
#include "services/commands/idle.h"

enum {
    // A report grows with the nodes, beyond what one message holds. The parts are small, so that it is
    // not only the largest jobs that depend on their joining.
    REPORT_PART_BYTES = 1 << 10
};

static bool are_tallies(bytes_t list)
{
    wire_reader_t tallies = bytes_reader(list);
    for (run_tally_t tally; message_next(&tallies, &run_tally_type, &tally);)
        continue;
    return !tallies.failed;
}

static void record_peaks(record_t *record, const run_close_t *summary)
{
    report_peaks_t peaks = {0};
    wire_reader_t list = bytes_reader(summary->peaks.largest);
    for (run_peak_t peak; message_next(&list, &run_peak_type, &peak);)
        need_room(report_peaks_add(
            &peaks, &(report_peak_t){peak.number, peak.command, peak.node, .bytes = peak.bytes}));
    peaks.measured = summary->peaks.measured;
    peaks.total_bytes = summary->peaks.total_bytes;
    record_add_peaks(record, &peaks);
    report_peaks_free(&peaks);
}

bool run_take_summary(run_t *run, const run_close_t *summary, bool has_no_worker)
{
    if (summary->longest.node >= run->nodes || !are_tallies(summary->tallies))
        return false;
    outcome_t *outcome = &run->outcome;
    outcome->is_told = true;
    outcome->is_whole = summary->is_whole;
    outcome->has_failures = summary->failed > 0;
    outcome->signal = summary->signal;
    outcome->has_no_worker = has_no_worker;
    snprintf(outcome->set_aside, sizeof outcome->set_aside, "%s", summary->set_aside);
    record_add_commands(run->record,
                        &(report_commands_t){summary->failed,
                                             {summary->longest.number, summary->longest.command,
                                              executors_node(run->executors, summary->longest.node)->name,
                                              summary->longest.run_s},
                                             .idle = run->needs.cpus || run_request(run).most_slots
                                                         ? (report_idle_cpus_t){0}
                                                         : idle_cpus_of(run->executors, summary)});
    record_peaks(run->record, summary);
    wire_reader_t tallies = bytes_reader(summary->tallies);
    run_tally_t tally;
    for (uint32_t id = 0; id < run->nodes && message_next(&tallies, &run_tally_type, &tally); id++) {
        const capacity_node_t *has = &executors_node(run->executors, id)->has;
        record_add_items(run->record, id, tally.commands,
                         tally.busy_s * has->tasks / MAX(capacity_places(has, run->needs), 1));
        record_add_times(
            run->record, id,
            &(record_times_t){tally.cpu_s, tally.run_s, tally.run_squares, tally.busy, tally.wasted});
    }
    return true;
}

// Returns an errno, as report_check_file does. A step's report is saved from the root's own folder.
static int check_file(const run_t *run, bool is_steps, char path[PATH_MAX])
{
    const launch_t *launch = root_launch(run->root);
    const char *pattern = usage_wishes(launch).pattern;
    int folder = *pattern ? open(is_steps ? "." : run_request(run).folder, O_PATH | O_CLOEXEC) : -1;
    if (folder < 0)
        return 0;
    report_t heading = usage_heading(launch);
    heading.run = is_steps ? 0 : run->id;
    int error = report_check_file(&heading, pattern, folder, path);
    close(folder);
    return error;
}

// A folder that is missing may be one that the commands make.
void run_check_report(run_t *run, bool is_steps)
{
    char path[PATH_MAX], text[PATH_MAX + WIRE_TEXT_BYTES];
    int error = check_file(run, is_steps, path);
    if (error == ENOENT) {
        snprintf(text, sizeof text,
                 "the folder for the report %s is missing; the run will fail unless it is there at the end",
                 path);
        run_tell(run, MSG(client_note, text));
    } else if (error) {
        snprintf(text, sizeof text, "cannot write the report to %s: %s; give --dwm-report another file", path,
                 strerror(error));
        run_tell(run, MSG(run_veto, text));
    }
}

void run_end_in_step(run_t *run)
{
    char path[PATH_MAX];
    run_tell(run, MSG(run_closed, .loses_report = check_file(run, true, path) != 0));
}

static void send_report(run_t *run, const report_t *report, usage_wishes_t wishes)
{
    char *json = NULL;
    size_t size = 0;
    FILE *out = need(open_memstream(&json, &size));
    need_room(report_print_json(report, out) && fclose(out) == 0);
    size_t sent = 0;
    for (; size - sent > REPORT_PART_BYTES; sent += REPORT_PART_BYTES)
        run_tell(run, MSG(run_report_part, {json + sent, REPORT_PART_BYTES}));
    run_tell(run, MSG(run_closed, wishes.is_printed, wishes.pattern, .report = {json + sent, size - sent}));
    free(json);
}

static void deliver_report(void *owner, const report_t *report)
{
    run_t *run = owner;
    usage_wishes_t wishes = usage_wishes(root_launch(run->root));
    if (run->has_client) {
        send_report(run, report, wishes);
        return;
    }
    int own = open(".", O_PATH | O_CLOEXEC);
    if (*wishes.pattern && chdir(run_request(run).folder) == 0) {
        report_deliver(report, false, wishes.pattern, stderr);
        if (fchdir(own) != 0)
            perror("dwm: cannot leave a run's folder");
    }
    close(own);
}

bool run_root_has_lost_some_nodes(root_t *root)
{
    uint32_t count = root_step(root)->nodes, lost = 0;
    for (uint32_t id = 0; id < count; id++)
        lost += root_member(root, id)->state == MEMBER_LOST;
    return lost > 0 && lost < count;
}

void run_report(run_t *run)
{
    if (run_lingers(run))
        run_tell(run,
                 MSG(client_note,
                     "some commands have left processes that still run in the background and will "
                     "not outlive a Slurm job; to wait for them, end the command with the shell's wait"));
    record_end_at(run->record, run->outcome.ended_s);
    record_outcome_t outcome = outcome_describe(&run->outcome, run_root_has_lost_some_nodes(run->root));
    record_set_outcome(run->record, &outcome);
    usage_wishes_t wishes = usage_wishes(root_launch(run->root));
    if (wishes.is_printed || *wishes.pattern || (wishes.is_wanted && outcome.recovered))
        record_report(run->record, deliver_report, run);
    else
        run_tell(run, MSG(run_closed, .is_printed = false));
}
