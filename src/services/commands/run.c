// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/commands/run.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "common/clock.h"
#include "overlay/need.h"
#include "report/filename.h"

// A run's end may be its job's, which would kill a gzip that is still reading a command's >(...).
static const double LEFTOVERS_S = 5;
// Commands get 3 s to save their state. One that is still there after this is stuck.
static const double ORPHANS_S = 20;

enum {
    // A report grows with the nodes, beyond what one message holds. The parts are small, so that it is
    // not only the largest jobs that depend on their joining.
    REPORT_PART_BYTES = 1 << 10
};

run_t *run_create(root_t *root, uint32_t id, uint32_t client, const run_open_t *request)
{
    return NEW(run_t, .root = root, .id = id, .has_client = true, .outbox = {.root = root, .client = client},
               .opened_s = clock_now_s(), .request = parcel_of_message((message_t){&run_open_type, request}));
}

void run_destroy(run_t *run)
{
    if (run->claim)
        grants_leave(run->claim);
    parcel_drop(run->request);
    parcel_drop(run->setup);
    free(run->has_setup);
    outbox_clear(&run->outbox);
    credit_end(&run->credit);
    wire_writer_free(&run->grants);
    free(run);
}

static bool lingers(const run_t *run)
{
    return run->workers_with_leftovers > 0 && run->has_client && run->outcome.is_whole;
}

double run_end_s(const run_t *run)
{
    if (run->state != RUN_CLOSING || grants_commands(run->claim) > 0)
        return INFINITY;
    return fmax(record_settles_s(run->record), lingers(run) ? run->outcome.ended_s + LEFTOVERS_S : -INFINITY);
}

double run_orphans_s(const run_t *run)
{
    bool has_orphans = run->state == RUN_CLOSING && !run->has_client && grants_commands(run->claim) > 0;
    return has_orphans ? run->outcome.ended_s + ORPHANS_S : -INFINITY;
}

run_open_t run_request(const run_t *run)
{
    run_open_t request = {0};
    frame_t frame = parcel_frame(run->request);
    message_get(&frame, &run_open_type, &request);
    return request;
}

void run_note_grant(void *run, uint32_t slot, bool is_granted)
{
    message_put(&((run_t *)run)->grants, MSG(run_grant, slot, is_granted));
}

static void post(run_t *run, message_t message, size_t reply_bytes)
{
    if (run->has_client)
        outbox_send(&run->outbox, message, reply_bytes, run->is_draining);
}

void run_tell_grants(run_t *run)
{
    need_room(!run->grants.failed);
    if (run->grants.size > 0)
        post(run, MSG(run_grants, bytes_of(&run->grants)), 0);
    run->grants.size = 0;
}

void run_tell(run_t *run, message_t message)
{
    run_tell_grants(run);
    post(run, message, 0);
}

static void grant_credit(void *owner, uint32_t node, uint64_t bytes)
{
    const run_t *run = owner;
    root_send(run->root, node, MSG(run_credit, run->id, bytes));
}

void run_begin(run_t *run, grants_t *grants, const slots_t *slots, record_t *record,
               const char *streams[WIRE_STREAM_COUNT])
{
    run_open_t request = run_request(run);
    run->state = RUN_OPEN;
    run->claim = need(grants_join(grants, run, request.most_slots ? request.most_slots : slots->count));
    grants_want(run->claim, request.wanted_slots);
    run->setup = parcel_of_message(MSG(run_setup, run->id, request.timeout_s, .caller = request.caller));
    run->has_setup = need(calloc(slots->node_count, sizeof *run->has_setup));
    run->credit = credit_begin(root_step(run->root), grant_credit, run);
    run->record = record;
    record_note_ready(record);
    record_begin_work(record);
    record_set_outcome(record, &(record_outcome_t){.command = request.command});

    wire_writer_t nodes = {0};
    for (uint32_t id = 0; id < slots->node_count; id++) {
        const member_t *member = root_member(run->root, id);
        message_put(&nodes, MSG(run_node, member->facts.name, member->facts.tasks, slots->nodes[id].speed,
                                member->cpus));
        record_set_lost(record, id, 0);
    }
    need_room(!nodes.failed);
    run_tell(run, MSG(run_roster, record_age_s(record), root_silence_s(run->root), {streams[0], streams[1]},
                      bytes_of(&nodes)));
    wire_writer_free(&nodes);
}

