// SPDX-License-Identifier: GPL-2.0-or-later
// What clients ask.
#include <inttypes.h>
#include <signal.h>

#include "common/clock.h"
#include "overlay/need.h"
#include "report/commands.h"
#include "services/queue/state.h"

static bool are_ids(bytes_t list)
{
    return list.size % sizeof(uint64_t) == 0 && list.size / sizeof(uint64_t) <= QUEUE_MOST_IDS;
}

static needs_t with_a_cpu(needs_t needs)
{
    needs.cpus += needs.cpus == 0;
    return needs;
}

// Returns whether the request has to wait for the workers.
static bool is_early(client_t *client, message_t request)
{
    if (client->early.size == 0)
        return false;
    message_put(&client->early, request);
    need_room(!client->early.failed);
    return true;
}

static void answer_open(client_t *client, const queue_open_t *open)
{
    char text[WIRE_TEXT_BYTES];
    needs_t needs = with_a_cpu(open->needs);
    const char *refusal = nodes_refusal(client->queue, needs, text);
    client_send(client, MSG(queue_opened, refusal ? 0 : nodes_places(client->queue, needs), refusal), 0);
}

// A client that is turned away starts brokers of its own.
static bool take_open(void *owner, sender_t sender, const void *fields)
{
    queue_t *queue = owner;
    const queue_open_t *open = fields;
    if (client_find(queue, sender.id) || !needs_are_valid(with_a_cpu(open->needs)) ||
        workers_are_closed(queue->workers))
        return false;
    if (!workers_are_for_job(queue->workers)) {
        root_send_client(
            queue->root, sender.id,
            MSG(refusal,
                .reason =
                    "a command of \"srun sdwm run\" cannot add other commands; start sdwm run without srun"));
        return true;
    }
    client_t *client = client_create(queue, sender.id, open);
    if (nodes_take(queue))
        answer_open(client, open);
    else
        message_put(&client->early, (message_t){&queue_open_type, open});
    need_room(!client->early.failed);
    return true;
}

static bool take_caller(void *queue, sender_t sender, const void *fields)
{
    client_t *client = client_find(queue, sender.id);
    if (!client || is_early(client, (message_t){&queue_caller_type, fields}))
        return client;
    caller_t *earlier = client->caller;
    client->caller = callers_keep(client->queue->callers, ((const queue_caller_t *)fields)->caller);
    caller_drop(earlier);
    return true;
}

static bool is_well_formed(const queue_add_t *add)
{
    const char *text = add->command.data;
    size_t size = add->command.size;
    return needs_are_valid(add->needs) && are_ids(add->after) && size > 0 && text[size - 1] == '\0' &&
           (add->is_argv || strlen(text) == size - 1);
}

static const char *why_closed(queue_t *queue, const queue_add_t *add)
{
    if (queue->refusal && !add->is_attached)
        return queue->refusal;
    if (waits_are_closing(queue))
        return "the job's script has ended";
    return nodes_take(queue) ? NULL : "no worker is left";
}

static const char *refusal_of(client_t *client, const queue_add_t *add, char text[WIRE_TEXT_BYTES])
{
    if (add->is_mistake)
        return "this call has a mistake in its options or files";
    if (add->command.size > QUEUE_COMMAND_BYTES)
        return "the command is over 1 MiB; put it in a script";
    if (waits_check(client, add->after, add->is_attached && add->after.size > 0, text))
        return text;
    return nodes_refusal(client->queue, add->needs, text);
}

static void plan(queue_t *queue, const command_t *command, bytes_t after)
{
    size_t count = after.size / sizeof(uint64_t);
    uint32_t *ids = need(calloc(count + 1, sizeof *ids));
    wire_reader_t reader = bytes_reader(after);
    for (size_t i = 0; i < count; i++)
        ids[i] = wire_get_u64(&reader);
    planner_add(queue->planner,
                &(planner_command_t){command->needs, command->text, command->text_size, command->is_attached,
                                     command->is_open_ended, ids, count},
                clock_now_s());
    need_room(!planner_has_failed(queue->planner));
    free(ids);
}

static void attach(client_t *client, command_t *command)
{
    command->client = client;
    command->is_open_ended = client->gives_way;
    LIST_INSERT_HEAD(&client->commands, command, sibling);
    client->unstarted++;
    client_block(client);
}

