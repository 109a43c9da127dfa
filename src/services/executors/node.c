// SPDX-License-Identifier: GPL-2.0-or-later
// Gives the node's workers their orders, each with its binding and the setup of its run, and passes their
// replies on as fast as that run's client takes them.
#include "services/executors/node.h"

#include <sys/param.h>
#include <sys/queue.h>

#include "overlay/caps.h"
#include "overlay/need.h"
#include "services/executors/offer.h"
#include "services/workers/forks.h"

typedef struct node_run {
    uint32_t id;
    parcel_t *parcel;
    run_setup_t setup;
    int64_t credit_bytes;
    LIST_ENTRY(node_run) entry;
} node_run_t;

typedef struct {
    forked_t *forked;  // NULL for a task's own, and until it is needed
    node_run_t *run;   // whose setup it has, or NULL
    parcel_t *binding; // the last that it was sent, or NULL
    uint32_t commands; // that have not had their last reply
    bool is_lost;      // and the root has yet to confirm that
} worker_t;

typedef struct {
    node_t *node;
    offer_t *offer;
    forks_t *forks;
    LIST_HEAD(, node_run) runs;
    uint32_t tasks, count;
    worker_t *workers;
} executor_t;

static node_run_t *find(const executor_t *executor, uint32_t id)
{
    node_run_t *run = LIST_FIRST(&executor->runs);
    while (run && run->id != id)
        run = LIST_NEXT(run, entry);
    return run;
}

static void make_room(executor_t *executor, uint32_t count)
{
    if (count <= executor->count)
        return;
    executor->workers = need(reallocarray(executor->workers, count, sizeof *executor->workers));
    while (executor->count < count)
        executor->workers[executor->count++] = (worker_t){0};
}

static bool is_there(const executor_t *executor, uint32_t number)
{
    if (number < executor->tasks)
        return node_task_link(executor->node, number);
    return executor->workers[number].forked;
}

static void tell(const executor_t *executor, uint32_t number, message_t message)
{
    if (number < executor->tasks)
        link_send(node_task_link(executor->node, number), message);
    else
        forked_send(executor->workers[number].forked, message);
}

static void hold(const executor_t *executor, uint32_t number, bool is_held)
{
    if (number < executor->tasks)
        link_pause(node_task_link(executor->node, number), is_held);
    else
        forked_pause(executor->workers[number].forked, is_held);
}

static void forget_worker(void *executor, uint32_t number)
{
    worker_t *worker = &((executor_t *)executor)->workers[number];
    parcel_drop(worker->binding);
    *worker = (worker_t){0};
}

static void lose(executor_t *executor, uint32_t number, int signal)
{
    executor->workers[number].is_lost = true;
    node_send(executor->node, MSG(executor_loss, number, signal));
}

// An idle one is no loss, since the next orders fork another.
static void on_fork_end(void *owner, uint32_t number, int signal)
{
    executor_t *executor = owner;
    bool had_commands = executor->workers[number].commands > 0;
    forget_worker(executor, number);
    if (had_commands)
        lose(executor, number, signal);
}

// With a device cgroup for each task, only the task's own descendants can open its GPUs.
static void provide_worker(executor_t *executor, uint32_t number, gpuset_t gpus)
{
    const layout_t *layout = offer_layout(executor->offer);
    worker_t *worker = &executor->workers[number];
    if (worker->forked && worker->commands == 0 &&
        (forked_is_leaving(worker->forked) || !layout_reaches(layout, forked_task(worker->forked), gpus))) {
        forked_retire(worker->forked);
        forget_worker(executor, number);
    }
    for (uint32_t i = 0; layout && !worker->forked && i < executor->tasks; i++) {
        uint32_t task = (number + i) % executor->tasks;
        if (node_task_link(executor->node, task) && layout_reaches(layout, task, gpus))
            worker->forked = forks_start(executor->forks, task, number);
    }
    if (!worker->forked)
        lose(executor, number, 0);
}

static void bind_worker(executor_t *executor, uint32_t number, binding_t binding)
{
    const layout_t *layout = offer_layout(executor->offer);
    worker_t *worker = &executor->workers[number];
    if (!layout || (!worker->forked && worker->binding))
        return;
    uint8_t mask[EXECUTOR_MASK_BYTES];
    worker_binding_t bound = worker->forked ? layout_bind(layout, forked_task(worker->forked), binding, mask)
                                            : layout_bind_share(layout, number, mask);
    message_t message = {&worker_binding_type, &bound};
    parcel_t *parcel = parcel_of_message(message), *last = worker->binding;
    if (!last || last->size != parcel->size || memcmp(last->body, parcel->body, last->size) != 0)
        tell(executor, number, message);
    parcel_drop(last);
    worker->binding = parcel;
}

