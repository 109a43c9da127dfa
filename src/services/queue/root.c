// SPDX-License-Identifier: GPL-2.0-or-later
// The queue's review, which follows any number of events, and its dealings with the other services.
#include <inttypes.h>
#include <math.h>

#include "common/clock.h"
#include "overlay/need.h"
#include "services/queue/state.h"

// The queue keeps the executors for so long after its last command, which spans the gaps between a script's.
static const double LINGER_S = 0.25;

enum {
    MOST_LAST_LINES = 20
};

static bool runs_wait(const queue_t *queue)
{
    return queue->has_executors && executors_runs_wait(queue->executors);
}

static void tell_of_crowding(queue_t *queue)
{
    for (client_t *client = LIST_FIRST(&queue->client_list); client; client = LIST_NEXT(client, entry)) {
        if (!client->gives_way)
            continue;
        bool is_crowded =
            (queue->roomless && planner_ready_count(queue->planner) > client->unstarted) || runs_wait(queue);
        if (is_crowded != client->is_crowded)
            client_send(client, MSG(queue_crowded, client->is_crowded = is_crowded), 0);
    }
}

static double deal(queue_t *queue, bool has_held)
{
    planner_outcome_t outcome = planner_deal(queue->planner, clock_now_s());
    need_room(!planner_has_failed(queue->planner));
    queue->roomless = outcome.roomless;
    executors_wait(queue->executors, outcome.roomless ? &queue_find(queue, outcome.roomless)->needs : NULL);
    double due_s = fmin(outcome.wake_s, fmin(nodes_tend(queue), deadlock_tend(queue, has_held)));
    return fmin(due_s, stalls_tend(queue));
}

static void review(void *owner)
{
    queue_t *queue = owner;
    watch_stop(queue->review);
    double due_s = attempts_release(queue);
    if (queue->has_executors)
        due_s = fmin(due_s, deal(queue, isfinite(due_s)));
    attempts_sweep(queue);
    due_s = fmin(due_s, waits_tend(queue));
    tell_of_crowding(queue);
    watch_keep_ticking(queue->linger, LINGER_S, queue->has_executors && queue->unended_count == 0);
    if (isfinite(due_s))
        watch_after(queue->wake, due_s - clock_now_s());
    else
        watch_stop(queue->wake);
}

static void on_linger(void *owner)
{
    queue_t *queue = owner;
    if (queue->unended_count > 0)
        return;
    attempts_sweep(queue);
    account_rest(queue->account);
    executors_wait(queue->executors, NULL);
    queue->roomless = 0;
    queue->has_executors = false;
    executors_release(queue->executors, false);
}

static void on_settled(void *queue)
{
    if (!LIST_EMPTY(&((queue_t *)queue)->client_list))
        queue_review_soon(queue);
}

static void on_executors_review(void *queue)
{
    tell_of_crowding(queue);
}

static void on_failure(void *owner, const char *reason)
{
    queue_t *queue = owner;
    while (!LIST_EMPTY(&queue->client_list))
        requests_turn_away(LIST_FIRST(&queue->client_list), reason);
}

static bool is_waiting(const void *owner)
{
    const queue_t *queue = owner;
    for (const client_t *client = LIST_FIRST(&queue->client_list); client; client = LIST_NEXT(client, entry))
        if (client->early.size > 0)
            return true;
    return false;
}

static void write_untold(queue_t *queue)
{
    static uint8_t data[SPOOL_PIECE_BYTES];
    uint64_t failures = 0;
    for (const command_t *command = waits_first_untold(queue); command;
         command = TAILQ_NEXT(command, entry)) {
        uint8_t stream;
        ssize_t size;
        for (off_t place = command->output.first;
             place && (size = spool_read(&queue->spool, &place, &stream, data)) > 0;)
            fwrite(data, 1, size, stream ? queue->last_err : queue->last_out);
        if (queue->entries[command->id].result == QUEUE_SUCCEEDED || ++failures > MOST_LAST_LINES)
            continue;
        ended_texts_t texts;
        queue_ended_t ended = command_describe(queue, command, &texts);
        fprintf(queue->last_err, "sdwm: command %u: %s: %s\n", command->id, ended.reason, ended.command);
    }
    if (failures > MOST_LAST_LINES)
        fprintf(queue->last_err, "sdwm: %" PRIu64 " more commands have not succeeded\n",
                failures - MOST_LAST_LINES);
}

