// SPDX-License-Identifier: GPL-2.0-or-later
// All that follows from a command's end.
#include <math.h>

#include "common/clock.h"
#include "overlay/need.h"
#include "services/queue/state.h"

queue_result_t endings_judge(const queue_t *queue, const command_t *command, const ending_t *ending,
                             char reason[WIRE_TEXT_BYTES])
{
    char limit[NEEDS_TEXT_BYTES];
    const char *node = executors_node(queue->executors, command->node)->name;
    if (ending->cut_by) {
        snprintf(reason, WIRE_TEXT_BYTES, "cut short on %s by signal %d (%s) to the job", node,
                 ending->cut_by, strsignal(ending->cut_by));
        return QUEUE_BROKEN;
    }
    if (ending->exit_status == ENDING_TIMED_OUT) {
        snprintf(reason, WIRE_TEXT_BYTES, "killed on %s at its time limit of %s", node,
                 needs_describe_time(command->needs.time_s, limit));
        return QUEUE_TIMED_OUT;
    }
    if (ending->is_over_memory)
        snprintf(reason, WIRE_TEXT_BYTES, "killed on %s for using more than its %u MiB", node,
                 command->needs.mem_mib);
    else if (ending->signal)
        snprintf(reason, WIRE_TEXT_BYTES, "signal %d (%s) on %s", ending->signal, strsignal(ending->signal),
                 node);
    else if (ending->exit_status)
        snprintf(reason, WIRE_TEXT_BYTES, "exit status %d on %s", ending->exit_status, node);
    else
        return QUEUE_SUCCEEDED;
    return QUEUE_FAILED;
}

static void tell_client(command_t *command, const queue_ended_t *ended)
{
    client_t *client = command->client;
    LIST_REMOVE(command, sibling);
    command->client = NULL;
    client->unstarted -= !command->has_started;
    client_send_end(client, (message_t){&queue_ended_type, ended}, queue_ended_bytes(ended));
}

// Its result is entered. It may be destroyed.
static void publish(queue_t *queue, command_t *command, const ending_t *ending, const char *error_tail)
{
    command->has_ended = true;
    TAILQ_REMOVE(&queue->unended, command, entry);
    queue->unended_count--;
    caller_drop(command->caller);
    input_drop(command);

    ended_texts_t texts;
    queue_ended_t ended = command_describe(queue, command, &texts);
    bool has_succeeded = ended.result == QUEUE_SUCCEEDED;
    queue->succeeded += has_succeeded;
    if (command->client)
        tell_client(command, &ended);
    if (queue->follow)
        queue->follow(queue->follower, &ended, error_tail && !has_succeeded ? error_tail : "",
                      ending ? ending->peak_bytes : 0);
    if (command->is_unfinished && ended.result == QUEUE_CANCELLED)
        ended.result = QUEUE_BROKEN;
    account_note_end(queue->account, &ended, command->node, ending, command->is_open_ended);
    waits_note_end(queue, command);
    queue_review_soon(queue);

    if (queue->unended_count > 0)
        return;
    queue->busy_s += clock_now_s() - queue->busy_since_s;
    account_end_work(queue->account);
    queue_tell_listeners(queue);
}

void endings_conclude(queue_t *queue, command_t *command, queue_result_t result, const ending_t *ending,
                      const char *reason, const char *error_tail)
{
    uint32_t id = command->id;
    bool says_length =
        ending && !command->is_open_ended && (result == QUEUE_SUCCEEDED || result == QUEUE_TIMED_OUT);
    queue->entries[id].result = result;
    if (reason)
        command->reason = need(strdup(reason));
    if (ending) {
        command->exit_status = ending->exit_status;
        command->signal = ending->signal;
        command->run_s = ending->run_s;
    }
    publish(queue, command, ending, error_tail);
    planner_note_end(queue->planner, id, result == QUEUE_SUCCEEDED, says_length ? ending->run_s : NAN,
                     clock_now_s());
}

void endings_skip(void *owner, uint32_t id, uint32_t cause)
{
    queue_t *queue = owner;
    command_t *command = queue_find(queue, id);
    queue->entries[id].result = QUEUE_SKIPPED;
    command->cause = cause;
    publish(queue, command, NULL, NULL);
}