// The results must outlast the loss of workers, so from now on the root stays.
static void submit(client_t *client, command_t *command)
{
    queue_t *queue = client->queue;
    command_t *parent = client_parent(client);
    if (parent)
        parent->unrepeatable = "had submitted others";
    waits_note_added(queue, command, parent);
    if (queue->submitted++ == 0)
        workers_keep(queue->workers, true);
}

static void begin_work(const client_t *client, const command_t *command)
{
    queue_t *queue = client->queue;
    queue->busy_since_s = clock_now_s();
    account_begin_work(queue->account,
                       !command->is_attached ? "sdwm submit"
                       : client->gives_way   ? REPORT_EXECUTOR
                                             : "sdwm exec",
                       client->folder, queue->busy_since_s - client->called_s);
}

// A script may overlook the refusal, so its wait and its end must not pass for a success.
static void conclude_refused(queue_t *queue, command_t *command, const char *refusal)
{
    char reason[2 * WIRE_TEXT_BYTES];
    snprintf(reason, sizeof reason, "refused: %s", refusal);
    plan(queue, command, (bytes_t){0});
    endings_conclude(queue, command, QUEUE_SKIPPED, NULL, reason, NULL);
}

static bool take_add(void *owner, sender_t sender, const void *fields)
{
    queue_t *queue = owner;
    client_t *client = client_find(queue, sender.id);
    if (!client || is_early(client, (message_t){&queue_add_type, fields}))
        return client;
    queue_add_t add = *(const queue_add_t *)fields;
    add.needs = with_a_cpu(add.needs);
    if (!client->caller || !is_well_formed(&add))
        return false;
    char text[WIRE_TEXT_BYTES];
    const char *closure = why_closed(queue, &add);
    const char *refusal = closure ? closure : refusal_of(client, &add, text);
    if (closure || (refusal && add.is_attached)) {
        client_send(client, MSG(queue_added, 0, refusal), 0);
        return true;
    }

    command_t *command = command_create(queue, &add, client->caller);
    TAILQ_INSERT_TAIL(&queue->unended, command, entry);
    if (queue->unended_count++ == 0)
        begin_work(client, command);
    (add.is_attached ? attach : submit)(client, command);
    if (queue->unended_count == 1 || (!add.is_attached && queue->submitted == 1))
        queue_tell_listeners(queue);
    client_send(client, MSG(queue_added, refusal ? 0 : command->id, refusal), 0);
    if (refusal)
        conclude_refused(queue, command, refusal);
    else
        plan(queue, command, add.after);
    queue_review_soon(queue);
    return true;
}

// NULL if it has ended, of which the client may not have heard yet.
static command_t *attached(const client_t *client, uint64_t id)
{
    command_t *command = queue_find(client->queue, id);
    return command && command->client == client ? command : NULL;
}

static bool take_input(void *queue, sender_t sender, const void *fields)
{
    const queue_input_t *input = fields;
    const client_t *client = client_find(queue, sender.id);
    command_t *command = client ? attached(client, input->id) : NULL;
    if (!command)
        return client;
    return command->has_input && attempts_give_input(queue, command, input->data);
}

static bool take_signal(void *queue, sender_t sender, const void *fields)
{
    const queue_signal_t *news = fields;
    const client_t *client = client_find(queue, sender.id);
    if (!client || news->signal == 0 || news->signal >= NSIG)
        return false;
    command_t *command = attached(client, news->id);
    if (command)
        attempts_signal(queue, command, news->signal);
    return true;
}

static bool take_taken(void *queue, sender_t sender, const void *fields)
{
    client_t *client = client_find(queue, sender.id);
    uint64_t bytes = ((const queue_taken_t *)fields)->bytes;
    if (!client || bytes > client->sent_bytes - client->taken_bytes)
        return false;
    bool was_behind = client_is_behind(client);
    client->taken_bytes += bytes;
    if (was_behind && !client_is_behind(client))
        attempts_let_flow(client);
    if (client->wait)
        queue_review_soon(queue);
    return true;
}

