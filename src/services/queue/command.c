// SPDX-License-Identifier: GPL-2.0-or-later
// One command's texts and memory.
#include "common/command.h"
#include "common/printable.h"
#include "overlay/need.h"
#include "sched/room.h"
#include "services/queue/state.h"

command_t *command_create(queue_t *queue, const queue_add_t *add, caller_t *caller)
{
    size_t names_size = strlen(add->output_file) + strlen(add->error_file) + 2;
    command_t *command = need(malloc(sizeof *command + add->command.size + names_size));
    *command = (command_t){++queue->last_id,          add->needs,
                           add->command.size,         add->is_argv,
                           add->is_attached,          add->is_attached && add->has_input,
                           .node = EXECUTORS_NO_NODE, .caller = caller_hold(caller)};
    command->input_pipe = add->has_input ? add->input_pipe : 0;
    command->joins_streams = add->joins_streams;
    command->output_pipe = add->output_pipe;
    char *names = mempcpy(command->text, add->command.data, add->command.size);
    stpcpy(stpcpy(names, add->output_file) + 1, add->error_file);
    need_room(ROOM_ENSURE(queue->entries, queue->entry_room, (size_t)command->id + 1));
    queue->entries[command->id] = (entry_t){.command = command};
    return command;
}

void command_destroy(queue_t *queue, command_t *command)
{
    queue->entries[command->id].command = NULL;
    spool_drop(&queue->spool, &command->output);
    free(command->reason);
    free(command);
}

// What a pool passes to Python means nothing to its user.
report_brief_t command_brief(const command_t *command)
{
    char line[sizeof(report_brief_t) + 8];
    if (command->is_open_ended)
        snprintf(line, sizeof line, "an interpreter of dwm.Executor (%.60s)", command->text);
    else if (command->is_argv)
        wire_command_join(command->text, command->text_size, line, sizeof line);
    else
        *stpncpy(line, command->text, sizeof line - 1) = '\0';
    for (char *gap = line; (gap = strpbrk(gap, "\t\n\r"));)
        *gap = ' ';
    report_brief_t brief = report_brief(line);
    wire_make_printable(brief.text);
    return brief;
}

void command_put_file(const command_t *command, int stream, wire_writer_t *name)
{
    const char *pattern = command->text + command->text_size;
    if (stream == STREAM_ERR)
        pattern += strlen(pattern) + 1;
    for (char id[16]; *pattern; pattern++) {
        if (pattern[0] == '%' && pattern[1] == 'i')
            wire_put_raw(name, id, snprintf(id, sizeof id, "%u", command->id));
        else
            wire_put_u8(name, *pattern);
        pattern += pattern[0] == '%' && (pattern[1] == 'i' || pattern[1] == '%');
    }
    wire_put_u8(name, '\0');
}

static const char *describe_skip(const queue_t *queue, uint32_t cause, char text[WIRE_TEXT_BYTES])
{
    queue_result_t result = queue->entries[cause].result;
    snprintf(text, WIRE_TEXT_BYTES, "not run, since command %u %s", cause,
             result == QUEUE_CANCELLED ? "was cancelled"
             : result == QUEUE_BROKEN  ? "did not finish"
                                       : "failed");
    return text;
}

queue_ended_t command_describe(const queue_t *queue, const command_t *command, ended_texts_t *texts)
{
    queue_ended_t ended = {command->id,          queue->entries[command->id].result,
                           command->exit_status, command->signal,
                           command->run_s,       .node = "",
                           .reason = ""};
    texts->command = command_brief(command);
    ended.command = texts->command.text;
    if (command->node != EXECUTORS_NO_NODE)
        ended.node = executors_node(queue->executors, command->node)->name;
    if (command->reason)
        ended.reason = command->reason;
    else if (ended.result == QUEUE_SKIPPED)
        ended.reason = describe_skip(queue, command->cause, texts->reason);
    else if (ended.result == QUEUE_CANCELLED)
        ended.reason = command->is_unfinished ? "cancelled, since the job's script has ended" : "cancelled";
    return ended;
}

void queue_tell_listeners(const queue_t *queue)
{
    for (size_t i = 0; queue->listeners[i].on_change; i++)
        queue->listeners[i].on_change(queue->listeners[i].listener);
}