void run_send_orders(run_t *run, slot_place_t place, const run_orders_t *orders)
{
    if (!run->has_setup[place.node])
        root_send_parcel(run->root, place.node, run->setup);
    run->has_setup[place.node] = true;
    root_send(run->root, place.node,
              MSG(run_orders, run->id, orders->slot, place.task, orders->commands, .orders = orders->orders));
}

void run_take_replies(run_t *run, uint32_t node, uint32_t slot, const run_replies_t *replies)
{
    if (run->state != RUN_OPEN)
        return;
    run_tell_grants(run);
    post(run, MSG(run_replies, run->id, slot, replies->task, replies->finished, replies->replies),
         run_replies_bytes(replies));
    credit_spend(&run->credit, node, run_replies_bytes(replies), !run->is_draining);
}

void run_confirm(run_t *run, uint64_t bytes)
{
    outbox_confirm(&run->outbox, bytes);
    credit_confirm(&run->credit, bytes);
}

static void give_up(run_t *run)
{
    char text[PATH_MAX];
    snprintf(text, sizeof text, "cannot keep unread output in %s: %s; set TMPDIR to a folder with room",
             outbox_folder(), strerror(run->outbox.error));
    run_close(run);
    run_tell(run, MSG(client_note, text));
    run_tell(run, MSG(refusal, .reason = text));
    run->has_client = false;
}

// A client that takes nothing sends no orders, so only the commands that are out add to its outbox.
void run_review_output(run_t *run, bool must_drain)
{
    if (run->state != RUN_OPEN)
        return;
    if (must_drain && !run->is_draining)
        credit_confirm(&run->credit, UINT64_MAX);
    run->is_draining = must_drain || outbox_has_waiting(&run->outbox);
    if (run->outbox.error)
        give_up(run);
}

void run_note_loss(run_t *run, const workers_loss_t *loss, bool is_new)
{
    if (is_new && !loss->signal && !run->outcome.is_told)
        outcome_note_loss(&run->outcome, loss->text, clock_now_s());
    if (run->state == RUN_OPEN)
        run_tell(run, MSG(run_loss, loss->node, loss->task, loss->is_of_node, loss->signal));
}

void run_count_lost_tasks(run_t *run, const workers_t *workers, uint32_t node)
{
    uint32_t lost = 0;
    for (uint32_t task = 0; task < root_member(run->root, node)->facts.tasks; task++)
        lost += !workers_have(workers, node, task);
    record_set_lost(run->record, node, lost);
}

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
    uint32_t nodes = root_step(run->root)->nodes;
    if (summary->longest.node >= nodes || !are_tallies(summary->tallies))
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
                                              root_member(run->root, summary->longest.node)->facts.name,
                                              summary->longest.run_s}});
    record_peaks(run->record, summary);
    wire_reader_t tallies = bytes_reader(summary->tallies);
    run_tally_t tally;
    for (uint32_t id = 0; id < nodes && message_next(&tallies, &run_tally_type, &tally); id++) {
        record_add_items(run->record, id, tally.commands, tally.busy_s);
        record_add_times(
            run->record, id,
            &(record_times_t){tally.cpu_s, tally.run_s, tally.run_squares, tally.busy, tally.wasted});
    }
    return true;
}

void run_close(run_t *run)
{
    if (run->state != RUN_OPEN)
        return;
    run->state = RUN_CLOSING;
    run->outcome.ended_s = clock_now_s();
    run->is_starving = run->is_draining = false;
    outbox_clear(&run->outbox);
    grants_close(run->claim);
    record_note_close(run->record);
    if (run->outcome.is_told)
        record_close_work(run->record);
    else
        record_stop_work(run->record);
    for (uint32_t id = 0; id < root_step(run->root)->nodes; id++)
        if (run->has_setup[id])
            root_send(run->root, id, MSG(run_end, run->id));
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
    if (lingers(run))
        run_tell(run,
                 MSG(client_note, "processes that commands have left still run in the background, and will "
                                  "not outlive a Slurm job; to wait for them, end such a command with wait"));
    record_end_at(run->record, run->outcome.ended_s);
    record_outcome_t outcome = outcome_describe(&run->outcome, run_root_has_lost_some_nodes(run->root));
    record_set_outcome(run->record, &outcome);
    usage_wishes_t wishes = usage_wishes(root_launch(run->root));
    if (wishes.is_printed || *wishes.pattern || (wishes.is_wanted && outcome.recovered))
        record_report(run->record, deliver_report, run);
    else
        run_tell(run, MSG(run_closed, .is_printed = false));
}
