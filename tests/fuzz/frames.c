// SPDX-License-Identifier: GPL-2.0-or-later
// A link must find the same frames however the bytes are cut, and none in a record that has been altered.
// The input has a byte each for the size of the writes and of the records, where 0 leaves the link unsealed;
// a u32 for the byte of the records to alter, if they are that long; and then the frames.
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fuzz.h"
#include "overlay/link.h"

enum {
    MAX_BODY_BYTES = 300
};

static const seal_t SEAL = {.in.key = {7}, .out.key = {7}};

typedef struct {
    wire_reader_t expected;
    bool awaits_seal, is_closed;
} peer_t;

static bool on_frame(void *owner, link_t *link, const frame_t *frame)
{
    peer_t *peer = owner;
    if (peer->awaits_seal) {
        peer->awaits_seal = false;
        link_seal(link, &SEAL);
        return true;
    }
    fuzz_assert(wire_get_u32(&peer->expected) == frame->body.left && frame->body.left <= MAX_BODY_BYTES);
    fuzz_assert(wire_get_u8(&peer->expected) == frame->type);
    const void *bytes = wire_get_raw(&peer->expected, frame->body.left);
    fuzz_assert(bytes && !memcmp(bytes, frame->body.data, frame->body.left));
    return true;
}

static void on_close(void *owner, link_t *link, const char *why)
{
    ((peer_t *)owner)->is_closed = true;
}

// An empty frame, which stands for the handshake's last, and then the records. Returns how many of the plain
// bytes come before the altered record.
static size_t put_records(wire_writer_t *stream, wire_reader_t plain, size_t record_bytes, size_t altered)
{
    static uint8_t record[SEAL_RECORD_BYTES];
    seal_t seal = SEAL;
    size_t sound = plain.left;
    wire_put_raw(stream, (uint8_t[FRAME_HEADER_BYTES]){0}, FRAME_HEADER_BYTES);
    for (size_t taken = 0, at = 0; taken < plain.left;) {
        size_t before = taken;
        struct iovec part = {(void *)(plain.data + taken), MIN(record_bytes, plain.left - taken)};
        size_t size = seal_close(&seal, &part, 1, record, &taken);
        if (altered >= at && altered < at + size) {
            record[altered - at] ^= 1;
            sound = before;
        }
        wire_put_raw(stream, record, size);
        at += size;
    }
    return sound;
}

static void send_in_pieces(peer_t *peer, wire_reader_t stream, size_t piece)
{
    static const link_handler_t handler = {MAX_BODY_BYTES, .on_frame = on_frame, .on_close = on_close};
    int ends[2], unread;
    fuzz_assert(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    reactor_t *reactor = reactor_create(true);
    link_t *link = link_open(reactor, ends[1], &handler, peer);
    while (stream.left > 0 && !peer->is_closed) {
        piece = MIN(piece, stream.left);
        fuzz_assert(write(ends[0], wire_get_raw(&stream, piece), piece) == (ssize_t)piece);
        while (!peer->is_closed && ioctl(ends[1], FIONREAD, &unread) == 0 && unread > 0)
            reactor_step(reactor);
    }
    link_close(peer->is_closed ? NULL : link);
    reactor_destroy(reactor);
    close(ends[0]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    wire_reader_t plain = wire_reader(data, size);
    size_t piece = 1 + 2 * wire_get_u8(&plain), record_bytes = 3 * wire_get_u8(&plain);
    size_t altered = wire_get_u32(&plain);
    if (plain.failed || sodium_init() < 0)
        return 0;
    peer_t peer = {.expected = plain, .awaits_seal = record_bytes > 0};
    wire_writer_t stream = {0};
    if (peer.awaits_seal)
        peer.expected.left = put_records(&stream, plain, record_bytes, altered);
    else
        wire_put_raw(&stream, plain.data, plain.left);
    bool is_altered = peer.expected.left < plain.left;
    send_in_pieces(&peer, bytes_reader(bytes_of(&stream)), piece);
    wire_writer_free(&stream);

    // What is left is a frame that is too large, or one that is not yet whole. After a change to a record's
    // size, the link may still be waiting for its end.
    size_t next_bytes = wire_get_u32(&peer.expected);
    wire_get_u8(&peer.expected);
    bool is_too_large = !peer.expected.failed && next_bytes > MAX_BODY_BYTES;
    fuzz_assert(is_too_large ? peer.is_closed : !wire_get_raw(&peer.expected, next_bytes));
    fuzz_assert(!peer.is_closed || is_too_large || is_altered);
    return 0;
}
