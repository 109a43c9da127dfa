// SPDX-License-Identifier: GPL-2.0-or-later
#include "root.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/clock.h"
#include "events.h"
#include "sdwm/client/common.h"
#include "workers.h"

enum {
    MOST_CLIENTS = 64
};

static struct {
    slots_t slots;    // a worker for each CPU, which runs the commands whose first CPU that is
    grant_t **booked; // by worker, while it has commands
    world_node_t *nodes;
    capacity_t *capacity;
    grants_t *grants;
    wire_writer_t news; // the frames that a run must hear when it begins
    client_t *clients[MOST_CLIENTS];
    uint32_t client_count;
    double due_s;
} root;

static void note_grant(void *client, const grant_t *grant)
{
    message_put(&((client_t *)client)->grants,
                MSG(run_grant, grant->number, !grant->is_revoked, grant->ticket));
}

static void tell_grants(client_t *client)
{
    if (client->grants.size > 0)
        events_send(client_take, client, MSG(run_grants, bytes_of(&client->grants)));
    client->grants.size = 0;
}

static void tell(client_t *client, message_t message)
{
    tell_grants(client);
    if (!client->is_closed)
        events_send(client_take, client, message);
}

static void review(void);

static void on_time(void *unused, const frame_t *frame)
{
    if (clock_now_s() < root.due_s)
        return;
    root.due_s = INFINITY;
    review();
}

static void review(void)
{
    for (uint32_t i = root.client_count; i-- > 0;) {
        if (root.clients[i]->is_closed && root.clients[i]->commands == 0) {
            grants_leave(root.clients[i]->claim);
            root.clients[i] = root.clients[--root.client_count];
        }
    }
    double due_s = grants_review(root.grants, clock_now_s(), NULL);
    for (uint32_t i = 0; i < root.client_count; i++)
        tell_grants(root.clients[i]);
    if (due_s <= clock_now_s())
        world_fail("the grants ask for a review in the past");
    if (due_s < root.due_s) {
        root.due_s = due_s;
        events_post(due_s, on_time, NULL);
    }
}

static void add_node(void)
{
    uint32_t id = capacity_node_count(root.capacity);
    const world_node_t *node = &root.nodes[id];
    if (!grants_add_node(root.grants,
                         &(capacity_node_t){root.slots.nodes[id].speed,
                                            node->lent_s ? clock_now_s() + node->lent_s : INFINITY,
                                            node->tasks, .tasks = node->tasks, .task_cpus = 1}))
        world_fail("out of memory");
}

const slots_t *root_begin(const world_node_t *nodes, uint32_t count)
{
    while (root.client_count > 0)
        grants_leave(root.clients[--root.client_count]->claim);
    grants_destroy(root.grants);
    capacity_destroy(root.capacity);
    slots_free(&root.slots);
    free(root.booked);
    free(root.nodes);
    root.news.size = 0;
    root.due_s = INFINITY;

    slots_node_t *layout = sdwm_need(calloc(count, sizeof *layout));
    for (uint32_t id = 0; id < count; id++)
        layout[id] = (slots_node_t){.tasks = nodes[id].tasks, .speed = nodes[id].speed};
    if (!slots_rank(&root.slots, layout, count))
        world_fail("out of memory");
    root.nodes = memcpy(sdwm_need(calloc(count, sizeof *nodes)), nodes, count * sizeof *nodes);
    root.booked = sdwm_need(calloc(root.slots.count, sizeof(grant_t *)));
    root.capacity = sdwm_need(capacity_create());
    root.grants = sdwm_need(grants_create(root.capacity));
    for (uint32_t id = 0; id < count && !nodes[id].lent_s; id++)
        add_node();
    return &root.slots;
}

static run_node_t describe_node(const client_t *client, uint32_t id)
{
    static char name[16];
    const world_node_t *node = &root.nodes[id];
    snprintf(name, sizeof name, "n%u", id);
    return (run_node_t){name,
                        capacity_places(capacity_node(root.capacity, id), client->run.plan.options.needs),
                        node->speed,
                        node->cpus,
                        {node->tasks, .time_s = node->lent_s},
                        node->lent_s > 0};
}

void world_lend(void)
{
    add_node();
    for (uint32_t i = 0; i < root.client_count; i++) {
        run_node_t node = describe_node(root.clients[i], capacity_node_count(root.capacity) - 1);
        tell(root.clients[i], (message_t){&run_node_type, &node});
    }
    review();
}

static void repeat_news(client_t *client)
{
    wire_reader_t list = bytes_reader(bytes_of(&root.news));
    for (frame_t frame; message_next_frame(&list, &frame);) {
        const message_type_t *type = frame.type == run_loss_type.code    ? &run_loss_type
                                     : frame.type == run_owner_type.code ? &run_owner_type
                                                                         : &run_closure_type;
        message_room_t fields;
        if (message_get(&frame, type, &fields))
            tell(client, (message_t){type, &fields});
    }
}

