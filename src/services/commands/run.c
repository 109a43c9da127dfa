// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/commands/run.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "common/clock.h"
#include "overlay/need.h"

// A run's end may be its job's, which would kill a gzip that is still reading a command's >(...).
static const double LEFTOVERS_S = 5;

run_t *run_create(root_t *root, uint32_t id, uint32_t client, const run_open_t *request)
{
    return NEW(run_t, .root = root, .id = id, .has_client = true, .client = client, .opened_s = clock_now_s(),
               .request = parcel_of_message((message_t){&run_open_type, request}));
}

void run_destroy(run_t *run)
{
    if (run->claim)
        grants_leave(run->claim);
    parcel_drop(run->request);
    parcel_drop(run->setup);
    free(run->has_setup);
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
    return lingers(run) ? run->outcome.ended_s + LEFTOVERS_S : -INFINITY;
}

bool run_is_jammed(const run_t *run)
{
    return run->state == RUN_OPEN && credit_is_spent(&run->credit);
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

void run_tell_grants(run_t *run)
{
    need_room(!run->grants.failed);
    if (run->has_client && run->grants.size > 0)
        root_send_client(run->root, run->client, MSG(run_grants, bytes_of(&run->grants)));
    run->grants.size = 0;
}

void run_tell(run_t *run, message_t message)
{
    run_tell_grants(run);
    if (run->has_client)
        root_send_client(run->root, run->client, message);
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
    run->setup = parcel_of_message(MSG(run_setup, run->id, request.timeout_s, request.caller));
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
              MSG(run_orders, run->id, orders->slot, place.task, orders->commands, orders->orders));
}

void run_take_replies(run_t *run, uint32_t node, uint32_t slot, const run_replies_t *replies)
{
    if (run->state != RUN_OPEN)
        return;
    run_tell(run, MSG(run_replies, run->id, slot, replies->task, replies->finished, replies->replies));
    credit_spend(&run->credit, node, run_replies_bytes(replies), true);
}

void run_note_loss(run_t *run, const workers_loss_t *loss, bool is_new)
{
    if (is_new && !loss->signal && !run->outcome.is_told)
        outcome_note_loss(&run->outcome, loss->text, clock_now_s());
    if (run->state == RUN_OPEN)
        run_tell(run, MSG(run_loss, loss->node, loss->task, loss->is_of_node, loss->signal));
}

static bool are_tallies(bytes_t list)
{
    wire_reader_t tallies = bytes_reader(list);
    for (run_tally_t tally; message_next(&tallies, &run_tally_type, &tally);)
        continue;
    return !tallies.failed;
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
    grants_close(run->claim);
    if (run->outcome.is_told)
        record_close_work(run->record);
    else
        record_stop_work(run->record);
    for (uint32_t id = 0; id < root_step(run->root)->nodes; id++)
        if (run->has_setup[id])
            root_send(run->root, id, MSG(run_end, run->id));
}

static void send_report(run_t *run, const report_t *report, usage_wishes_t wishes)
{
    char *json = NULL;
    size_t size = 0;
    FILE *out = need(open_memstream(&json, &size));
    need_room(report_print_json(report, out) && fclose(out) == 0);
    run_tell(run, MSG(run_closed, wishes.is_printed, wishes.pattern, {json, size}));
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

void run_report(run_t *run, bool has_lost_some_nodes)
{
    if (lingers(run))
        run_tell(run,
                 MSG(client_note, "processes that commands have left still run in the background, and will "
                                  "not outlive a Slurm job; to wait for them, end such a command with wait"));
    record_end_at(run->record, run->outcome.ended_s);
    record_outcome_t outcome = outcome_describe(&run->outcome, has_lost_some_nodes);
    record_set_outcome(run->record, &outcome);
    usage_wishes_t wishes = usage_wishes(root_launch(run->root));
    if (wishes.is_printed || *wishes.pattern || (wishes.is_wanted && outcome.recovered))
        record_report(run->record, deliver_report, run);
    else
        run_tell(run, MSG(run_closed, .is_printed = false));
}
