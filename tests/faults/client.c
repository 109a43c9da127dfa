// SPDX-License-Identifier: GPL-2.0-or-later
#include "client.h"

#include <sys/param.h>

#include "faults.h"
#include "network.h"
#include "overlay/local.h"
#include "runs.h"
#include "sched/slots.h"
#include "services/workers/messages.h"
#include "verdict.h"

// How often it looks whether the step that it waits for has ended.
static const double LOOK_S = 1;

typedef struct {
    slot_place_t place;
    bool is_granted, is_lost;
    uint32_t queue[CLIENT_MOST_DEPTH], queued;
    bool has_output; // of the first
} slot_t;

typedef struct {
    uint8_t number;
    const run_plan_t *plan;
    uint32_t root_host;
    process_t *process;
    link_t *link;
    watch_t *bell, *look, *call;
    bool is_open, is_closing, is_over;

    slot_t slots[CLUSTER_MOST_RANKS];
    uint32_t slot_count, lost_slots, wanted_slots;
    uint32_t waiting[RUNS_MOST_COMMANDS], waiting_count, done;
} client_t;

static client_t clients[RUNS_CLIENTS];

static void fail(client_t *client, const char *reason)
{
    if (!client->is_over)
        verdict_trace("client %u fails: %s", client->number, reason);
    client->is_over = true;
}

// The order's job slot carries the client's number, so that a worker can tell whose it is.
static void fill(client_t *client, uint32_t number)
{
    slot_t *slot = &client->slots[number];
    wire_writer_t list = {0};
    uint32_t count = 0;
    for (; slot->queued < client->plan->depth && client->waiting_count > 0; count++) {
        uint32_t command = slot->queue[slot->queued++] = client->waiting[--client->waiting_count];
        message_put(&list, MSG(order_run, command, client->number, .command = "true"));
    }
    if (count > 0)
        link_send(client->link,
                  MSG(run_orders, .slot = number, .commands = count, .orders = bytes_of(&list)));
    wire_writer_free(&list);
}

static void dispatch(client_t *client)
{
    uint32_t left = client->plan->commands - client->done;
    if (left == 0 || client->lost_slots == client->slot_count) {
        client->is_closing = true;
        link_send(client->link, MSG(run_close, .is_whole = left == 0));
        faults_note(MOMENT_PHASE);
        return;
    }
    for (uint32_t slot = 0; slot < client->slot_count; slot++)
        if (client->slots[slot].is_granted && !client->slots[slot].is_lost)
            fill(client, slot);
    if (MIN(left, client->slot_count) != client->wanted_slots)
        link_send(client->link, MSG(run_want, client->wanted_slots = MIN(left, client->slot_count)));
}

static bool take_roster(void *owner, sender_t sender, const void *roster)
{
    client_t *client = owner;
    wire_reader_t list = bytes_reader(((const run_roster_t *)roster)->nodes);
    run_node_t node;
    for (uint32_t id = 0; message_next(&list, &run_node_type, &node); id++) {
        if (node.tasks > CLUSTER_MOST_RANKS - client->slot_count)
            return false;
        for (uint32_t task = 0; task < node.tasks; task++)
            client->slots[client->slot_count++].place = (slot_place_t){id, task};
    }
    faults_note(MOMENT_PHASE);
    return client->is_open = true;
}

// NULL for one that the root has no more business with.
static slot_t *slot_of(client_t *client, uint32_t number)
{
    return number < client->slot_count && !client->slots[number].is_lost ? &client->slots[number] : NULL;
}

static bool take_grants(void *client, sender_t sender, const void *grants)
{
    wire_reader_t list = bytes_reader(((const run_grants_t *)grants)->changes);
    for (run_grant_t grant; message_next(&list, &run_grant_type, &grant);) {
        slot_t *slot = slot_of(client, grant.slot);
        if (!slot)
            return false;
        slot->is_granted = grant.is_granted;
    }
    return !list.failed;
}

static void remove_at(slot_t *slot, uint32_t place)
{
    slot->has_output &= place > 0;
    memmove(slot->queue + place, slot->queue + place + 1, (--slot->queued - place) * sizeof *slot->queue);
}

static bool take_back(client_t *client, slot_t *slot, uint32_t command)
{
    for (uint32_t place = 0; place < slot->queued; place++) {
        if (slot->queue[place] != command)
            continue;
        remove_at(slot, place);
        client->waiting[client->waiting_count++] = command;
        return true;
    }
    return false;
}

// The news of a loss, which has taken these commands back already, may have crossed the orders.
static bool take_refused(void *client, sender_t sender, const void *fields)
{
    const run_refused_t *refused = fields;
    slot_t *slot = slot_of(client, refused->slot);
    wire_reader_t list = bytes_reader(refused->orders);
    for (order_run_t order; slot && message_next(&list, &order_run_type, &order);)
        if (!take_back(client, slot, order.number))
            return false;
    return true;
}

