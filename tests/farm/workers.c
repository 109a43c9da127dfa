// SPDX-License-Identifier: GPL-2.0-or-later
#include "workers.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/clock.h"
#include "events.h"
#include "root.h"
#include "sdwm/client/common.h"

// A node's speed beside its owner, as a share of the usual.
static const double CRAWL_SHARE = 0.001;

enum {
    FAILURES_BEFORE_HANDING_BACK = 2
};

typedef struct order {
    uint64_t number;
    double due_s;
    STAILQ_ENTRY(order) queued;
} order_t;

typedef struct {
    client_t *client;
    STAILQ_HEAD(, order) orders;
    uint64_t running; // its number, or 0
    conduct_t conduct;
    double began_s, end_s;
    uint32_t failures; // in a row
    bool is_dead, crawls;
} worker_t;

static const slots_t *slots;
static worker_t *workers; // by slot
static uint32_t worker_count;

static slot_place_t place_of(const worker_t *worker)
{
    return slots->places[worker - workers];
}

static uint64_t pop_order(worker_t *worker)
{
    order_t *order = STAILQ_FIRST(&worker->orders);
    if (!order)
        return 0;
    uint64_t number = order->number;
    STAILQ_REMOVE_HEAD(&worker->orders, queued);
    free(order);
    return number;
}

void workers_begin(const slots_t *new_slots)
{
    for (uint32_t i = 0; i < worker_count; i++)
        while (pop_order(&workers[i]))
            continue;
    free(workers);
    slots = new_slots;
    worker_count = slots->count;
    workers = sdwm_need(calloc(worker_count, sizeof *workers));
    for (uint32_t i = 0; i < worker_count; i++)
        STAILQ_INIT(&workers[i].orders);
}

static void reply(worker_t *worker, message_t message, bool is_last)
{
    static wire_writer_t replies;
    replies.size = 0;
    message_put(&replies, message);
    events_send(
        root_take_from_worker, worker->client,
        MSG(run_replies, .slot = worker - workers, .finished = is_last, .replies = bytes_of(&replies)));
}

static void hand_back(worker_t *worker)
{
    for (uint64_t number; (number = pop_order(worker));)
        reply(worker, MSG(reply_back, number), true);
}

static fate_t *end_command(worker_t *worker)
{
    run_t *run = &worker->client->run;
    fate_t *fate = &run->fates[worker->running];
    fate->running--;
    run->running--;
    worker->running = 0;
    return fate;
}

static void kill_command(worker_t *worker)
{
    reply(worker, MSG(reply_back, worker->running), true);
    end_command(worker)->kills++;
}

static void note_start(run_t *run, fate_t *fate, uint32_t node)
{
    if (fate->starts++ == 0) {
        fate->first_start_s = world_now_s();
        fate->first_node = node;
    }
    fate->last_start_s = world_now_s();
    fate->running++;
    fate->most_running = MAX(fate->most_running, fate->running);
    run->running++;
    run->most_running = MAX(run->most_running, run->running);
}

static void on_end(void *target, const frame_t *unused);

static void start_next(worker_t *worker)
{
    if (worker->running || !(worker->running = pop_order(worker)))
        return;
    run_t *run = &worker->client->run;
    fate_t *fate = &run->fates[worker->running];
    uint32_t node = place_of(worker).node;
    worker->conduct = run->plan.conduct ? run->plan.conduct((start_t){worker->running, node, fate->starts})
                                        : (conduct_t){.work_s = run->plan.work_s};
    note_start(run, fate, node);
    double speed = worker->conduct.sleeps ? 1 : slots->nodes[node].speed;
    worker->began_s = clock_now_s();
    worker->end_s = worker->began_s + worker->conduct.work_s / speed / (worker->crawls ? CRAWL_SHARE : 1);
    events_post(worker->end_s, on_end, worker);
    if (run->plan.prints) {
        char name[16];
        reply(worker, MSG(reply_output, STREAM_OUT, {name, snprintf(name, sizeof name, "n%u", node)}), false);
    }
}

