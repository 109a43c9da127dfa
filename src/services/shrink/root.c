// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <sys/queue.h>

#include "common/clock.h"
#include "overlay/need.h"
#include "sched/surplus.h"
#include "services/shrink/messages.h"
#include "services/shrink/shrink.h"
#include "wire/shrunk.h"

static const double LOOK_S = 0.1;
// A command that has just ended may be followed by one that its caller has yet to send.
static const double SETTLE_S = 0.25;
// Each resize takes the controller's write locks, and adds a record to the job's accounting. So they are this
// far apart, or this share of the time so far if that is more.
static const double APART_S = 0.5, APART_SHARE = 0.02;
// Before a node that the giver has declined is offered again; at first, and at most.
static const double DECLINED_S = 1, MOST_DECLINED_S = 30;
// For dismissed workers to exit. Slurm kills those that have not.
static const double LEAVE_S = 10;

enum {
    MOST_WAITING = 1024 // commands; with more, the queue is taken to need every node
};

typedef struct client {
    uint32_t id;
    parcel_t *spare; // a run's last `shrink_spare`; NULL for a giver
    TAILQ_ENTRY(client) entry;
} client_t;

typedef struct {
    double declined_s, pause_s;
} history_t;

typedef enum {
    LOOKING,
    OFFERED,
    LEAVING,
    GIVING,
} phase_t;

typedef struct {
    root_t *root;
    workers_t *workers;
    executors_t *executors;
    const commands_t *commands;
    const queue_t *queue;
    TAILQ_HEAD(, client) clients;
    watch_t *look;
    history_t *nodes; // NULL until a giver comes
    double began_s;
    bool is_marked;
    bool is_once; // as in a `shrink_attach`
    surplus_wait_t wait;

    phase_t phase;
    double due_s; // the next offer; or the end of the wait for the workers
    uint32_t giver;
    uint32_t *batch, batch_count; // the nodes of the offer; later those that were accepted
} shrink_t;

static uint32_t own_nodes(const shrink_t *shrink)
{
    return root_step(shrink->root)->nodes;
}

static client_t *first_giver(const shrink_t *shrink)
{
    client_t *client = TAILQ_FIRST(&shrink->clients);
    while (client && client->spare)
        client = TAILQ_NEXT(client, entry);
    return client;
}

static bool have_all_runs_spoken(const shrink_t *shrink)
{
    uint32_t runs = 0;
    for (const client_t *client = TAILQ_FIRST(&shrink->clients); client; client = TAILQ_NEXT(client, entry))
        runs += client->spare != NULL;
    return runs >= commands_open_runs(shrink->commands);
}

static bool do_all_runs_spare(const shrink_t *shrink, uint32_t id)
{
    for (const client_t *client = TAILQ_FIRST(&shrink->clients); client; client = TAILQ_NEXT(client, entry))
        if (client->spare && (id / 8 >= client->spare->size || !(client->spare->body[id / 8] >> id % 8 & 1)))
            return false;
    return true;
}

static bool is_empty(const executor_t *node)
{
    return node->commands == 0 && node->leftovers == 0;
}

// The script runs on the first node, or on a login node. A run or the root may also be on another.
static bool is_pinned(const shrink_t *shrink, uint32_t id, const executor_t *node)
{
    const char *here = getenv("SLURMD_NODENAME");
    const history_t *history = &shrink->nodes[id];
    return id == 0 || (here && !strcmp(here, node->name)) || !is_empty(node) ||
           !do_all_runs_spare(shrink, id) || clock_now_s() < node->idle_since_s + SETTLE_S ||
           clock_now_s() < history->declined_s + history->pause_s;
}

typedef struct {
    needs_t each[MOST_WAITING];
    size_t count;
} waiting_t;

static bool note_waiting(void *owner, const needs_t *needs)
{
    waiting_t *waiting = owner;
    waiting->each[waiting->count++] = *needs;
    return waiting->count < MOST_WAITING;
}

static void choose_batch(shrink_t *shrink)
{
    shrink->batch_count = 0;
    if (!have_all_runs_spoken(shrink) || queue_counts(shrink->queue).waiting > MOST_WAITING)
        return;
    surplus_node_t *nodes = need(calloc(own_nodes(shrink), sizeof *nodes));
    size_t count = 0;
    for (uint32_t id = 0; id < own_nodes(shrink); id++) {
        const executor_t *node = executors_node(shrink->executors, id);
        if (node->state == EXECUTOR_OPEN)
            nodes[count++] = (surplus_node_t){&node->has, id, .is_busy = node->commands > 0,
                                              .is_pinned = is_pinned(shrink, id, node)};
    }
    waiting_t waiting = {.count = 0};
    queue_each_waiting(shrink->queue, note_waiting, &waiting);
    shrink->batch_count = surplus_choose(nodes, count, waiting.each, waiting.count, shrink->batch);
    free(nodes);
}

