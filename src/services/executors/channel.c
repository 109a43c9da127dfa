// SPDX-License-Identifier: GPL-2.0-or-later
// Orders on their way to the workers, and replies on their way back.
#include <sys/param.h>

#include "common/clock.h"
#include "overlay/caps.h"
#include "overlay/need.h"
#include "services/executors/state.h"

// A node that has the channel's setup.
typedef struct {
    uint32_t id;
    uint64_t owed_bytes; // of credit
} channel_node_t;

struct channel {
    executors_t *executors;
    uint32_t id;
    parcel_t *setup;
    const channel_user_t *functions; // NULL once it is closed
    void *owner;
    uint64_t commands;
    bool is_held, is_stopped;
    bool is_calling;       // its user, so it must not be freed yet
    channel_node_t *nodes; // by rising id
    uint32_t node_count;
    LIST_ENTRY(channel) entry;
};

channel_t *channel_open(executors_t *executors, run_setup_t setup, const channel_user_t *functions,
                        void *owner)
{
    setup.run = ++executors->last_channel;
    channel_t *channel =
        NEW(channel_t, executors, setup.run, parcel_of_message((message_t){&run_setup_type, &setup}),
            functions, .owner = owner);
    LIST_INSERT_HEAD(&executors->channels, channel, entry);
    return channel;
}

uint32_t channel_id(const channel_t *channel)
{
    return channel->id;
}

uint64_t channel_commands(const channel_t *channel)
{
    return channel->commands;
}

void channels_send(const executors_t *executors, uint32_t id, parcel_t *parcel)
{
    const roster_node_t *node = &executors->nodes[id];
    frame_t frame = parcel_frame(parcel);
    if (!node->shown.is_lent)
        root_send_parcel(executors->root, id, parcel);
    else if (node->send)
        node->send(node->lender, &frame);
}

static void send_to(const channel_t *channel, uint32_t id, message_t message)
{
    parcel_t *parcel = parcel_of_message(message);
    channels_send(channel->executors, id, parcel);
    parcel_drop(parcel);
}

// A node that is new to it gets the setup.
static channel_node_t *reach(channel_t *channel, uint32_t id)
{
    uint32_t at = 0;
    for (uint32_t end = channel->node_count; at < end;) {
        uint32_t middle = (at + end) / 2;
        if (channel->nodes[middle].id < id)
            at = middle + 1;
        else
            end = middle;
    }
    if (at < channel->node_count && channel->nodes[at].id == id)
        return &channel->nodes[at];
    channel->nodes = need(reallocarray(channel->nodes, channel->node_count + 1, sizeof *channel->nodes));
    memmove(channel->nodes + at + 1, channel->nodes + at,
            (channel->node_count++ - at) * sizeof *channel->nodes);
    channel->nodes[at] = (channel_node_t){.id = id};
    channels_send(channel->executors, id, channel->setup);
    return &channel->nodes[at];
}

static channel_t *channel_of(const grant_t *slot)
{
    return slot && slot->commands > 0 ? slot->channel : NULL;
}

// The number by which a command names its slot, in an origin_t.
static uint32_t address_of(const booking_t *booking)
{
    return booking->node * CAPACITY_MOST_WORKERS + booking->worker;
}

grant_t *executors_slot(const executors_t *executors, const origin_t *origin)
{
    uint32_t node = origin->slot / CAPACITY_MOST_WORKERS;
    grant_t *slot = executors->grants && node < executors->count
                        ? grants_at(executors->grants, node, origin->slot % CAPACITY_MOST_WORKERS)
                        : NULL;
    return channel_of(slot) && channel_of(slot)->id == origin->run &&
                   held_has(executors, slot, origin->number)
               ? slot
               : NULL;
}

static binding_t binding_of(const booking_t *booking, uint8_t mask[NEEDS_MOST_CPUS / 8 + 1])
{
    size_t size = 0;
    for (uint32_t i = 0; i < booking->cpu_count; i++) {
        uint32_t cpu = booking->cpus[i];
        while (size <= cpu / 8)
            mask[size++] = 0;
        mask[cpu / 8] |= 1 << cpu % 8;
    }
    return (binding_t){{mask, size}, booking->gpus, MIN(booking->needs.gpu_parts, EXECUTOR_WHOLE_GPU)};
}

bool channel_order(channel_t *channel, grant_t *slot, uint32_t commands, bytes_t orders)
{
    executors_t *executors = channel->executors;
    if (commands == 0 && (channel->is_stopped || channel_of(slot) != channel))
        return true;
    if (commands > 0 &&
        (channel->is_stopped || !grants_note_sent(executors->grants, slot, commands, clock_now_s())))
        return false;
    const booking_t *booking = slot->booking;
    slot->channel = channel;
    if (commands > 0)
        held_note_orders(executors, slot, orders);
    channel->commands += commands;
    executors->commands += commands;
    executors->nodes[booking->node].shown.commands += commands;
    reach(channel, booking->node);
    uint8_t mask[NEEDS_MOST_CPUS / 8 + 1];
    send_to(channel, booking->node,
            MSG(run_orders, channel->id, address_of(booking), booking->worker, commands, orders,
                booking->needs.cpus ? binding_of(booking, mask) : (binding_t){.gpu_part = 0}));
    return true;
}

