// SPDX-License-Identifier: GPL-2.0-or-later
// The open runs' latest news, and the clients that wait for an answer.
#include <math.h>
#include <sys/queue.h>

#include "common/clock.h"
#include "overlay/need.h"
#include "services/status/queued.h"
#include "services/status/status.h"

// For the dispatchers to answer a poll. One that is stopped, or cannot write its output, never does.
static const double POLL_S = 1;

typedef struct run {
    uint32_t client, number;
    parcel_t *news;
    uint64_t ends[STATUS_RESULTS];
    uint64_t counts[STATUS_RESULTS]; // the ends up to that news, which has the other counts
    double opened_s, heard_s;
    double polled_s; // NAN once it has answered
    LIST_ENTRY(run) entry;
} run_t;

typedef struct asker {
    uint32_t client, most;
    LIST_ENTRY(asker) entry;
} asker_t;

typedef struct {
    root_t *root;
    workers_t *workers;
    digest_t *digest;
    queued_t *queued;
    LIST_HEAD(, run) runs;
    uint32_t last_number;
    LIST_HEAD(, asker) askers;
    watch_t *deadline;
} status_t;

static status_news_t news_of(const run_t *run)
{
    status_news_t news = {0};
    frame_t frame = parcel_frame(run->news);
    message_get(&frame, &status_news_type, &news);
    return news;
}

static status_work_t describe_run(const run_t *run)
{
    status_news_t news = news_of(run);
    double now_s = clock_now_s();
    status_work_t work = {run->number, news.state, news.title, news.waiting,
                          .elapsed_s = now_s - run->opened_s};
    memcpy(work.counts, run->counts, sizeof work.counts);
    work.counts[STATUS_RUNNING] = news.running;
    work.rate = status_work_rate(&work);
    work.silent_s = isnan(run->polled_s) ? 0 : now_s - run->heard_s;
    work.left_s = work.silent_s > 0 ? NAN : news.left_s;
    return work;
}

static void list_run(const run_t *run, wire_writer_t *works, wire_writer_t *running)
{
    status_work_t work = describe_run(run);
    message_put(works, (message_t){&status_work_type, &work});
    double age_s = clock_now_s() - run->heard_s;
    wire_reader_t list = bytes_reader(news_of(run).commands);
    for (status_command_t command; message_next(&list, &status_command_type, &command);) {
        command.run = run->number;
        command.elapsed_s += age_s;
        message_put(running, (message_t){&status_command_type, &command});
    }
}

static void answer_all(status_t *status)
{
    wire_writer_t works = {0}, running = {0};
    queued_list(status->queued, &works, &running);
    for (const run_t *run = LIST_FIRST(&status->runs); run; run = LIST_NEXT(run, entry))
        list_run(run, &works, &running);
    need_room(!works.failed && !running.failed);
    for (asker_t *asker = LIST_FIRST(&status->askers), *next; asker; asker = next) {
        next = LIST_NEXT(asker, entry);
        parcel_t *parcel = digest_answer(status->digest, bytes_of(&works), bytes_of(&running), asker->most);
        frame_t frame = parcel_frame(parcel);
        status_answer_t answer;
        if (message_get(&frame, &status_answer_type, &answer))
            root_send_client(status->root, asker->client, (message_t){&status_answer_type, &answer});
        parcel_drop(parcel);
        free(asker);
    }
    LIST_INIT(&status->askers);
    wire_writer_free(&works);
    wire_writer_free(&running);
}

static void review(void *owner)
{
    status_t *status = owner;
    if (LIST_EMPTY(&status->askers))
        return;
    double due_s = -INFINITY;
    for (const run_t *run = LIST_FIRST(&status->runs); run; run = LIST_NEXT(run, entry))
        due_s = fmax(due_s, run->polled_s + POLL_S);
    if (due_s > clock_now_s())
        watch_after(status->deadline, due_s - clock_now_s());
    else
        answer_all(status);
}

static void review_soon(const status_t *status)
{
    if (!LIST_EMPTY(&status->askers))
        watch_after(status->deadline, 0);
}