// The nodes that a later resize could give back besides. Unless the first has the last command, another must.
static uint32_t count_later_nodes(const shrink_t *shrink)
{
    uint32_t kept = 0;
    for (uint32_t id = 1; id < own_nodes(shrink); id++)
        kept += executors_node(shrink->executors, id)->state == EXECUTOR_OPEN;
    kept -= shrink->batch_count;
    return kept - (kept > 0 && executors_node(shrink->executors, 0)->commands == 0);
}

static bool is_spent(const shrink_t *shrink)
{
    return shrink->is_once && shrink->is_marked;
}

static void offer(shrink_t *shrink, uint32_t giver)
{
    if (clock_now_s() < shrink->due_s || !executors_are_used(shrink->executors) || is_spent(shrink))
        return;
    choose_batch(shrink);
    if (shrink->is_once && !surplus_is_due(&shrink->wait, shrink->batch_count, count_later_nodes(shrink),
                                           clock_now_s() - shrink->began_s))
        return;
    if (shrink->batch_count == 0 || !executors_take(shrink->executors))
        return;
    wire_writer_t names = {0};
    for (uint32_t i = 0; i < shrink->batch_count; i++) {
        const char *name = executors_node(shrink->executors, shrink->batch[i])->name;
        wire_put_raw(&names, name, strlen(name));
        wire_put_raw(&names, i + 1 < shrink->batch_count ? "," : "", 1);
        executors_set_draining(shrink->executors, shrink->batch[i], true);
    }
    need_room(!names.failed);
    shrink->phase = OFFERED;
    root_send_client(shrink->root, shrink->giver = giver,
                     MSG(shrink_offer, root_step(shrink->root)->step,
                         root_launch(shrink->root)->starter == LAUNCH_BY_PLUGIN, (const char *)names.data));
    wire_writer_free(&names);
}

// Nodes that have lost their workers and stay in the job get new ones with the next set.
static void end_batch(shrink_t *shrink, bool has_given_all)
{
    double now_s = clock_now_s();
    shrink->phase = LOOKING;
    shrink->due_s = now_s + fmax(APART_S, APART_SHARE * (now_s - shrink->began_s));
    if (!has_given_all)
        workers_retire(shrink->workers);
    executors_release(shrink->executors, false);
}

static void mark(shrink_t *shrink)
{
    if (!shrink->is_marked)
        shrink->is_marked = wire_shrunk_mark(root_step(shrink->root)->job);
}

static void await_workers(shrink_t *shrink)
{
    for (uint32_t i = 0; i < shrink->batch_count && clock_now_s() < shrink->due_s; i++)
        if (root_member(shrink->root, shrink->batch[i])->state == MEMBER_PRESENT)
            return;
    shrink->phase = GIVING;
    mark(shrink);
    root_send_client(shrink->root, shrink->giver, MSG(shrink_go));
}

static void on_look(void *owner)
{
    shrink_t *shrink = owner;
    const client_t *giver = first_giver(shrink);
    if (!giver)
        return;
    watch_after(shrink->look, LOOK_S);
    if (shrink->phase == LOOKING)
        offer(shrink, giver->id);
    else if (shrink->phase == LEAVING)
        await_workers(shrink);
}

// Steps past `name` if the list begins with it.
static bool take_name(const char **names, const char *name)
{
    size_t length = strcspn(*names, ",");
    if (length != strlen(name) || strncmp(*names, name, length) != 0)
        return false;
    *names += length + ((*names)[length] == ',');
    return true;
}

// A node that has been lost since the offer can go all the same.
static void settle_offer(shrink_t *shrink, const char *names)
{
    uint32_t accepted = 0;
    for (uint32_t i = 0; i < shrink->batch_count; i++) {
        uint32_t id = shrink->batch[i];
        const executor_t *node = executors_node(shrink->executors, id);
        bool is_there = node->state == EXECUTOR_DRAINING;
        history_t *history = &shrink->nodes[id];
        if (take_name(&names, node->name)) {
            if (is_there)
                executors_remove_node(shrink->executors, id);
            workers_release_node(shrink->workers, shrink->batch[accepted++] = id);
        } else if (is_there) {
            *history =
                (history_t){clock_now_s(), fmin(MOST_DECLINED_S, fmax(DECLINED_S, 2 * history->pause_s))};
            executors_set_draining(shrink->executors, id, false);
        }
    }
    shrink->batch_count = accepted;
    shrink->phase = LEAVING;
    shrink->due_s = clock_now_s() + LEAVE_S;
    if (accepted == 0)
        end_batch(shrink, true);
}

