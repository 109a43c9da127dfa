// SPDX-License-Identifier: GPL-2.0-or-later
// Commands on their nodes: their orders, their replies, and what follows a loss.
#include <math.h>
#include <signal.h>

#include "common/clock.h"
#include "overlay/need.h"
#include "services/queue/conduits.h"

enum {
    TAIL_BYTES = 1024,
    // A command that kills its worker must not do so for ever.
    MOST_DEATHS = 3,
};

// From SIGTERM to SIGKILL.
static const double GRACE_S = 3;
// For a dead worker's guard to kill what its command had started; and for a signal that made one quit to
// reach the others, who should not start its command first.
static const double GUARD_S = 0.5;

struct attempts {
    LIST_HEAD(, attempt) running, held;
    uint64_t serial, running_count, cancelled;
    conduits_t idle;
    wire_writer_t orders;
};

attempts_t *attempts_create(void)
{
    return NEW(attempts_t, .serial = 0);
}

static wire_writer_t *new_orders(const queue_t *queue)
{
    queue->attempts->orders.size = 0;
    return &queue->attempts->orders;
}

static bool send_orders(const queue_t *queue, const attempt_t *attempt, uint32_t commands)
{
    need_room(!queue->attempts->orders.failed);
    return channel_order(attempt->conduit->channel, attempt->slot, commands,
                         bytes_of(&queue->attempts->orders));
}

static void order(const queue_t *queue, const attempt_t *attempt, message_t message)
{
    if (!attempt->slot)
        return;
    message_put(new_orders(queue), message);
    send_orders(queue, attempt, 0);
}

// It no longer has its slot, which the caller gives up if it is not lost.
static void leave_slot(queue_t *queue, attempt_t *attempt)
{
    const command_t *command = attempt->command;
    attempt->slot->owner = NULL;
    attempt->slot = NULL;
    conduit_release(&queue->attempts->idle, attempt->conduit);
    if (attempt->pauses == 0)
        account_note_cpus(queue->account, command->node, -(int)command->needs.cpus);
    LIST_REMOVE(attempt, entry);
    queue->attempts->running_count--;
    queue_review_soon(queue);
}

static void destroy(queue_t *queue, attempt_t *attempt)
{
    queue->attempts->cancelled -= attempt->is_cancelled;
    free(attempt->loss);
    free(attempt->tail);
    free(attempt);
}

static void conclude(queue_t *queue, attempt_t *attempt, queue_result_t result, const ending_t *ending,
                     const char *reason)
{
    attempt->command->attempt = NULL;
    endings_conclude(queue, attempt->command, result, ending, reason, attempt->tail);
    destroy(queue, attempt);
}

static const char *node_name(const queue_t *queue, const command_t *command)
{
    return executors_node(queue->executors, command->node)->name;
}

// For an attempt that has come to nothing, and of which no process is left.
static void repeat(queue_t *queue, attempt_t *attempt, const char *why)
{
    command_t *command = attempt->command;
    char reason[2 * WIRE_TEXT_BYTES];
    if (attempt->is_cancelled) {
        conclude(queue, attempt, QUEUE_CANCELLED, NULL, NULL);
    } else if (attempt->spool_error) {
        snprintf(
            reason, sizeof reason,
            "cannot keep its output in %s: %s; submit it with -o FILE, or set TMPDIR to a folder with room",
            spool_folder(), strerror(attempt->spool_error));
        conclude(queue, attempt, QUEUE_BROKEN, NULL, reason);
    } else if (command->unrepeatable) {
        snprintf(reason, sizeof reason, "%s; the command is not repeated, since it %s", why,
                 command->unrepeatable);
        conclude(queue, attempt, QUEUE_BROKEN, NULL, reason);
    } else if (command->deaths >= MOST_DEATHS) {
        snprintf(reason, sizeof reason, "%u workers died while they ran it", command->deaths);
        command->signal = SIGKILL;
        conclude(queue, attempt, QUEUE_FAILED, NULL, reason);
    } else {
        command->attempt = NULL;
        destroy(queue, attempt);
        planner_note_returned(queue->planner, command->id, clock_now_s());
    }
}

