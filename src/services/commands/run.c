// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/commands/run.h"

#include <limits.h>
#include <math.h>
#include <sys/param.h>

#include "common/clock.h"
#include "overlay/caps.h"
#include "overlay/need.h"
#include "sched/split.h"

// A run's end may be its job's, which would kill a gzip that is still reading a command's >(...).
static const double LEFTOVERS_S = 5;
// Commands get 3 s to save their state. One that is still there after this is stuck.
static const double ORPHANS_S = 20;

run_t *run_create(root_t *root, executors_t *executors, const run_listener_t *listener, uint32_t id,
                  uint32_t client, const run_open_t *request)
{
    return NEW(run_t, root, executors, listener, id, .has_client = true,
               .outbox = {.root = root, .client = client}, .opened_s = clock_now_s(),
               .request = parcel_of_message((message_t){&run_open_type, request}));
}

void run_destroy(run_t *run)
{
    if (run->claim)
        grants_leave(run->claim);
    if (run->channel)
        channel_close(run->channel);
    parcel_drop(run->request);
    outbox_clear(&run->outbox);
    wire_writer_free(&run->grants);
    free(run);
}

bool run_lingers(const run_t *run)
{
    return run->workers_with_leftovers > 0 && run->has_client && run->outcome.is_whole;
}

double run_end_s(const run_t *run)
{
    if (run->state != RUN_CLOSING || channel_commands(run->channel) > 0)
        return INFINITY;
    return fmax(record_settles_s(run->record),
                run_lingers(run) ? run->outcome.ended_s + LEFTOVERS_S : -INFINITY);
}

double run_orphans_s(const run_t *run)
{
    bool has_orphans = run->state == RUN_CLOSING && !run->has_client && channel_commands(run->channel) > 0;
    return has_orphans ? run->outcome.ended_s + ORPHANS_S : -INFINITY;
}

run_open_t run_request(const run_t *run)
{
    run_open_t request = {0};
    frame_t frame = parcel_frame(run->request);
    message_get(&frame, &run_open_type, &request);
    return request;
}