static void pay(const channel_t *channel, channel_node_t *node)
{
    if (channel->is_held || channel->is_stopped ||
        (int64_t)node->owed_bytes < caps_credit_bytes(root_step(channel->executors->root)) / 2)
        return;
    send_to(channel, node->id, MSG(run_credit, channel->id, node->owed_bytes));
    node->owed_bytes = 0;
}

void channel_hold(channel_t *channel, bool is_held)
{
    bool is_freed = channel->is_held && !is_held;
    channel->is_held = is_held;
    for (uint32_t i = 0; is_freed && i < channel->node_count; i++)
        pay(channel, &channel->nodes[i]);
}

void channel_stop(channel_t *channel)
{
    for (uint32_t i = 0; !channel->is_stopped && i < channel->node_count; i++)
        send_to(channel, channel->nodes[i].id, MSG(run_end, channel->id));
    channel->is_stopped = true;
}

static void free_if_gone(channel_t *channel)
{
    if (channel->functions || channel->commands > 0 || channel->is_calling)
        return;
    LIST_REMOVE(channel, entry);
    parcel_drop(channel->setup);
    free(channel->nodes);
    free(channel);
}

void channel_close(channel_t *channel)
{
    channel_stop(channel);
    channel->functions = NULL;
    free_if_gone(channel);
}

static void count_down(channel_t *channel, uint32_t id, uint32_t commands)
{
    executor_t *node = &channel->executors->nodes[id].shown;
    channel->commands -= commands;
    channel->executors->commands -= commands;
    node->commands -= commands;
    if (commands > 0 && node->commands == 0)
        node->idle_since_s = clock_now_s();
}

// A run must not answer its replies with orders for a slot that it is about to lose, so room passes on first.
bool channels_take_replies(void *owner, sender_t sender, const void *fields)
{
    executors_t *executors = owner;
    run_replies_t replies = *(const run_replies_t *)fields;
    grant_t *slot = executors->grants ? grants_at(executors->grants, sender.id, replies.task) : NULL;
    channel_t *channel = channel_of(slot);
    if (!channel || channel->id != replies.run)
        return true;
    channel_node_t *node = reach(channel, sender.id);
    node->owed_bytes += run_replies_bytes(&replies);
    pay(channel, node);
    replies.slot = slot->number;
    replies.finished = MIN(replies.finished, slot->commands);
    grant_t *booked = slot->is_kept ? slot : NULL;
    if (replies.finished > 0) {
        count_down(channel, sender.id, replies.finished);
        bool has_more = replies.finished < slot->commands;
        if (has_more)
            held_note_replies(executors, slot, replies.replies);
        else
            held_clear(executors, slot);
        pauses_end(executors, slot, has_more);
        grants_note_finished(executors->grants, slot, replies.finished, clock_now_s());
        executors_review(executors);
    }
    channel->is_calling = true;
    if (channel->functions)
        channel->functions->on_replies(channel->owner, booked, &replies);
    channel->is_calling = false;
    free_if_gone(channel);
    if (replies.finished > 0 && executors->nodes[sender.id].shown.commands == 0)
        TELL_LISTENERS(executors, on_idle, sender.id);
    return true;
}

bool channels_take_leftovers(void *owner, sender_t sender, const void *fields)
{
    executors_t *executors = owner;
    const run_leftovers_t *news = fields;
    executor_t *node = &executors->nodes[sender.id].shown;
    node->leftovers += news->are_running ? 1 : node->leftovers > 0 ? -1 : 0;
    channel_t *channel = LIST_FIRST(&executors->channels);
    while (channel && channel->id != news->run)
        channel = LIST_NEXT(channel, entry);
    if (channel && channel->functions && channel->functions->on_leftovers)
        channel->functions->on_leftovers(channel->owner, news->are_running);
    return true;
}

void channels_note_silence(void *owner, uint32_t node, uint32_t task, const char *text)
{
    const executors_t *executors = owner;
    const channel_t *channel =
        executors->grants ? channel_of(grants_at(executors->grants, node, task)) : NULL;
    if (channel && channel->functions && channel->functions->on_silence)
        channel->functions->on_silence(channel->owner, text);
}

void channels_lose(executors_t *executors, uint32_t worker, const executors_loss_t *loss)
{
    grant_t *slot = grants_at(executors->grants, loss->node, worker);
    channel_t *channel = channel_of(slot);
    if (channel) {
        held_clear(executors, slot);
        pauses_end(executors, slot, false);
        if (channel->functions)
            channel->functions->on_lost(channel->owner, slot, loss);
        count_down(channel, loss->node, slot->commands);
        free_if_gone(channel);
    }
    grants_lose(executors->grants, loss->node, worker);
}
