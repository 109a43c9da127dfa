// SPDX-License-Identifier: GPL-2.0-or-later
#include "worker.h"

#include "client.h"
#include "dice.h"
#include "overlay/local.h"
#include "overlay/need.h"
#include "runs.h"
#include "services/workers/messages.h"
#include "verdict.h"

typedef struct {
    cluster_task_t task;
    process_t *process;
    link_t *link;
    watch_t *timer;
    uint32_t run, client;
    bool is_stopping;
    uint32_t queue[CLIENT_MOST_DEPTH], queued; // the first is running
} worker_t;

static worker_t workers[CLUSTER_MOST_RANKS];

static void reply(worker_t *worker, message_t message, uint32_t finished)
{
    wire_writer_t list = {0};
    message_put(&list, message);
    link_send(worker->link,
              MSG(run_replies, .run = worker->run, .finished = finished, .replies = bytes_of(&list)));
    wire_writer_free(&list);
}

static void hand_back(worker_t *worker, uint32_t kept)
{
    while (worker->queued > kept)
        reply(worker, MSG(reply_back, worker->queue[--worker->queued]), 1);
}

static void start_first(worker_t *worker)
{
    static uint8_t output[RUNS_MOST_OUTPUT_BYTES];
    const run_plan_t *plan = runs_plan(worker->client);
    output[0] = worker->client;
    output[1] = worker->queue[0];
    verdict_trace("rank %u begins command %u of client %u", worker->task.rank, output[1], output[0]);
    runs_note_start(worker->client, worker->queue[0]);
    reply(worker, MSG(reply_output, STREAM_OUT, {output, plan->output_bytes}), 0);
    watch_after(worker->timer, plan->command_s * (0.5 + dice_up_to(1)));
}

// Now and then those that wait have been kept too long.
static void on_timer(void *owner)
{
    worker_t *worker = owner;
    if (dice_one_in(10))
        hand_back(worker, 1);
    reply(worker, MSG(ending, .exit_status = 0), 1);
    memmove(worker->queue, worker->queue + 1, --worker->queued * sizeof *worker->queue);
    if (worker->queued > 0)
        start_first(worker);
}

// A client's number stands in for the description of its caller.
static bool take_setup(void *owner, sender_t sender, const void *fields)
{
    worker_t *worker = owner;
    const run_setup_t *setup = fields;
    if (worker->queued > 0 || setup->caller.size != 1)
        return false;
    worker->run = setup->run;
    worker->client = *(const uint8_t *)setup->caller.data;
    worker->is_stopping = false;
    return true;
}

static bool take_orders(void *owner, sender_t sender, const void *fields)
{
    worker_t *worker = owner;
    const run_orders_t *orders = fields;
    if (orders->run != worker->run || worker->is_stopping)
        return false;
    wire_reader_t list = bytes_reader(orders->orders);
    for (order_run_t order; message_next(&list, &order_run_type, &order);) {
        if (order.job_slot != worker->client || worker->queued == CLIENT_MOST_DEPTH)
            return false;
        worker->queue[worker->queued++] = order.number;
        if (worker->queued == 1)
            start_first(worker);
    }
    return !list.failed;
}

static bool take_end(void *owner, sender_t sender, const void *end)
{
    worker_t *worker = owner;
    watch_stop(worker->timer);
    hand_back(worker, 0);
    return worker->is_stopping = true;
}

static bool take_farewell(void *owner, sender_t sender, const void *fields)
{
    worker_t *worker = owner;
    verdict_trace("rank %u is dismissed or refused", worker->task.rank);
    link_close(worker->link);
    worker->link = NULL;
    watch_stop(worker->timer);
    return true;
}

static void on_close(void *owner, link_t *link, const char *why)
{
    worker_t *worker = owner;
    if (strstr(why, "invalid"))
        verdict_fail("rank %u gets a message that is out of place", worker->task.rank);
    worker->link = NULL;
    watch_stop(worker->timer);
}

static void worker_main(void *owner)
{
    static const route_t routes[] = {{&run_orders_type, take_orders},
                                     {&run_setup_type, take_setup},
                                     {&run_end_type, take_end},
                                     {&hello_type, route_ignore},
                                     {&worker_welcome_type, route_ignore},
                                     {&worker_dismiss_type, take_farewell},
                                     {&refusal_type, take_farewell},
                                     {0}};
    static const link_handler_t handler = {WIRE_BODY_BYTES, routes, .on_close = on_close,
                                           .takes_pings = true};
    worker_t *worker = owner;
    worker->timer = watch_timer(worker->process, on_timer, worker);
    worker->link = local_dial(worker->process, CLUSTER_BROKER_SOCKET, &handler, worker);
    link_send(worker->link, MSG(task_attach, worker->task.local_id, worker->task.rank));
    link_send(worker->link, MSG(worker_attach, .lifetime = WORKERS_FOR_JOB, .name = RUNS_SOCKET));
}

static bool has_broker(void *worker)
{
    return ((const worker_t *)worker)->link;
}

static void on_end(void *worker)
{
    cluster_note_exit(((const worker_t *)worker)->task.rank);
}

process_t *worker_start(cluster_task_t task)
{
    static const process_handler_t handler = {has_broker, on_end};
    worker_t *worker = &workers[task.rank];
    *worker = (worker_t){.task = task};
    return worker->process = process_start(task.node, task.delay_s, worker_main, &handler, worker);
}
