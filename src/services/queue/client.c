// SPDX-License-Identifier: GPL-2.0-or-later
// The links of clients, and the pauses of the commands that they are part of.
#include "common/clock.h"
#include "overlay/caps.h"
#include "overlay/need.h"
#include "sched/room.h"
#include "services/queue/state.h"
#include "wire/origin.h"

client_t *client_create(queue_t *queue, uint32_t id, const queue_open_t *open)
{
    size_t known = queue->client_room;
    need_room(ROOM_ENSURE(queue->clients, queue->client_room, (size_t)id + 1));
    memset(queue->clients + known, 0, (queue->client_room - known) * sizeof(client_t *));
    client_t *client = NEW(client_t, queue, id, need(strdup(open->within)), need(strdup(open->folder)),
                           open->gives_way, .called_s = clock_now_s());
    LIST_INSERT_HEAD(&queue->client_list, client, entry);
    workers_keep(queue->workers, true);
    return queue->clients[id] = client;
}

client_t *client_find(const queue_t *queue, uint32_t id)
{
    return id < queue->client_room ? queue->clients[id] : NULL;
}

// The slot of the command that the client is part of; NULL if that has ended, and left the client behind.
static grant_t *slot_of(const client_t *client, origin_t *origin)
{
    return origin_read(client->within, origin) ? executors_slot(client->queue->executors, origin) : NULL;
}

command_t *client_parent(const client_t *client)
{
    origin_t origin;
    const grant_t *slot = slot_of(client, &origin);
    return slot && slot->owner ? ((attempt_t *)slot->owner)->command : NULL;
}

void client_count_pause(queue_t *queue, attempt_t *attempt, int change)
{
    const command_t *command = attempt->command;
    bool was_paused = attempt->pauses > 0;
    attempt->pauses += change;
    if (was_paused == (attempt->pauses > 0))
        return;
    planner_note_paused(queue->planner, command->id, !was_paused, clock_now_s());
    account_note_cpus(queue->account, command->node, -change * (int)command->needs.cpus);
    queue_review_soon(queue);
}

static void end_pause(void *owner)
{
    client_t *client = owner;
    const command_t *paused = queue_find(client->queue, client->paused_id);
    if (paused && paused->attempt && paused->attempt->serial == client->paused_attempt &&
        paused->attempt->slot)
        client_count_pause(client->queue, paused->attempt, -1);
    client->paused_id = 0;
    if (client->pause)
        pause_free(client->pause);
    client->pause = NULL;
    if (!client->last_word)
        return;
    message_room_t fields;
    frame_t frame = parcel_frame(client->last_word);
    if (message_get(&frame, client->last_type, &fields))
        root_send_client(client->queue->root, client->id, (message_t){client->last_type, &fields});
    parcel_drop(client->last_word);
    client->last_word = NULL;
}

void client_block(client_t *client)
{
    if (client->last_word)
        end_pause(client);
    origin_t origin;
    grant_t *slot = client->pause ? NULL : slot_of(client, &origin);
    if (!slot)
        return;
    client->pause = executors_pause(client->queue->executors, slot, origin.number);
    attempt_t *attempt = slot->owner;
    if (!attempt)
        return;
    client->paused_id = attempt->command->id;
    client->paused_attempt = attempt->serial;
    attempt->has_paused = true;
    client_count_pause(client->queue, attempt, 1);
}

void client_send(client_t *client, message_t message, size_t bytes)
{
    client->sent_bytes += bytes;
    root_send_client(client->queue->root, client->id, message);
}

void client_send_end(client_t *client, message_t message, size_t bytes)
{
    if (!client->pause || client->last_word || client->wait || !LIST_EMPTY(&client->commands)) {
        client_send(client, message, bytes);
        return;
    }
    client->sent_bytes += bytes;
    client->last_word = parcel_of_message(message);
    client->last_type = message.type;
    pause_resume(client->pause, end_pause, client);
}

bool client_is_behind(const client_t *client)
{
    return client->sent_bytes - client->taken_bytes > caps_link_bytes(root_step(client->queue->root));
}

void client_destroy(client_t *client)
{
    queue_t *queue = client->queue;
    parcel_drop(client->last_word);
    client->last_word = NULL;
    end_pause(client);
    LIST_REMOVE(client, entry);
    queue->clients[client->id] = NULL;
    caller_drop(client->caller);
    wire_writer_free(&client->early);
    free(client->within);
    free(client->folder);
    free(client);
    workers_keep(queue->workers, false);
}
