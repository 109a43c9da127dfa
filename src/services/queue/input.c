// SPDX-License-Identifier: GPL-2.0-or-later
// The standard input of an attached command. It is kept until the command has read some, so that a command
// which has read none can start again after a loss.
#include "overlay/need.h"
#include "services/queue/state.h"

struct input {
    wire_writer_t kept;
    uint64_t given_bytes, read_bytes;
    bool has_ended;
};

bool input_add(command_t *command, bytes_t data, wire_writer_t *orders)
{
    if (!command->input)
        command->input = NEW(input_t, .has_ended = false);
    input_t *input = command->input;
    if (input->has_ended)
        return data.size == 0;
    if (input->given_bytes + data.size > input->read_bytes + QUEUE_INPUT_BYTES)
        return false;
    input->given_bytes += data.size;
    input->has_ended = data.size == 0;
    if (input->read_bytes == 0)
        wire_put_raw(&input->kept, data.data, data.size);
    need_room(!input->kept.failed);
    if (orders)
        message_put(orders, MSG(order_input, command->id, data));
    return true;
}

void input_replay(const command_t *command, wire_writer_t *orders)
{
    const input_t *input = command->input;
    if (input && input->kept.size > 0)
        message_put(orders, MSG(order_input, command->id, bytes_of(&input->kept)));
    if (input && input->has_ended)
        message_put(orders, MSG(order_input, .number = command->id));
}

void input_note_read(command_t *command, uint64_t bytes)
{
    input_t *input = command->input;
    if (!input || bytes <= input->read_bytes)
        return;
    input->read_bytes = bytes;
    wire_writer_free(&input->kept);
    input->kept = (wire_writer_t){0};
    command->unrepeatable = "had read some of its input";
    if (command->client)
        client_send(command->client, MSG(queue_read, command->id, bytes), 0);
}

uint64_t input_read_bytes(const command_t *command)
{
    return command->input ? command->input->read_bytes : 0;
}

bool input_is_used_up(const command_t *command)
{
    const input_t *input = command->input;
    return !input || (!input->has_ended && input->read_bytes == input->given_bytes);
}

void input_drop(command_t *command)
{
    if (command->input)
        wire_writer_free(&command->input->kept);
    free(command->input);
    command->input = NULL;
}