static void note_grant(void *owner, const grant_t *grant)
{
    run_t *run = owner;
    if (run->grants.size == 0)
        watch_after(run->listener->news, 0);
    message_put(&run->grants, MSG(run_grant, grant->number, !grant->is_revoked, grant->ticket));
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

static void review_credit(run_t *run)
{
    channel_hold(run->channel, run->untaken_bytes > caps_backlog_bytes(root_step(run->root)));
}

static void on_replies(void *owner, grant_t *unused, const run_replies_t *replies)
{
    run_t *run = owner;
    if (run->state == RUN_OPEN) {
        run_tell_grants(run);
        post(run, (message_t){&run_replies_type, replies}, run_replies_bytes(replies));
        run->untaken_bytes += run->is_draining ? 0 : run_replies_bytes(replies);
        review_credit(run);
    }
    if (replies->finished > 0 || run->outbox.error)
        run->listener->on_finished(run->listener->service);
}

static bool is_lent(const run_t *run, uint32_t id)
{
    return executors_node(run->executors, id)->is_lent;
}

static void count_loss(run_t *run, const executors_loss_t *loss)
{
    if (!loss->signal && !run->outcome.is_told && !is_lent(run, loss->node))
        outcome_note_loss(&run->outcome, loss->text, clock_now_s());
}

static bool is_of_forked(const run_t *run, const executors_loss_t *loss)
{
    return !loss->is_of_node && loss->worker >= executors_node(run->executors, loss->node)->has.tasks;
}

// Every run hears of the loss of a task or a node.
static void on_lost(void *owner, grant_t *slot, const executors_loss_t *loss)
{
    run_t *run = owner;
    if (!is_of_forked(run, loss))
        return;
    count_loss(run, loss);
    if (run->state == RUN_OPEN)
        run_tell(run, MSG(run_slot_loss, slot->number, slot->ticket, loss->signal));
}

static void on_leftovers(void *owner, bool are_running)
{
    run_t *run = owner;
    run->workers_with_leftovers += are_running ? 1 : -1;
    watch_after(run->listener->news, 0);
}

static void on_silence(void *run, const char *text)
{
    run_tell(run, MSG(client_note, text));
}

static void count_lost_tasks(run_t *run, uint32_t id)
{
    const executor_t *node = executors_node(run->executors, id);
    if (!node->is_lent)
        record_set_lost(run->record, id,
                        node->state == EXECUTOR_REMOVED ? 0 : node->has.tasks - node->tasks_alive);
}

void run_note_loss(run_t *run, const executors_loss_t *loss)
{
    if (is_of_forked(run, loss))
        return;
    count_loss(run, loss);
    if (run->state == RUN_OPEN)
        run_tell(run, MSG(run_loss, loss->node, loss->worker, loss->is_of_node, loss->signal));
    count_lost_tasks(run, loss->node);
}

static run_node_t describe_node(const run_t *run, uint32_t id)
{
    const executor_t *node = executors_node(run->executors, id);
    const capacity_node_t *has = &node->has;
    needs_t size = {has->cpus, has->mem_mib,
                    .time_s = isinf(has->end_s) ? 0 : fmin(fmax(1, has->end_s - clock_now_s()), UINT32_MAX)};
    for (uint32_t task = 0; has->shares && task < has->tasks; task++)
        size.gpu_parts = MAX(size.gpu_parts, NEEDS_WHOLE_GPU * gpuset_count(has->shares[task].reach));
    return (run_node_t){node->name,   capacity_places(has, run->needs), has->speed, node->quota_cpus, size,
                        node->is_lent};
}

void run_note_node(run_t *run, uint32_t id)
{
    const executor_t *node = executors_node(run->executors, id);
    if (run->state != RUN_OPEN)
        return;
    for (; run->nodes <= id; run->nodes++) {
        run_node_t added = describe_node(run, run->nodes);
        run_tell(run, (message_t){&run_node_type, &added});
    }
    run_tell(run, MSG(run_closure, id, node->state != EXECUTOR_OPEN));
    run_tell(run, MSG(run_owner, id, node->is_needed));
}

// Of what has happened to the node before the run.
static void tell_past(run_t *run, uint32_t id)
{
    const executor_t *node = executors_node(run->executors, id);
    count_lost_tasks(run, id);
    for (uint32_t task = 0;
         node->state != EXECUTOR_REMOVED && node->tasks_alive < node->has.tasks && task < node->has.tasks;
         task++)
        if (!executors_have_task(run->executors, id, task))
            run_tell(run, MSG(run_loss, id, .task = task));
    if (node->state != EXECUTOR_OPEN || node->is_needed)
        run_note_node(run, id);
}

static needs_t settle_needs(const run_t *run, const run_open_t *request)
{
    if (request->needs.cpus || !request->may_split || request->most_slots == 0)
        return request->needs;
    capacity_node_t *nodes = need(calloc(executors_count(run->executors), sizeof *nodes));
    uint32_t count = 0;
    for (uint32_t id = 0; id < executors_count(run->executors); id++)
        if (executors_node(run->executors, id)->state == EXECUTOR_OPEN)
            nodes[count++] = executors_node(run->executors, id)->has;
    needs_t needs = split_tasks(nodes, count, request->most_slots);
    needs.time_s = request->needs.time_s;
    free(nodes);
    return needs;
}

void run_begin(run_t *run, record_t *record, const char *streams[WIRE_STREAM_COUNT])
{
    static const channel_user_t user = {on_replies, on_lost, on_leftovers, on_silence};
    run_open_t request = run_request(run);
    run->state = RUN_OPEN;
    run->needs = settle_needs(run, &request);
    run->claim = executors_claim(
        run->executors, &(claim_terms_t){run->needs, request.asks, request.most_slots, note_grant, run});
    grants_want(run->claim, request.wanted_slots);
    run->channel = channel_open(
        run->executors,
        (run_setup_t){.timeout_s = request.timeout_s, .caller = request.caller, .is_live = request.is_live},
        &user, run);
    run->record = record;
    record_note_ready(record);
    record_begin_work(record);
    record_set_outcome(record, &(record_outcome_t){.command = request.command});

    wire_writer_t nodes = {0};
    for (; run->nodes < executors_count(run->executors); run->nodes++) {
        run_node_t node = describe_node(run, run->nodes);
        message_put(&nodes, (message_t){&run_node_type, &node});
    }
    need_room(!nodes.failed);
    run_tell(run, MSG(run_roster, record_age_s(record), root_silence_s(run->root), {streams[0], streams[1]},
                      bytes_of(&nodes), run->needs));
    wire_writer_free(&nodes);
    for (uint32_t id = 0; id < run->nodes; id++)
        tell_past(run, id);
}

void run_send_orders(run_t *run, const run_orders_t *orders)
{
    grant_t *slot = grants_slot(run->claim, orders->slot);
    bool is_current = slot && (orders->commands == 0 || slot->ticket == orders->run);
    if ((is_current && channel_order(run->channel, slot, orders->commands, orders->orders)) ||
        orders->commands == 0)
        return;
    run_tell(run, MSG(run_refused, orders->slot, orders->orders, orders->run));
    executors_review(run->executors);
}

void run_confirm(run_t *run, uint64_t bytes)
{
    outbox_confirm(&run->outbox, bytes);
    run->untaken_bytes -= MIN(bytes, run->untaken_bytes);
    review_credit(run);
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
    if (must_drain && !run->is_draining) {
        run->untaken_bytes = 0;
        review_credit(run);
    }
    run->is_draining = must_drain || outbox_has_waiting(&run->outbox);
    if (run->outbox.error)
        give_up(run);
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
    channel_stop(run->channel);
    executors_review(run->executors);
}