static bool take_accept(void *owner, sender_t sender, const void *accept)
{
    shrink_t *shrink = owner;
    if (shrink->phase != OFFERED || sender.id != shrink->giver)
        return false;
    settle_offer(shrink, ((const shrink_accept_t *)accept)->names);
    return true;
}

static bool take_done(void *owner, sender_t sender, const void *done)
{
    shrink_t *shrink = owner;
    if (shrink->phase != GIVING || sender.id != shrink->giver)
        return false;
    end_batch(shrink, ((const shrink_done_t *)done)->has_given_all);
    return true;
}

static client_t *find_client(const shrink_t *shrink, uint32_t id)
{
    client_t *client = TAILQ_FIRST(&shrink->clients);
    while (client && client->id != id)
        client = TAILQ_NEXT(client, entry);
    return client;
}

static client_t *add_client(shrink_t *shrink, uint32_t id)
{
    client_t *client = NEW(client_t, .id = id);
    TAILQ_INSERT_TAIL(&shrink->clients, client, entry);
    return client;
}

static bool take_attach(void *owner, sender_t sender, const void *attach)
{
    shrink_t *shrink = owner;
    if (find_client(shrink, sender.id) || !workers_are_for_job(shrink->workers))
        return false;
    if (!shrink->nodes) {
        shrink->nodes = need(calloc(own_nodes(shrink), sizeof *shrink->nodes));
        shrink->batch = need(calloc(own_nodes(shrink), sizeof *shrink->batch));
    }
    if (!first_giver(shrink)) {
        shrink->began_s = clock_now_s();
        shrink->wait = (surplus_wait_t){0};
    }
    shrink->is_once = ((const shrink_attach_t *)attach)->is_once;
    add_client(shrink, sender.id);
    root_send_client(shrink->root, sender.id, MSG(shrink_attach, is_spent(shrink)));
    watch_after(shrink->look, LOOK_S);
    return true;
}

static bool take_spare(void *owner, sender_t sender, const void *spare)
{
    shrink_t *shrink = owner;
    client_t *client = find_client(shrink, sender.id);
    if (client && !client->spare)
        return false;
    if (!client)
        client = add_client(shrink, sender.id);
    parcel_drop(client->spare);
    client->spare = parcel_of_message((message_t){&shrink_spare_type, spare});
    return true;
}

static void on_client_close(void *owner, uint32_t id)
{
    shrink_t *shrink = owner;
    client_t *client = find_client(shrink, id);
    if (!client)
        return;
    TAILQ_REMOVE(&shrink->clients, client, entry);
    parcel_drop(client->spare);
    free(client);
    if (shrink->phase == OFFERED && id == shrink->giver)
        settle_offer(shrink, "");
    else if (shrink->phase != LOOKING && id == shrink->giver)
        end_batch(shrink, false);
}

// These brokers may replace some that have shrunk the job.
static void on_ready(void *owner)
{
    shrink_t *shrink = owner;
    if (workers_are_for_job(shrink->workers) && wire_shrunk_is_told(root_step(shrink->root)->job))
        mark(shrink);
}

void shrink_serve_root(root_t *root, workers_t *workers, executors_t *executors, const commands_t *commands,
                       const queue_t *queue)
{
    static const route_t from_clients[] = {{&shrink_attach_type, take_attach},
                                           {&shrink_spare_type, take_spare},
                                           {&shrink_accept_type, take_accept},
                                           {&shrink_done_type, take_done},
                                           {0}};
    static const root_service_t service = {.from_clients = from_clients, .on_client_close = on_client_close};
    static const workers_user_t user = {.on_ready = on_ready};
    shrink_t *shrink = NEW(shrink_t, root, workers, executors, commands, .queue = queue);
    TAILQ_INIT(&shrink->clients);
    shrink->look = watch_timer(root_reactor(root), on_look, shrink);
    workers_add_user(workers, &user, shrink);
    root_add_service(root, &service, shrink);
}
