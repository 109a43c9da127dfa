// SPDX-License-Identifier: MIT
// dwm_bcast. The source sends what its broker pulls, and stays until all have it, since a loss makes the
// brokers pull again. The others go on as soon as they have all.
#include <poll.h>

#include "libdwm/channel.h"
#include "libdwm/connection.h"
#include "libdwm/dwm.h"
#include "libdwm/error.h"
#include "libdwm/session.h"
#include "services/bcast/messages.h"

static struct {
    char *data;
    uint64_t size, next, pulled; // the offsets of the next packet, and of the end of those that are wanted
    bool is_source, is_over;
} cast;

static bool is_inside(uint64_t offset, uint64_t size)
{
    return offset <= cast.size && size <= cast.size - offset;
}

static bool take(const frame_t *frame)
{
    cast_pull_t pull;
    cast_data_t data;
    if (cast.is_source && message_get(frame, &cast_pull_type, &pull) && is_inside(pull.offset, pull.size)) {
        cast.next = pull.offset;
        cast.pulled = pull.offset + pull.size;
    } else if (!cast.is_source && message_get(frame, &cast_data_type, &data) &&
               is_inside(data.offset, data.packet.size)) {
        memcpy(cast.data + data.offset, data.packet.data, data.packet.size);
        cast.is_over = data.offset + data.packet.size == cast.size;
    } else {
        return cast.is_over = cast.is_source && frame->type == cast_end_type.code;
    }
    return true;
}

static bool send_packet(void)
{
    uint64_t offset = cast.next,
             size = cast.pulled - offset < CAST_PACKET_BYTES ? cast.pulled - offset : CAST_PACKET_BYTES;
    cast.next += size;
    return channel_send(MSG(cast_data, offset, {cast.data + offset, size}));
}

int dwm_bcast(void *data, size_t size, int root)
{
    if (session_is_idle(__func__) && (root < 0 || root >= dwm_size()))
        error_raise("dwm_bcast was given root %d, but the ranks are 0 to %d", root, dwm_size() - 1);
    if (error_occurred)
        return -1;
    cast =
        (__typeof__(cast)){.data = data, .size = size, .is_source = dwm_rank() == root, .is_over = size == 0};
    wire_call_t call = {
        .kind = WIRE_CALL_BCAST, .first = size, .second = root, .marks = cast.is_source ? WIRE_IS_SOURCE : 0};
    program_release_t answer;
    channel_on_cast(take);
    bool sound = session_call(&call, &answer) && channel_drain();
    while (sound && !cast.is_over) {
        if (cast.next == cast.pulled)
            poll(&(struct pollfd){.fd = connection_fd(), .events = POLLIN}, 1, -1);
        sound = cast.next < cast.pulled ? send_packet() : channel_drain();
    }
    channel_on_cast(NULL);
    return sound ? 0 : -1;
}