static void count_waste(queue_t *queue, const attempt_t *attempt, const char *loss)
{
    if (!attempt->is_cancelled)
        account_note_waste(queue->account, attempt->command->node, attempt->command->needs.cpus,
                           clock_now_s() - attempt->began_s, loss);
}

// One that has waited for others may have attached commands, which are only now being ended.
static void hold(queue_t *queue, attempt_t *attempt, const char *why, double hold_s)
{
    planner_note_paused(queue->planner, attempt->command->id, true, clock_now_s());
    attempt->loss = need(strdup(why));
    attempt->held_until_s = clock_now_s() + hold_s + (attempt->has_paused ? GRACE_S : 0);
    LIST_INSERT_HEAD(&queue->attempts->held, attempt, entry);
}

// A signal to a lender's job is none to this one.
static void take_ending(queue_t *queue, attempt_t *attempt, const ending_t *ending)
{
    char reason[WIRE_TEXT_BYTES];
    queue_result_t result = endings_judge(queue, attempt->command, ending, reason);
    bool is_lenders_cut = ending->cut_by && executors_node(queue->executors, attempt->command->node)->is_lent;
    if (is_lenders_cut)
        count_waste(queue, attempt, NULL);
    if (is_lenders_cut || attempt->spool_error)
        repeat(queue, attempt, reason);
    else
        conclude(queue, attempt, result, ending, result == QUEUE_SUCCEEDED ? NULL : reason);
}

// Unless the queue has asked for it, a worker hands a command back because it is about to quit.
static void take_back(queue_t *queue, attempt_t *attempt)
{
    char why[WIRE_TEXT_BYTES];
    const command_t *command = attempt->command;
    snprintf(why, sizeof why,
             attempt->is_evicted ? "the owner of %s needed it" : "its worker on %s was stopped",
             node_name(queue, command));
    count_waste(queue, attempt, NULL);
    if (attempt->is_cancelled || attempt->is_evicted || attempt->spool_error ||
        caller_shuns(command->caller, command->node))
        repeat(queue, attempt, why);
    else
        hold(queue, attempt, why, GUARD_S);
}

static void keep_tail(attempt_t *attempt, bytes_t data)
{
    if (!attempt->tail)
        attempt->tail = need(calloc(1, TAIL_BYTES + 1));
    size_t had = strlen(attempt->tail), fresh = data.size < TAIL_BYTES ? data.size : TAIL_BYTES;
    size_t kept = had + fresh > TAIL_BYTES ? TAIL_BYTES - fresh : had;
    memmove(attempt->tail, attempt->tail + had - kept, kept);
    for (const char *from = (const char *)data.data + data.size - fresh; fresh-- > 0; from++)
        attempt->tail[kept++] = *from ? *from : '?';
    attempt->tail[kept] = '\0';
}

static bool take_output(void *owner, sender_t sender, const void *fields)
{
    attempt_t *attempt = owner;
    queue_t *queue = attempt->conduit->queue;
    command_t *command = attempt->command;
    const reply_output_t *reply = fields;
    queue_output_t output = {command->id, reply->stream != STREAM_OUT, reply->data};
    if (output.stream == STREAM_ERR || command->joins_streams)
        keep_tail(attempt, output.data);
    if (command->client) {
        command->unrepeatable = "had written some of its output";
        client_send(command->client, (message_t){&queue_output_type, &output}, queue_output_bytes(&output));
        if (client_is_behind(command->client))
            channel_hold(attempt->conduit->channel, true);
    } else if (!command->is_attached && !attempt->spool_error &&
               (attempt->spool_error =
                    spool_add(&queue->spool, &command->output, output.stream, output.data))) {
        order(queue, attempt, MSG(order_kill, .number = command->id));
    }
    return true;
}

static bool take_input(void *attempt, sender_t sender, const void *reply)
{
    input_note_read(((attempt_t *)attempt)->command, ((const reply_input_t *)reply)->read_bytes);
    return true;
}

static bool take_peak(void *attempt, sender_t sender, const void *reply)
{
    ((attempt_t *)attempt)->peak_bytes = ((const reply_peak_t *)reply)->peak_bytes;
    return true;
}

