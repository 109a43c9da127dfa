// SPDX-License-Identifier: GPL-2.0-or-later
// Tells the root of the node's workers: their coming, their end, and their silence.
#include <signal.h>

#include "common/process.h"
#include "overlay/need.h"
#include "overlay/socket.h"
#include "services/workers/messages.h"
#include "services/workers/workers.h"

enum {
    FIGURES_TICKS = 10, // between looks at the node's speed and load, where workers last for a job
    SILENCES_TO_ATTACH = 4,
};

typedef struct {
    bool is_attached;
    bool has_exited; // by the launcher's word, which has come before the link's end
    unsigned silent_ticks;
    uint32_t serial;
} worker_t;

typedef struct {
    node_t *node;
    lookout_t *lookout;
    worker_t *each; // by task
    uint32_t tasks, attached;
    bool lasts_for_job;
    unsigned ticks;
    char root_loss[WIRE_TEXT_BYTES];
} workers_node_t;

static void let_go(workers_node_t *workers, uint32_t task)
{
    workers->each[task].is_attached = false;
    workers->attached--;
    node_detach_task(workers->node, task);
    if (workers->each[task].has_exited)
        node_send(workers->node, MSG(worker_exit, node_task_rank(workers->node, task)));
}

static bool take_attach(void *owner, sender_t sender, const void *fields)
{
    workers_node_t *workers = owner;
    const worker_attach_t *attach = fields;
    if (workers->each[sender.id].is_attached || attach->lifetime > WORKERS_FOR_JOB)
        return false;
    if (*workers->root_loss) {
        link_send(sender.link, MSG(refusal, .reason = workers->root_loss));
        node_detach_task(workers->node, sender.id);
        return true;
    }
    uint32_t serial = workers->each[sender.id].serial + 1;
    workers->each[sender.id] = (worker_t){.is_attached = true, .serial = serial};
    workers->attached++;
    workers->lasts_for_job = attach->lifetime == WORKERS_FOR_JOB;
    if (workers->lasts_for_job) {
        lookout_sleep_when_idle(workers->lookout);
        process_lift_limits();
    }
    link_send(sender.link,
              MSG(worker_welcome, node_tick_s(workers->node), node_silence_ticks(workers->node)));
    node_send(workers->node, MSG(worker_attach, sender.id, node_task_rank(workers->node, sender.id),
                                 attach->lifetime, attach->name, serial));
    return true;
}

static void lose(workers_node_t *workers, uint32_t task, int signal)
{
    if (!workers->each[task].is_attached)
        return;
    node_send(workers->node, MSG(worker_gone, task, signal));
    let_go(workers, task);
}

static bool take_gone(void *workers, sender_t sender, const void *gone)
{
    lose(workers, sender.id, ((const worker_gone_t *)gone)->signal);
    return true;
}

static void on_task_close(void *workers, uint32_t task)
{
    lose(workers, task, 0);
}

// The root must not count a task both as a worker and as one that has exited.
static void on_exit_of(void *owner, uint32_t rank)
{
    workers_node_t *workers = owner;
    for (uint32_t task = 0; workers->attached > 0 && task < workers->tasks; task++) {
        if (workers->each[task].is_attached && node_task_rank(workers->node, task) == rank) {
            workers->each[task].has_exited = true;
            return;
        }
    }
    node_send(workers->node, MSG(worker_exit, rank));
}

static bool take_dismiss(void *owner, sender_t sender, const void *fields)
{
    workers_node_t *workers = owner;
    const worker_dismiss_t *dismiss = fields;
    if (dismiss->task >= workers->tasks)
        return false;
    if (workers->each[dismiss->task].is_attached && workers->each[dismiss->task].serial == dismiss->serial) {
        link_send(node_task_link(workers->node, dismiss->task), (message_t){&worker_dismiss_type, dismiss});
        let_go(workers, dismiss->task);
    }
    return true;
}

