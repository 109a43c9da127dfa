// SPDX-License-Identifier: MIT
// dwm_bcast. The source sends what its broker pulls, and stays until all have it, since a loss makes the
// brokers pull again. The others go on as soon as they have all.
#include <endian.h>
#include <poll.h>

#include "libdwm/channel.h"
#include "libdwm/dwm.h"
#include "libdwm/error.h"
#include "libdwm/session.h"

static struct {
    char *data;
    uint64_t size, next, pulled; // the offsets of the next packet, and of the end of those that are wanted
    bool is_source, is_over;
} cast;

static bool take(wire_type_t type, wire_reader_t *body)
{
    if (type == WIRE_CAST_END)
        return cast.is_over = true;
    uint64_t offset = wire_get_u64(body), size = type == WIRE_PULL ? wire_get_u32(body) : body->left;
    if (body->failed || cast.is_source != (type == WIRE_PULL) || offset > cast.size ||
        size > cast.size - offset)
        return false;
    if (cast.is_source) {
        cast.next = offset;
        cast.pulled = offset + size;
    } else {
        memcpy(cast.data + offset, body->data, size);
        cast.is_over = offset + size == cast.size;
    }
    return true;
}

static bool send_packet(void)
{
    uint64_t offset = cast.next,
             size = cast.pulled - offset < WIRE_PACKET_BYTES ? cast.pulled - offset : WIRE_PACKET_BYTES;
    cast.next += size;
    return channel_send_parts(WIRE_DATA, &(uint64_t){htobe64(offset)}, sizeof offset, cast.data + offset,
                              size);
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
    wire_reader_t answer;
    channel_on_cast(take);
    bool sound = session_call(&call, &answer) && channel_drain();
    while (sound && !cast.is_over) {
        if (cast.next == cast.pulled)
            poll(&(struct pollfd){.fd = channel_fd(), .events = POLLIN}, 1, -1);
        sound = cast.next < cast.pulled ? send_packet() : channel_drain();
    }
    channel_on_cast(NULL);
    return sound ? 0 : -1;
}