static bool take_setup(void *owner, sender_t sender, const void *fields)
{
    executor_t *executor = owner;
    const run_setup_t *setup = fields;
    if (find(executor, setup->run))
        return false;
    node_run_t *run = NEW(node_run_t, setup->run, parcel_of_message((message_t){&run_setup_type, setup}),
                          .credit_bytes = caps_credit_bytes(node_step(executor->node)));
    frame_t frame = parcel_frame(run->parcel);
    message_get(&frame, &run_setup_type, &run->setup);
    LIST_INSERT_HEAD(&executor->runs, run, entry);
    return true;
}

// The root will hear that a worker has gone, and takes that for the answer.
static bool take_orders(void *owner, sender_t sender, const void *fields)
{
    executor_t *executor = owner;
    run_orders_t orders = *(const run_orders_t *)fields;
    node_run_t *run = find(executor, orders.run);
    uint32_t number = orders.task;
    if (!run || number >= MAX(executor->tasks, EXECUTOR_MOST_WORKERS))
        return false;
    make_room(executor, number + 1);
    worker_t *worker = &executor->workers[number];
    if (number >= executor->tasks && orders.commands > 0 && !worker->is_lost)
        provide_worker(executor, number, orders.binding.gpus);
    bool is_late = orders.commands == 0 && worker->commands > 0 && worker->run != run;
    if (!is_there(executor, number) || is_late)
        return true;
    if (worker->run != run) {
        worker->run = run;
        hold(executor, number, false);
        tell(executor, number, (message_t){&run_setup_type, &run->setup});
    }
    if (orders.commands > 0)
        bind_worker(executor, number, orders.binding);
    worker->commands += orders.commands;
    orders.binding = (binding_t){0};
    tell(executor, number, (message_t){&run_orders_type, &orders});
    return true;
}

// Out of credit, the node stops listening to the run's workers, and their commands soon block.
static bool take_replies(void *owner, sender_t sender, const void *fields)
{
    executor_t *executor = owner;
    run_replies_t replies = *(const run_replies_t *)fields;
    worker_t *worker = &executor->workers[sender.id];
    node_run_t *run = worker->run;
    replies.task = sender.id;
    worker->commands -= MIN(worker->commands, replies.finished);
    node_send(executor->node, (message_t){&run_replies_type, &replies});
    if (run && run->id == replies.run && (run->credit_bytes -= run_replies_bytes(&replies)) <= 0)
        hold(executor, sender.id, true);
    return true;
}

static bool take_leftovers(void *executor, sender_t sender, const void *news)
{
    node_send(((executor_t *)executor)->node, (message_t){&run_leftovers_type, news});
    return true;
}

static bool take_credit(void *owner, sender_t sender, const void *fields)
{
    executor_t *executor = owner;
    const run_credit_t *credit = fields;
    node_run_t *run = find(executor, credit->run);
    if (!run || credit->bytes > UINT32_MAX * 256ULL)
        return false;
    run->credit_bytes += credit->bytes;
    for (uint32_t number = 0; run->credit_bytes > 0 && number < executor->count; number++)
        if (executor->workers[number].run == run)
            hold(executor, number, false);
    return true;
}

static bool take_end(void *owner, sender_t sender, const void *end)
{
    executor_t *executor = owner;
    node_run_t *run = find(executor, ((const run_end_t *)end)->run);
    if (!run)
        return false;
    for (uint32_t number = 0; number < executor->count; number++) {
        if (executor->workers[number].run != run)
            continue;
        executor->workers[number].run = NULL;
        hold(executor, number, false);
        tell(executor, number, (message_t){&run_end_type, end});
    }
    LIST_REMOVE(run, entry);
    parcel_drop(run->parcel);
    free(run);
    return true;
}

static bool take_confirmation(void *owner, sender_t sender, const void *loss)
{
    executor_t *executor = owner;
    uint32_t number = ((const executor_loss_t *)loss)->worker;
    if (number >= executor->count)
        return false;
    executor->workers[number].is_lost = false;
    return true;
}

void executors_serve_node(node_t *node)
{
    static const route_t from_root[] = {{&run_orders_type, take_orders},
                                        {&run_credit_type, take_credit},
                                        {&run_setup_type, take_setup},
                                        {&run_end_type, take_end},
                                        {&executor_loss_type, take_confirmation},
                                        {0}};
    static const route_t from_workers[] = {
        {&run_replies_type, take_replies}, {&run_leftovers_type, take_leftovers}, {0}};
    static const node_service_t service = {from_root, from_workers, .on_task_close = forget_worker};
    static const route_t from_retired[] = {{&run_leftovers_type, take_leftovers}, {0}};
    static const forks_handler_t of_forks = {from_workers, from_retired, on_fork_end};
    executor_t *executor = NEW(executor_t, .node = node, .tasks = node_launch(node)->node.tasks);
    make_room(executor, executor->tasks);
    node_add_service(node, &service, executor);
    executor->offer = offer_serve(node);
    executor->forks = forks_serve(node, &of_forks, executor);
}