static run_t *run_of(const status_t *status, uint32_t client)
{
    run_t *run = LIST_FIRST(&status->runs);
    while (run && run->client != client)
        run = LIST_NEXT(run, entry);
    return run;
}

static asker_t *asker_of(const status_t *status, uint32_t client)
{
    asker_t *asker = LIST_FIRST(&status->askers);
    while (asker && asker->client != client)
        asker = LIST_NEXT(asker, entry);
    return asker;
}

static void close_run(status_t *status, run_t *run)
{
    status_work_t work = describe_run(run);
    if (!status_work_is_over(&work))
        work.state = WORK_KILLED;
    work.unfinished = work.waiting + work.counts[STATUS_RUNNING];
    work.waiting = work.counts[STATUS_RUNNING] = 0;
    work.silent_s = 0;
    work.left_s = NAN;
    digest_add_past_run(status->digest, &work);
    LIST_REMOVE(run, entry);
    parcel_drop(run->news);
    free(run);
}

static bool take_news(void *owner, sender_t sender, const void *fields)
{
    status_t *status = owner;
    const status_news_t *news = fields;
    if (news->state >= WORK_STATES)
        return false;
    run_t *run = run_of(status, sender.id);
    if (!run) {
        run = NEW(run_t, sender.id, ++status->last_number, .opened_s = clock_now_s());
        LIST_INSERT_HEAD(&status->runs, run, entry);
    }
    parcel_drop(run->news);
    run->news = parcel_of_message((message_t){&status_news_type, news});
    memcpy(run->counts, run->ends, sizeof run->counts);
    run->heard_s = clock_now_s();
    run->polled_s = NAN;
    if (news->state >= WORK_FINISHED)
        close_run(status, run);
    review_soon(status);
    return true;
}

static bool take_ends(void *owner, sender_t sender, const void *ends)
{
    status_t *status = owner;
    run_t *run = run_of(status, sender.id);
    if (!run)
        return false;
    wire_reader_t list = bytes_reader(((const status_ends_t *)ends)->commands);
    for (status_command_t command; message_next(&list, &status_command_type, &command);) {
        if (command.result != STATUS_DONE && command.result != STATUS_FAILED)
            return false;
        command.run = run->number;
        run->ends[command.result]++;
        digest_add_end(status->digest, &command);
    }
    return !list.failed;
}

// Brokers that are on their way out hang up, so that a watcher moves on to the next and does not keep them.
static bool take_ask(void *owner, sender_t sender, const void *ask)
{
    status_t *status = owner;
    if (workers_are_closed(status->workers) || asker_of(status, sender.id))
        return false;
    asker_t *asker = NEW(asker_t, sender.id, .most = ((const status_ask_t *)ask)->most);
    LIST_INSERT_HEAD(&status->askers, asker, entry);
    for (run_t *run = LIST_FIRST(&status->runs); run; run = LIST_NEXT(run, entry)) {
        if (!isnan(run->polled_s))
            continue;
        run->polled_s = clock_now_s();
        root_send_client(status->root, run->client, MSG(status_poll));
    }
    review(status);
    return true;
}

static void on_client_close(void *owner, uint32_t client)
{
    status_t *status = owner;
    asker_t *asker = asker_of(status, client);
    if (asker)
        LIST_REMOVE(asker, entry);
    free(asker);
    run_t *run = run_of(status, client);
    if (run)
        close_run(status, run);
    review_soon(status);
}

void status_serve_root(root_t *root, workers_t *workers, queue_t *queue)
{
    static const route_t from_clients[] = {
        {&status_ends_type, take_ends}, {&status_news_type, take_news}, {&status_ask_type, take_ask}, {0}};
    static const root_service_t service = {.from_clients = from_clients, .on_client_close = on_client_close};
    status_t *status = NEW(status_t, root, workers, .digest = digest_create());
    status->queued = queued_follow(queue, status->digest);
    status->deadline = watch_timer(root_reactor(root), review, status);
    root_add_service(root, &service, status);
}