void root_open(client_t *client)
{
    if (root.client_count == MOST_CLIENTS)
        world_fail("there are too many runs");
    const plan_t *plan = &client->run.plan;
    root.clients[root.client_count++] = client;
    client->claim =
        sdwm_need(grants_join(root.grants, &(claim_terms_t){plan->options.needs, plan->needs,
                                                            plan->options.slots, note_grant, client}));
    grants_want(client->claim, MIN(client->backlog.taken_in, root.slots.count));
    wire_writer_t roster = {0};
    for (uint32_t id = 0; id < capacity_node_count(root.capacity); id++) {
        run_node_t node = describe_node(client, id);
        message_put(&roster, (message_t){&run_node_type, &node});
    }
    tell(client, MSG(run_roster, .silence_s = WORLD_SILENCE_S, .nodes = bytes_of(&roster),
                     .needs = plan->options.needs));
    wire_writer_free(&roster);
    repeat_news(client);
    review();
}

static void announce(message_t message)
{
    message_put(&root.news, message);
    for (uint32_t i = 0; i < root.client_count; i++)
        tell(root.clients[i], message);
    review();
}

static uint32_t worker_of(const grant_t *slot)
{
    return slots_number(&root.slots, slot->booking->node, slot->booking->cpus[0]);
}

static void lose(uint32_t node, uint32_t worker)
{
    const grant_t *slot = grants_at(root.grants, node, worker);
    if (slot && slot->commands > 0) {
        ((client_t *)slot->channel)->commands -= slot->commands;
        root.booked[worker_of(slot)] = NULL;
    }
    grants_lose(root.grants, node, worker);
}

void root_note_loss(run_loss_t loss)
{
    if (loss.is_of_node)
        grants_set_open(root.grants, loss.node, false);
    for (uint32_t worker = 0; worker < capacity_workers(root.capacity, loss.node); worker++)
        if (loss.is_of_node || worker == loss.task)
            lose(loss.node, worker);
    announce((message_t){&run_loss_type, &loss});
    if (loss.is_of_node)
        world_set_closed(loss.node, true);
}

void world_set_closed(uint32_t node, bool is_closed)
{
    grants_set_open(root.grants, node, !is_closed);
    announce(MSG(run_closure, node, is_closed));
}

void root_note_owner(run_owner_t news)
{
    announce((message_t){&run_owner_type, &news});
}

static void pass_orders(client_t *client, run_orders_t *orders)
{
    grant_t *slot = grants_slot(client->claim, orders->slot);
    if (slot && (orders->commands ? slot->ticket == orders->run &&
                                        grants_note_sent(root.grants, slot, orders->commands, clock_now_s())
                                  : slot->commands > 0)) {
        slot->channel = client;
        client->commands += orders->commands;
        root.booked[orders->slot = worker_of(slot)] = slot;
        events_send(workers_take_orders, client, (message_t){&run_orders_type, orders});
    } else if (orders->commands) {
        tell(client, MSG(run_refused, orders->slot, orders->orders, orders->run));
        review();
    }
}

static void take_ask(client_t *client, const run_ask_t *ask)
{
    if (!grants_ask(client->claim,
                    &(grants_ask_t){ask->ticket, ask->needs, ask->node, ask->is_pinned, ask->floor}))
        world_fail("a run has asked out of turn");
}

static void close_run(client_t *client)
{
    client->is_closed = true;
    grants_close(client->claim);
    if (client->commands > 0)
        events_send(workers_take_end, client, MSG(run_end, 0));
}

void root_take_from_client(void *target, const frame_t *frame)
{
    client_t *client = target;
    run_orders_t orders;
    run_taken_t taken;
    run_want_t want;
    run_shun_t shun;
    run_ask_t ask;
    run_withdraw_t withdraw;
    run_floor_t change;
    if (client->is_closed)
        world_fail("a run has sent something after its close");
    if (message_get(frame, &run_orders_type, &orders)) {
        pass_orders(client, &orders);
        return;
    }
    if (message_get(frame, &run_want_type, &want))
        grants_want(client->claim, want.slots);
    else if (message_get(frame, &run_shun_type, &shun))
        grants_shun(client->claim, shun.node, shun.shuns);
    else if (message_get(frame, &run_ask_type, &ask))
        take_ask(client, &ask);
    else if (message_get(frame, &run_withdraw_type, &withdraw))
        grants_withdraw(client->claim, withdraw.ticket);
    else if (message_get(frame, &run_floor_type, &change))
        grants_set_floor(client->claim, change.ticket, change.floor);
    else if (message_get(frame, &run_taken_type, &taken))
        client->taken_bytes += taken.bytes;
    else if (frame->type == run_close_type.code)
        close_run(client);
    else
        world_fail("a run has sent an unknown message");
    review();
}

void root_take_from_worker(void *client, const frame_t *frame)
{
    run_replies_t replies;
    grant_t *slot = message_get(frame, &run_replies_type, &replies) ? root.booked[replies.slot] : NULL;
    if (!slot || slot->channel != client)
        return;
    if (replies.finished == slot->commands)
        root.booked[replies.slot] = NULL;
    replies.slot = slot->number;
    ((client_t *)client)->commands -= replies.finished;
    grants_note_finished(root.grants, slot, replies.finished, clock_now_s());
    if (replies.finished > 0)
        grants_review(root.grants, clock_now_s(), NULL);
    tell(client, (message_t){&run_replies_type, &replies});
    if (replies.finished > 0)
        review();
}
