// SPDX-License-Identifier: GPL-2.0-or-later
#include "broker/services.h"

#include "overlay/need.h"
#include "services/bcast/bcast.h"
#include "services/commands/commands.h"
#include "services/copy/copy.h"
#include "services/executors/node.h"
#include "services/loans/loans.h"
#include "services/loop/loop.h"
#include "services/pool/pool.h"
#include "services/queue/queue.h"
#include "services/shrink/shrink.h"
#include "services/status/status.h"
#include "services/watchdog/watchdog.h"

// Workers that outlast their runs are measured only during those.
static void on_workers_ready(void *owner)
{
    const services_t *services = owner;
    if (!workers_are_for_step(services->workers))
        record_stop_measuring(usage_step(services->usage));
}

// A lender that is lost has only ceased to lend.
static void on_node(void *owner, uint32_t id)
{
    const services_t *services = owner;
    const executor_t *node = executors_node(services->executors, id);
    if (id == usage_node_count(services->usage))
        usage_add_node(services->usage, node->name, node->has.tasks, node->measured_speed);
    if (node->state == EXECUTOR_REMOVED || (node->is_lent && node->state == EXECUTOR_LOST))
        usage_release_node(services->usage, id);
}

services_t *services_add_to_root(root_t *root, const char *command)
{
    owners_t *owners = owners_create(root);
    usage_t *usage = usage_create(root, owners);
    record_set_outcome(usage_step(usage), &(record_outcome_t){.command = command});

    program_t *program = program_create(root, owners, usage_step(usage));
    loop_serve_root(root, program, usage_step(usage));
    pool_serve_root(root, program);
    bcast_serve_root(root, program, owners);

    workers_t *workers = workers_create(root);
    executors_t *executors = executors_create(root, workers, owners);
    services_t *services = NEW(services_t, usage, workers, executors);
    static const workers_user_t user = {.on_ready = on_workers_ready};
    workers_add_user(workers, &user, services);
    static const executors_listener_t listener = {.on_node = on_node};
    executors_listen(executors, &listener, services);
    commands_t *commands = commands_serve_root(root, workers, executors, usage);
    queue_t *queue = queue_create(root, workers, executors, usage);
    watchdog_serve_root(root, workers, queue);
    shrink_serve_root(root, workers, executors, commands, queue);
    loans_serve_root(root, workers, executors, owners);
    copy_serve_root(root, workers);
    status_serve_root(root, workers, queue);
    return services;
}

bool services_report(const services_t *services, bool has_failed)
{
    return !workers_are_for_step(services->workers) || usage_report_step(services->usage, has_failed);
}

metering_t *services_add_to_node(node_t *node)
{
    lookout_t *lookout = lookout_create(node);

    team_t *team = team_create(node, lookout);
    loop_serve_node(node, team);
    pool_serve_node(node, team);
    bcast_serve_node(node);

    executors_serve_node(node);
    workers_serve_node(node, lookout);
    loans_serve_node(node);
    copy_serve_node(node);
    return usage_serve_node(node);
}