static void on_root_loss(void *owner, const char *reason)
{
    workers_node_t *workers = owner;
    snprintf(workers->root_loss, sizeof workers->root_loss, "%s", reason);
    for (uint32_t task = 0; task < workers->tasks; task++) {
        if (!workers->each[task].is_attached)
            continue;
        link_send(node_task_link(workers->node, task), MSG(refusal, .reason = reason));
        let_go(workers, task);
    }
}

// One that is merely slow may come back, with its command done. A suspended job stops the plugin's brokers
// too. It may miss others, which must then tell from the worker's parent that the whole task is stopped.
static bool kill_if_stopped(const node_t *node, link_t *link)
{
    pid_t pid;
    process_t worker, parent;
    if (!socket_is_own(link_fd(link), &pid) || pid <= 0 || !process_read(pid, &worker) || worker.state != 'T')
        return false;
    bool may_be_suspended = node_launch(node)->starter != LAUNCH_BY_PLUGIN &&
                            (!process_read(worker.parent, &parent) || parent.state == 'T');
    return !may_be_suspended && kill(pid, SIGKILL) == 0;
}

bool workers_check_link(node_t *node, link_t *link, unsigned *silent_ticks)
{
    *silent_ticks = link_take_news(link) ? 0 : *silent_ticks + 1;
    link_ping(link);
    return *silent_ticks > 0 && *silent_ticks % node_silence_ticks(node) == 0 && kill_if_stopped(node, link);
}

static void check_worker(workers_node_t *workers, uint32_t task)
{
    worker_t *worker = &workers->each[task];
    bool is_killed =
        workers_check_link(workers->node, node_task_link(workers->node, task), &worker->silent_ticks);
    if (is_killed || worker->silent_ticks == node_silence_ticks(workers->node))
        node_send(workers->node,
                  MSG(worker_silence, task, worker->silent_ticks * node_tick_s(workers->node), is_killed));
}

// Without the plugin nobody tells of a task's exit. A job's workers have met just before they attach, so one
// that stays away has died in between.
static void give_up_absent(workers_node_t *workers)
{
    if (node_launch(workers->node)->starter == LAUNCH_BY_TASK &&
        workers->ticks == SILENCES_TO_ATTACH * node_silence_ticks(workers->node))
        for (uint32_t task = 0; task < workers->tasks; task++)
            if (workers->each[task].serial == 0)
                node_send(workers->node, MSG(worker_exit, .rank = UINT32_MAX));
}

static void on_tick(void *owner)
{
    workers_node_t *workers = owner;
    for (uint32_t task = 0; workers->attached > 0 && task < workers->tasks; task++)
        if (workers->each[task].is_attached)
            check_worker(workers, task);
    if (!workers->lasts_for_job)
        return;
    if (++workers->ticks % FIGURES_TICKS == 0)
        node_refresh_figures(workers->node);
    give_up_absent(workers);
}

static void on_watch(void *owner, bool is_on)
{
    workers_node_t *workers = owner;
    if (is_on && workers->lasts_for_job)
        node_refresh_figures(workers->node);
}

static bool is_busy(const void *workers)
{
    return ((const workers_node_t *)workers)->attached > 0;
}

void workers_serve_node(node_t *node, lookout_t *lookout)
{
    static const route_t from_root[] = {{&worker_dismiss_type, take_dismiss}, {0}};
    static const route_t from_tasks[] = {
        {&worker_attach_type, take_attach}, {&worker_gone_type, take_gone}, {0}};
    static const node_service_t service = {from_root,
                                           from_tasks,
                                           .on_task_close = on_task_close,
                                           .on_exit = on_exit_of,
                                           .on_root_loss = on_root_loss,
                                           .on_watch = on_watch,
                                           .on_tick = on_tick,
                                           .is_busy = is_busy};
    workers_node_t *workers =
        NEW(workers_node_t, .node = node, .lookout = lookout, .tasks = node_launch(node)->node.tasks);
    workers->each = need(calloc(workers->tasks, sizeof *workers->each));
    node_add_service(node, &service, workers);
}
