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
    slots_t slots;
    grants_t *grants;
    wire_writer_t roster;
    wire_writer_t news; // the frames that a run must hear when it begins
    client_t *clients[MOST_CLIENTS];
    uint32_t client_count;
    double due_s;
} root;

static void note_grant(void *client, uint32_t slot, bool is_granted)
{
    message_put(&((client_t *)client)->grants, MSG(run_grant, slot, is_granted));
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
        if (root.clients[i]->is_closed && grants_commands(root.clients[i]->claim) == 0) {
            grants_leave(root.clients[i]->claim);
            root.clients[i] = root.clients[--root.client_count];
        }
    }
    double due_s = grants_review(root.grants, clock_now_s());
    for (uint32_t i = 0; i < root.client_count; i++)
        tell_grants(root.clients[i]);
    if (due_s <= clock_now_s())
        world_fail("the grants ask for a review in the past");
    if (due_s < root.due_s) {
        root.due_s = due_s;
        events_post(due_s, on_time, NULL);
    }
}

const slots_t *root_begin(const world_node_t *nodes, uint32_t count)
{
    while (root.client_count > 0)
        grants_leave(root.clients[--root.client_count]->claim);
    grants_destroy(root.grants);
    slots_free(&root.slots);
    root.roster.size = root.news.size = 0;
    root.due_s = INFINITY;

    slots_node_t *layout = sdwm_need(calloc(count, sizeof *layout));
    for (uint32_t id = 0; id < count; id++) {
        char name[16];
        snprintf(name, sizeof name, "n%u", id);
        message_put(&root.roster, MSG(run_node, name, nodes[id].tasks, nodes[id].speed, nodes[id].cpus));
        layout[id] = (slots_node_t){.tasks = nodes[id].tasks, .speed = nodes[id].speed};
    }
    if (!slots_rank(&root.slots, layout, count))
        world_fail("out of memory");
    root.grants = sdwm_need(grants_create(&root.slots, note_grant));
    return &root.slots;
}

static void repeat_news(client_t *client)
{
    wire_reader_t list = bytes_reader(bytes_of(&root.news));
    for (frame_t frame; message_next_frame(&list, &frame);) {
        const message_type_t *type = frame.type == run_loss_type.code ? &run_loss_type : &run_owner_type;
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
    client->claim = sdwm_need(
        grants_join(root.grants, client, plan->options.slots ? plan->options.slots : root.slots.count));
    grants_want(client->claim, MIN(client->backlog.taken_in, root.slots.count));
    tell(client, MSG(run_roster, .silence_s = WORLD_SILENCE_S, .nodes = bytes_of(&root.roster)));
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

void root_note_loss(run_loss_t loss)
{
    for (uint32_t task = 0; task < root.slots.nodes[loss.node].tasks; task++)
        if (loss.is_of_node || task == loss.task)
            grants_lose(root.grants, slots_number(&root.slots, loss.node, task));
    announce((message_t){&run_loss_type, &loss});
}

void root_note_owner(run_owner_t news)
{
    announce((message_t){&run_owner_type, &news});
}

static void pass_orders(client_t *client, const run_orders_t *orders)
{
    if (orders->commands ? grants_note_sent(client->claim, orders->slot, orders->commands)
                         : grants_user(root.grants, orders->slot) == client)
        events_send(workers_take_orders, client, (message_t){&run_orders_type, orders});
    else if (orders->commands)
        tell(client, MSG(run_refused, orders->slot, orders->orders));
}

static void close_run(client_t *client)
{
    client->is_closed = true;
    grants_close(client->claim);
    if (grants_commands(client->claim) > 0)
        events_send(workers_take_end, client, MSG(run_end, 0));
}

void root_take_from_client(void *target, const frame_t *frame)
{
    client_t *client = target;
    run_orders_t orders;
    run_taken_t taken;
    run_want_t want;
    run_shun_t shun;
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
    if (!message_get(frame, &run_replies_type, &replies) || grants_user(root.grants, replies.slot) != client)
        return;
    grants_note_finished(root.grants, replies.slot, replies.finished, clock_now_s());
    if (replies.finished > 0 && root.client_count > 1)
        grants_review(root.grants, clock_now_s());
    tell(client, (message_t){&run_replies_type, &replies});
    if (replies.finished > 0)
        review();
}
