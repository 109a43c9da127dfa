// SPDX-License-Identifier: GPL-2.0-or-later
// A link between brokers must find the same frames however the bytes are cut. The first byte sets the cuts.
#include <unistd.h>

#include "broker/link.h"
#include "fuzz.h"

enum {
    MAX_BODY_BYTES = 300
};

typedef struct {
    wire_reader_t expected;
    bool is_closed;
} peer_t;

static bool on_message(void *owner, link_t *link, wire_type_t type, wire_reader_t *body)
{
    wire_reader_t *expected = &((peer_t *)owner)->expected;
    fuzz_assert(wire_get_u32(expected) == body->left && body->left <= MAX_BODY_BYTES);
    fuzz_assert(wire_get_u8(expected) == type);
    const void *bytes = wire_get_raw(expected, body->left);
    fuzz_assert(bytes && !memcmp(bytes, body->data, body->left));
    return true;
}

static void on_close(void *owner, link_t *link, const char *why)
{
    ((peer_t *)owner)->is_closed = true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const link_handler_t handler = {MAX_BODY_BYTES, on_message, on_close, NULL};
    wire_reader_t rest = wire_reader(data, size);
    size_t piece = 1 + 2 * wire_get_u8(&rest);
    peer_t peer = {.expected = rest};
    int ends[2];
    fuzz_assert(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    struct event_base *base = event_base_new();
    link_t *link = link_open(base, ends[1], &handler, &peer);
    while (rest.left > 0 && !peer.is_closed) {
        piece = piece < rest.left ? piece : rest.left;
        fuzz_assert(write(ends[0], wire_get_raw(&rest, piece), piece) == (ssize_t)piece);
        event_base_loop(base, EVLOOP_NONBLOCK);
    }
    // What is left is a frame that is too large, or one that is not yet whole.
    size_t next_bytes = wire_get_u32(&peer.expected);
    wire_get_u8(&peer.expected);
    fuzz_assert(peer.is_closed == (!peer.expected.failed && next_bytes > MAX_BODY_BYTES));
    fuzz_assert(peer.is_closed || !wire_get_raw(&peer.expected, next_bytes));
    link_close(peer.is_closed ? NULL : link);
    event_base_loop(base, EVLOOP_NONBLOCK);
    event_base_free(base);
    close(ends[0]);
    return 0;
}