static bool take_reply(client_t *client, slot_t *slot, const frame_t *frame)
{
    reply_back_t back;
    reply_output_t output;
    if (message_get(frame, &reply_back_type, &back))
        return take_back(client, slot, back.number);
    if (slot->queued == 0)
        return false;
    if (message_get(frame, &reply_output_type, &output)) {
        const uint8_t *data = output.data.data;
        bool is_right = !slot->has_output && output.data.size == client->plan->output_bytes &&
                        data[0] == client->number && data[1] == slot->queue[0];
        slot->has_output = true;
        return is_right;
    }
    if (frame->type != ending_type.code || !slot->has_output)
        return false;
    runs_note_ending(client->number, slot->queue[0]);
    remove_at(slot, 0);
    if (++client->done == client->plan->quits_after)
        fail(client, "it quits");
    return true;
}

static bool take_replies(void *owner, sender_t sender, const void *fields)
{
    client_t *client = owner;
    const run_replies_t *replies = fields;
    slot_t *slot = slot_of(client, replies->slot);
    wire_reader_t list = bytes_reader(replies->replies);
    for (frame_t frame; message_next_frame(&list, &frame);)
        if (!slot || !take_reply(client, slot, &frame))
            return false;
    link_send(client->link, MSG(run_taken, run_replies_bytes(replies)));
    return !list.failed;
}

static bool take_loss(void *owner, sender_t sender, const void *fields)
{
    client_t *client = owner;
    const run_loss_t *loss = fields;
    verdict_trace("client %u hears of a loss on h%u", client->number, loss->node);
    for (slot_t *slot = client->slots; slot < client->slots + client->slot_count; slot++) {
        if (slot->is_lost || slot->place.node != loss->node ||
            (!loss->is_of_node && slot->place.task != loss->task))
            continue;
        slot->is_lost = true;
        client->lost_slots++;
        while (slot->queued > 0) {
            runs_note_loss(client->number, slot->queue[0]);
            take_back(client, slot, slot->queue[0]);
        }
    }
    return true;
}

static bool take_closed(void *owner, sender_t sender, const void *closed)
{
    client_t *client = owner;
    if (client->done < client->plan->commands)
        fail(client, "no worker is left, or the step has ended");
    else
        runs_note_success(client->number);
    return client->is_over = true;
}

static bool take_refusal(void *client, sender_t sender, const void *refusal)
{
    fail(client, ((const refusal_t *)refusal)->reason);
    return true;
}

static void on_close(void *owner, link_t *link, const char *why)
{
    client_t *client = owner;
    if (strstr(why, "invalid"))
        verdict_fail("client %u gets a message that is out of place, or another's output", client->number);
    client->link = NULL;
    fail(client, "it lost its workers");
}

static void call(void *owner)
{
    static const route_t routes[] = {{&run_replies_type, take_replies}, {&run_grants_type, take_grants},
                                     {&run_refused_type, take_refused}, {&run_loss_type, take_loss},
                                     {&run_roster_type, take_roster},   {&run_closed_type, take_closed},
                                     {&refusal_type, take_refusal},     {&hello_type, route_ignore},
                                     {&run_owner_type, route_ignore},   {&run_closure_type, route_ignore},
                                     {&client_note_type, route_ignore}, {0}};
    static const link_handler_t handler = {WIRE_BODY_BYTES, routes, .on_close = on_close};
    client_t *client = owner;
    const run_plan_t *plan = client->plan;
    watch_stop(client->look);
    client->link =
        local_dial(client->process, plan->host == client->root_host ? RUNS_SOCKET : CLUSTER_BROKER_SOCKET,
                   &handler, client);
    if (!client->link)
        fail(client, "nobody listens");
    link_send(client->link, MSG(client_attach));
    link_send(client->link, MSG(run_open, plan->most_slots, client->wanted_slots = plan->commands,
                                .caller = {&client->number, 1}));
}

static void on_bell(void *owner)
{
    watch_stop(((client_t *)owner)->bell);
    for (client_t *client = clients; client < clients + RUNS_CLIENTS; client++)
        watch_after(client->call, client->plan->delay_s);
}

static void look(void *owner)
{
    client_t *client = owner;
    if (process_is_alive(cluster_broker(client->root_host)))
        watch_after(client->look, LOOK_S);
    else
        fail(client, "its workers could not start");
}

static bool tend(void *owner)
{
    client_t *client = owner;
    if (client->is_open && !client->is_closing && !client->is_over)
        dispatch(client);
    return !client->is_over;
}

process_t *client_start(uint32_t number, uint32_t root_host)
{
    static const process_handler_t handler = {.tend = tend};
    client_t *client = &clients[number];
    *client = (client_t){.number = number, .plan = runs_plan(number), .root_host = root_host};
    while (client->waiting_count < client->plan->commands) {
        client->waiting[client->waiting_count] = client->waiting_count;
        client->waiting_count++;
    }
    client->process = process_start(client->plan->host, 0, look, &handler, client);
    client->look = watch_timer(client->process, look, client);
    client->call = watch_timer(client->process, call, client);
    if (number == 0) {
        int bell = network_listen(client->process, RUNS_SOCKET WORKERS_BELL_SUFFIX);
        client->bell = watch_input(client->process, bell, on_bell, client);
        watch_start(client->bell);
    }
    return client->process;
}