static bool take_seen(void *owner, sender_t sender, const void *reply)
{
    const attempt_t *attempt = owner;
    queue_t *queue = attempt->conduit->queue;
    planner_note_seen(queue->planner, attempt->command->id, ((const reply_seen_t *)reply)->computes,
                      clock_now_s());
    queue_review_soon(queue);
    return true;
}

static bool take_unable(void *attempt, sender_t sender, const void *reply)
{
    const command_t *command = ((attempt_t *)attempt)->command;
    caller_shun(command->caller, command->node, ((const reply_unable_t *)reply)->reason);
    return true;
}

static void on_replies(void *conduit, grant_t *slot, const run_replies_t *replies)
{
    static const route_t routes[] = {{&reply_output_type, take_output}, {&reply_input_type, take_input},
                                     {&reply_peak_type, take_peak},     {&reply_seen_type, take_seen},
                                     {&reply_unable_type, take_unable}, {0}};
    queue_t *queue = ((conduit_t *)conduit)->queue;
    attempt_t *attempt = slot->owner;
    wire_reader_t frames = bytes_reader(replies->replies);
    for (frame_t frame; attempt && message_next_frame(&frames, &frame);) {
        ending_t ending;
        bool has_ended = message_get(&frame, &ending_type, &ending);
        if (!has_ended && frame.type != reply_back_type.code) {
            route_deliver(route_find(routes, &frame), attempt, (sender_t){0}, &frame);
            continue;
        }
        leave_slot(queue, attempt);
        executors_unbook(queue->executors, slot);
        if (has_ended)
            take_ending(queue, attempt, &ending);
        else
            take_back(queue, attempt);
        return;
    }
}

// A node that is cut off kills its commands within the time of silence.
static void on_lost(void *conduit, grant_t *slot, const executors_loss_t *loss)
{
    queue_t *queue = ((conduit_t *)conduit)->queue;
    attempt_t *attempt = slot->owner;
    if (!attempt)
        return;
    leave_slot(queue, attempt);
    count_waste(queue, attempt, loss->signal ? NULL : loss->text);
    attempt->command->deaths += !loss->is_of_node && !loss->signal;
    hold(queue, attempt, loss->text, GUARD_S + (loss->is_of_node ? root_silence_s(queue->root) : 0));
}

static void put_run(const command_t *command, wire_writer_t *orders)
{
    wire_writer_t files[STREAMS] = {0};
    for (int stream = 0; stream < STREAMS; stream++) {
        command_put_file(command, stream, &files[stream]);
        need_room(!files[stream].failed);
    }
    message_put(
        orders,
        MSG(order_run, .number = command->id, .keep_s = INFINITY,
            .command = command->is_argv ? "" : command->text,
            .words = {command->text, command->is_argv ? command->text_size : 0},
            .timeout_s = command->needs.time_s, .memory_bytes = (uint64_t)command->needs.mem_mib << 20,
            .has_input = command->has_input, .output_file = (const char *)files[STREAM_OUT].data,
            .error_file = (const char *)files[STREAM_ERR].data, .joins_streams = command->joins_streams));
    for (int stream = 0; stream < STREAMS; stream++)
        wire_writer_free(&files[stream]);
    input_replay(command, orders);
}

bool attempts_start(void *owner, uint32_t id, uint32_t node)
{
    static const channel_user_t user = {on_replies, .on_lost = on_lost};
    queue_t *queue = owner;
    attempts_t *attempts = queue->attempts;
    command_t *command = queue_find(queue, id);
    grant_t *slot = executors_book(queue->executors, command->needs, node);
    if (!slot)
        return false;
    attempt_t *attempt = NEW(attempt_t, command, ++attempts->serial, slot,
                             conduit_take(queue, command, &user), .began_s = clock_now_s());
    put_run(command, new_orders(queue));
    if (!send_orders(queue, attempt, 1)) {
        conduit_release(&attempts->idle, attempt->conduit);
        executors_unbook(queue->executors, slot);
        free(attempt);
        return false;
    }
    // Until now, an earlier try's output might have been the last.
    spool_drop(&queue->spool, &command->output);
    slot->owner = command->attempt = attempt;
    command->node = node;
    LIST_INSERT_HEAD(&attempts->running, attempt, entry);
    attempts->running_count++;
    account_note_cpus(queue->account, node, command->needs.cpus);
    if (command->client && !command->has_started) {
        command->client->unstarted--;
        client_send(command->client, MSG(queue_started, id, node_name(queue, command)), 0);
    }
    command->has_started = true;
    return true;
}