// As when the job is cancelled. No wait will come, so the job's output gets what is left.
static bool on_end(void *owner)
{
    queue_t *queue = owner;
    for (client_t *client = LIST_FIRST(&queue->client_list); client; client = LIST_NEXT(client, entry))
        waits_abandon(client);
    while (!TAILQ_EMPTY(&queue->unended))
        attempts_abandon(queue, TAILQ_LAST(&queue->unended, command_list),
                         "not finished, since the job or its workers have ended");
    write_untold(queue);
    account_deliver(queue->account, queue->last_err);
    return false;
}

queue_t *queue_create(root_t *root, workers_t *workers, executors_t *executors, usage_t *usage)
{
    static const planner_user_t planner_user = {nodes_visit_room, nodes_suit,   attempts_start,
                                                nodes_give_up,    endings_skip, attempts_look};
    static const root_service_t service = {
        .from_clients = QUEUE_REQUESTS, .on_client_close = requests_note_close, .on_end = on_end};
    static const workers_user_t workers_user = {requests_take_early, on_failure, .is_waiting = is_waiting};
    static const executors_listener_t executors_listener = {.on_node = nodes_note_change,
                                                            .on_review = on_executors_review};
    static const usage_listener_t usage_listener = {.on_settled = on_settled};
    queue_t *queue = NEW(queue_t, root, workers, executors, .callers = callers_create(),
                         .account = account_create(root, usage, executors), .attempts = attempts_create(),
                         .nodes = nodes_create(), .waits = waits_create(), .stalls = stalls_create(),
                         .last_out = stderr, .last_err = stderr);
    TAILQ_INIT(&queue->unended);
    queue->planner = need(planner_create(&planner_user, queue));
    queue->review = watch_timer(root_reactor(root), review, queue);
    queue->wake = watch_timer(root_reactor(root), review, queue);
    queue->linger = watch_timer(root_reactor(root), on_linger, queue);
    workers_add_user(workers, &workers_user, queue);
    executors_listen(executors, &executors_listener, queue);
    executors_set_booker(executors, review, queue);
    usage_listen(usage, &usage_listener, queue);
    root_add_service(root, &service, queue);
    return queue;
}

queue_counts_t queue_counts(const queue_t *queue)
{
    queue_counts_t counts = {.ready = planner_ready_count(queue->planner),
                             .done = queue->succeeded,
                             .failed = queue->last_id - queue->unended_count - queue->succeeded,
                             .busy_s = queue->busy_s,
                             .left_s = planner_left_s(queue->planner, clock_now_s()),
                             .submitted = queue->submitted};
    attempts_count(queue, &counts);
    waits_count(queue, &counts);
    counts.waiting = queue->unended_count - counts.running;
    if (queue->unended_count > 0)
        counts.busy_s += clock_now_s() - queue->busy_since_s;
    return counts;
}

void queue_each_running(const queue_t *queue, void (*take)(void *taker, const queue_running_t *), void *taker)
{
    for (const attempt_t *attempt = attempts_first_running(queue); attempt;
         attempt = LIST_NEXT(attempt, entry)) {
        const command_t *command = attempt->command;
        report_brief_t brief = command_brief(command);
        take(taker, &(queue_running_t){command->id, command->node,
                                       executors_node(queue->executors, command->node)->name, brief.text,
                                       clock_now_s() - attempt->began_s, attempt->peak_bytes});
    }
}

void queue_each_waiting(const queue_t *queue, bool (*visit)(void *visitor, const needs_t *), void *visitor)
{
    for (const command_t *command = TAILQ_FIRST(&queue->unended); command;
         command = TAILQ_NEXT(command, entry))
        if ((!command->attempt || !command->attempt->slot) && !visit(visitor, &command->needs))
            return;
}

void queue_follow(queue_t *queue, queue_follow_f *follow, void *follower)
{
    queue->follow = follow;
    queue->follower = follower;
}

void queue_refuse_submitted(queue_t *queue, const char *reason)
{
    free(queue->refusal);
    queue->refusal = need(strdup(reason));
}

// Without buffers, the two keep their order where they are one file.
static FILE *last_file(int fd)
{
    FILE *file = fd >= 0 ? fdopen(fd, "a") : NULL;
    if (file)
        setvbuf(file, NULL, _IONBF, 0);
    return file ? file : stderr;
}

void queue_set_last_files(queue_t *queue, int out, int err)
{
    queue->last_out = last_file(out);
    queue->last_err = last_file(err);
}

void queue_listen(queue_t *queue, void (*on_change)(void *listener), void *listener)
{
    size_t place = 0;
    while (queue->listeners[place].on_change)
        place++;
    need_room(place < QUEUE_LISTENERS);
    queue->listeners[place].on_change = on_change;
    queue->listeners[place].listener = listener;
}
