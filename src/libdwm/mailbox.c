// SPDX-License-Identifier: MIT
#include "libdwm/mailbox.h"

#include "libdwm/channel.h"
#include "libdwm/dwm.h"
#include "libdwm/session.h"

bool mailbox_open(mailbox_address_t dispatcher, bool (*take)(wire_reader_t *mail))
{
    wire_reader_t answer;
    channel_on_result(take);
    if (!session_call(&(wire_call_t){.kind = WIRE_CALL_DISPATCH, .flags = WIRE_REPEATABLE}, &answer) ||
        dwm_rank() != 0)
        return !*dwm_error();
    wire_writer_t body = {0};
    wire_put_u8(&body, dispatcher.beside_root);
    wire_put_string(&body, dispatcher.name);
    return channel_send(WIRE_DISPATCHER, &body);
}

bool mailbox_send(const void *mail, size_t size)
{
    return channel_send_parts(WIRE_MAIL, NULL, 0, mail, size);
}

bool mailbox_is_closing(void)
{
    return channel_slot.shared->stop;
}

mailbox_pulse_t mailbox_pulse(void)
{
    const slot_shared_t *shared = channel_slot.shared;
    return (mailbox_pulse_t){shared->ticks, shared->lost_ticks, shared->tick_s};
}

bool mailbox_close(void)
{
    wire_reader_t answer;
    return session_call(&(wire_call_t){.kind = WIRE_CALL_END}, &answer);
}