// Returns whether the wait has begun, and is not refused.
static bool begin_wait(client_t *client, bytes_t ids, bool is_cancel, bool is_last)
{
    char text[WIRE_TEXT_BYTES];
    const char *refusal = is_last                  ? NULL
                          : client->queue->refusal ? client->queue->refusal
                                                   : waits_check(client, ids, !is_cancel, text);
    if (refusal)
        client_send(client, MSG(queue_waited, .refusal = refusal), 0);
    else
        waits_begin(client, ids, is_cancel, is_last);
    return !refusal;
}

// The latest go first, so that none counts as skipped.
static void cancel_all(queue_t *queue)
{
    for (command_t *command = TAILQ_LAST(&queue->unended, command_list), *earlier; command;
         command = earlier) {
        earlier = TAILQ_PREV(command, command_list, entry);
        command->is_unfinished |= !command->attempt || !command->attempt->is_cancelled;
        attempts_cancel(queue, command);
    }
}

static bool take_wait(void *queue, sender_t sender, const void *fields)
{
    const queue_wait_t *wait = fields;
    client_t *client = client_find(queue, sender.id);
    if (!client || is_early(client, (message_t){&queue_wait_type, fields}))
        return client;
    if (client->wait || !are_ids(wait->ids) || (wait->is_last && wait->ids.size > 0))
        return false;
    if (begin_wait(client, wait->ids, false, wait->is_last) && wait->is_last)
        cancel_all(queue);
    return true;
}

// Lists mostly rise, so to go from the end cancels a follower before its cause would skip it.
static bool take_cancel(void *queue, sender_t sender, const void *fields)
{
    bytes_t ids = ((const queue_cancel_t *)fields)->ids;
    client_t *client = client_find(queue, sender.id);
    if (!client || is_early(client, (message_t){&queue_cancel_type, fields}))
        return client;
    if (client->wait || !are_ids(ids))
        return false;
    if (!begin_wait(client, ids, true, false))
        return true;
    for (size_t end = ids.size; end > 0; end -= sizeof(uint64_t)) {
        wire_reader_t reader =
            wire_reader((const uint8_t *)ids.data + end - sizeof(uint64_t), sizeof(uint64_t));
        command_t *command = queue_find(queue, wire_get_u64(&reader));
        if (command && !command->has_ended)
            attempts_cancel(queue, command);
    }
    return true;
}

const route_t QUEUE_REQUESTS[] = {
    {&queue_add_type, take_add},   {&queue_input_type, take_input},   {&queue_taken_type, take_taken},
    {&queue_open_type, take_open}, {&queue_caller_type, take_caller}, {&queue_signal_type, take_signal},
    {&queue_wait_type, take_wait}, {&queue_cancel_type, take_cancel}, {0}};

void requests_note_close(void *owner, uint32_t id)
{
    queue_t *queue = owner;
    client_t *client = client_find(queue, id);
    if (!client)
        return;
    waits_abandon(client);
    for (command_t *command; (command = LIST_FIRST(&client->commands));) {
        LIST_REMOVE(command, sibling);
        command->client = NULL;
        attempts_cancel(queue, command);
    }
    client_destroy(client);
    queue_review_soon(queue);
}

void requests_turn_away(client_t *client, const char *reason)
{
    client_send(client, MSG(refusal, .reason = reason), 0);
    requests_note_close(client->queue, client->id);
}

static void replay(client_t *client)
{
    wire_writer_t early = client->early;
    wire_reader_t frames = bytes_reader(bytes_of(&early));
    client->early = (wire_writer_t){0};
    queue_open_t open;
    bool is_in_place = message_next(&frames, &queue_open_type, &open);
    if (is_in_place)
        answer_open(client, &open);
    for (frame_t frame; is_in_place && message_next_frame(&frames, &frame);)
        is_in_place = route_deliver(route_find(QUEUE_REQUESTS, &frame), client->queue,
                                    (sender_t){.id = client->id}, &frame);
    if (!is_in_place)
        requests_turn_away(client, "the root broker cannot understand this client");
    wire_writer_free(&early);
}

void requests_take_early(void *owner)
{
    queue_t *queue = owner;
    for (client_t *client = LIST_FIRST(&queue->client_list), *next; client; client = next) {
        next = LIST_NEXT(client, entry);
        if (client->early.size > 0 && nodes_take(queue))
            replay(client);
    }
}
