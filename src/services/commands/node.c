// SPDX-License-Identifier: GPL-2.0-or-later
// Gives the node's workers their orders, each with the setup of its run, and passes their replies on as fast
// as that run's client takes them.
#include <sys/queue.h>

#include "overlay/caps.h"
#include "overlay/need.h"
#include "services/commands/commands.h"
#include "services/commands/messages.h"

typedef struct node_run {
    uint32_t id;
    parcel_t *setup;
    int64_t credit_bytes;
    LIST_ENTRY(node_run) entry;
} node_run_t;

typedef struct {
    node_t *node;
    LIST_HEAD(, node_run) runs;
    uint32_t tasks;
    node_run_t **run_of; // by task: the one whose setup its worker has, or NULL
} executor_t;

static node_run_t *find(const executor_t *executor, uint32_t id)
{
    node_run_t *run = LIST_FIRST(&executor->runs);
    while (run && run->id != id)
        run = LIST_NEXT(run, entry);
    return run;
}

static bool take_setup(void *owner, sender_t sender, const void *fields)
{
    executor_t *executor = owner;
    const run_setup_t *setup = fields;
    if (find(executor, setup->run))
        return false;
    node_run_t *run = NEW(node_run_t, setup->run, parcel_of_message((message_t){&run_setup_type, setup}),
                          .credit_bytes = caps_credit_bytes(node_step(executor->node)));
    LIST_INSERT_HEAD(&executor->runs, run, entry);
    return true;
}

// The root will hear that a worker has gone, and takes that for the answer.
static bool take_orders(void *owner, sender_t sender, const void *fields)
{
    executor_t *executor = owner;
    const run_orders_t *orders = fields;
    node_run_t *run = find(executor, orders->run);
    if (!run || orders->task >= executor->tasks)
        return false;
    link_t *link = node_task_link(executor->node, orders->task);
    if (link && executor->run_of[orders->task] != run) {
        executor->run_of[orders->task] = run;
        link_pause(link, false);
        link_send_parcel(link, run->setup);
    }
    link_send(link, (message_t){&run_orders_type, orders});
    return true;
}

// Out of credit, the node stops listening to the run's workers, and their commands soon block.
static bool take_replies(void *owner, sender_t sender, const void *fields)
{
    executor_t *executor = owner;
    run_replies_t replies = *(const run_replies_t *)fields;
    node_run_t *run = executor->run_of[sender.id];
    replies.task = sender.id;
    node_send(executor->node, (message_t){&run_replies_type, &replies});
    if (run && run->id == replies.run && (run->credit_bytes -= run_replies_bytes(&replies)) <= 0)
        link_pause(sender.link, true);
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
    for (uint32_t task = 0; run->credit_bytes > 0 && task < executor->tasks; task++)
        if (executor->run_of[task] == run)
            link_pause(node_task_link(executor->node, task), false);
    return true;
}

static bool take_end(void *owner, sender_t sender, const void *end)
{
    executor_t *executor = owner;
    node_run_t *run = find(executor, ((const run_end_t *)end)->run);
    if (!run)
        return false;
    for (uint32_t task = 0; task < executor->tasks; task++) {
        if (executor->run_of[task] != run)
            continue;
        executor->run_of[task] = NULL;
        link_pause(node_task_link(executor->node, task), false);
        link_send(node_task_link(executor->node, task), (message_t){&run_end_type, end});
    }
    LIST_REMOVE(run, entry);
    parcel_drop(run->setup);
    free(run);
    return true;
}

static void on_task_close(void *executor, uint32_t task)
{
    ((executor_t *)executor)->run_of[task] = NULL;
}

void commands_serve_node(node_t *node)
{
    static const route_t from_root[] = {{&run_orders_type, take_orders},
                                        {&run_credit_type, take_credit},
                                        {&run_setup_type, take_setup},
                                        {&run_end_type, take_end},
                                        {0}};
    static const route_t from_tasks[] = {
        {&run_replies_type, take_replies}, {&run_leftovers_type, take_leftovers}, {0}};
    static const node_service_t service = {from_root, from_tasks, .on_task_close = on_task_close};
    executor_t *executor = NEW(executor_t, .node = node, .tasks = node_launch(node)->node.tasks);
    executor->run_of = need(calloc(executor->tasks, sizeof *executor->run_of));
    node_add_service(node, &service, executor);
}