void attempts_look(void *queue, uint32_t id)
{
    order(queue, queue_find(queue, id)->attempt, MSG(order_look));
}

void attempts_cancel(queue_t *queue, command_t *command)
{
    attempt_t *attempt = command->attempt;
    if (!attempt) {
        endings_conclude(queue, command, QUEUE_CANCELLED, NULL, NULL, NULL);
        return;
    }
    if (attempt->is_cancelled)
        return;
    attempt->is_cancelled = true;
    queue->attempts->cancelled++;
    order(queue, attempt, MSG(order_kill, command->id, GRACE_S));
    // A worker whose output is held might not get to say that the command has gone.
    if (attempt->slot)
        channel_hold(attempt->conduit->channel, false);
}

void attempts_signal(queue_t *queue, command_t *command, uint8_t signal)
{
    if (!command->attempt || !command->attempt->slot) {
        if (signal != SIGTSTP && signal != SIGCONT && signal != SIGWINCH)
            attempts_cancel(queue, command);
        return;
    }
    command->unrepeatable = "had been sent a signal";
    order(queue, command->attempt, MSG(order_signal, command->id, signal));
}

bool attempts_give_input(queue_t *queue, command_t *command, bytes_t data)
{
    bool runs = command->attempt && command->attempt->slot;
    wire_writer_t *orders = new_orders(queue);
    if (!input_add(command, data, runs ? orders : NULL))
        return false;
    if (orders->size > 0)
        send_orders(queue, command->attempt, 0);
    return true;
}

void attempts_evict(queue_t *queue, attempt_t *attempt)
{
    char text[WIRE_TEXT_BYTES];
    snprintf(text, sizeof text,
             "the command gets almost no CPU while the owner of %s is busy, so it starts again elsewhere",
             node_name(queue, attempt->command));
    if (attempt->command->client)
        client_send(attempt->command->client, MSG(client_note, text), 0);
    attempt->is_evicted = true;
    order(queue, attempt, MSG(order_kill, .number = attempt->command->id));
}

void attempts_let_flow(const client_t *client)
{
    for (const command_t *each = LIST_FIRST(&client->commands); each; each = LIST_NEXT(each, sibling))
        if (each->attempt && each->attempt->slot)
            channel_hold(each->attempt->conduit->channel, false);
}

double attempts_release(queue_t *queue)
{
    double due_s = INFINITY;
    for (attempt_t *attempt = LIST_FIRST(&queue->attempts->held), *next; attempt; attempt = next) {
        next = LIST_NEXT(attempt, entry);
        if (attempt->held_until_s > clock_now_s()) {
            due_s = fmin(due_s, attempt->held_until_s);
            continue;
        }
        LIST_REMOVE(attempt, entry);
        repeat(queue, attempt, attempt->loss);
    }
    return due_s;
}

void attempts_sweep(queue_t *queue)
{
    conduits_sweep(&queue->attempts->idle);
}

attempt_t *attempts_first_running(const queue_t *queue)
{
    return LIST_FIRST(&queue->attempts->running);
}

void attempts_count(const queue_t *queue, queue_counts_t *counts)
{
    counts->running = queue->attempts->running_count;
    counts->unfinished = queue->unended_count - queue->attempts->cancelled;
}

void attempts_abandon(queue_t *queue, command_t *command, const char *reason)
{
    attempt_t *attempt = command->attempt;
    if (attempt && attempt->slot)
        leave_slot(queue, attempt);
    else if (attempt)
        LIST_REMOVE(attempt, entry);
    if (attempt)
        conclude(queue, attempt, attempt->is_cancelled ? QUEUE_CANCELLED : QUEUE_BROKEN, NULL,
                 attempt->is_cancelled ? NULL : reason);
    else
        endings_conclude(queue, command, QUEUE_BROKEN, NULL, reason, NULL);
}