static void die(void *target, const frame_t *unused)
{
    worker_t *worker = target;
    worker->is_dead = true;
    if (worker->running)
        end_command(worker)->kills++;
    while (pop_order(worker))
        continue;
}

static void on_end(void *target, const frame_t *unused)
{
    worker_t *worker = target;
    const conduct_t *conduct = &worker->conduct;
    if (!worker->running || clock_now_s() < worker->end_s)
        return;
    if (conduct->kills_worker) {
        world_lose_worker(place_of(worker).node, place_of(worker).task, 0);
        return;
    }
    double run_s = clock_now_s() - worker->began_s;
    reply(worker,
          MSG(ending, .run_s = run_s, .exit_status = conduct->status, .cpu_s = conduct->sleeps ? 0 : run_s,
              .cut_by = conduct->cut_by),
          true);
    end_command(worker)->failures += conduct->status != 0;
    worker->failures = conduct->status ? worker->failures + 1 : 0;
    if (worker->failures >= FAILURES_BEFORE_HANDING_BACK)
        hand_back(worker);
    start_next(worker);
}

static void on_order_due(void *target, const frame_t *unused)
{
    worker_t *worker = target;
    for (const order_t *order = STAILQ_FIRST(&worker->orders); order; order = STAILQ_NEXT(order, queued)) {
        if (clock_now_s() >= order->due_s) {
            hand_back(worker);
            return;
        }
    }
}

static void add_order(worker_t *worker, const order_run_t *told)
{
    run_t *run = &worker->client->run;
    run->most_job_slot = MAX(run->most_job_slot, told->job_slot);
    order_t *order = sdwm_need(malloc(sizeof *order));
    *order = (order_t){.number = told->number, .due_s = clock_now_s() + told->keep_s};
    STAILQ_INSERT_TAIL(&worker->orders, order, queued);
    if (worker->running && isfinite(order->due_s))
        events_post(order->due_s, on_order_due, worker);
}

static void stop(worker_t *worker)
{
    hand_back(worker);
    if (worker->running)
        kill_command(worker);
}

static void obey(worker_t *worker, const frame_t *frame)
{
    order_run_t run;
    order_kill_t kill;
    if (message_get(frame, &order_run_type, &run))
        add_order(worker, &run);
    else if (message_get(frame, &order_kill_type, &kill) && kill.number == worker->running)
        kill_command(worker);
    else if (frame->type == order_stop_type.code)
        stop(worker);
    else if (frame->type == order_look_type.code && worker->running)
        reply(worker, MSG(reply_seen, !worker->conduct.sleeps), false);
    start_next(worker);
}

void workers_take_orders(void *client, const frame_t *frame)
{
    run_orders_t orders;
    if (!message_get(frame, &run_orders_type, &orders) || workers[orders.slot].is_dead)
        return;
    worker_t *worker = &workers[orders.slot];
    if (worker->client != client) {
        if (worker->running && orders.commands > 0)
            world_fail("two runs have commands in one slot");
        worker->client = client;
        worker->failures = 0;
    }
    wire_reader_t list = bytes_reader(orders.orders);
    for (frame_t order; message_next_frame(&list, &order);)
        obey(worker, &order);
}

void workers_take_end(void *client, const frame_t *frame)
{
    for (uint32_t i = 0; i < worker_count; i++)
        if (workers[i].client == client)
            stop(&workers[i]);
}

void workers_kill(uint32_t node, uint32_t task, double at_s)
{
    worker_t *worker = &workers[slots_number(slots, node, task)];
    if (at_s > clock_now_s())
        events_post(at_s, die, worker);
    else
        die(worker, NULL);
}

void workers_set_crawling(uint32_t node, bool crawls)
{
    for (uint32_t task = 0; task < slots->nodes[node].tasks; task++) {
        worker_t *worker = &workers[slots_number(slots, node, task)];
        if (worker->running && worker->crawls != crawls) {
            double left_s = worker->end_s - clock_now_s();
            worker->end_s = clock_now_s() + (crawls ? left_s / CRAWL_SHARE : left_s * CRAWL_SHARE);
            events_post(worker->end_s, on_end, worker);
        }
        worker->crawls = crawls;
    }
}
