// SPDX-License-Identifier: GPL-2.0-or-later
#include "stream.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/frame.h"
#include "dice.h"
#include "overlay/need.h"
#include "verdict.h"

enum {
    HANDSHAKE_FRAMES = 2 // each way, before the sealed records
};

// As socket_tune sets them.
static const double FIRST_PROBE_S = 10, KEEPALIVE_S = 30;
// Linux sends unanswered bytes again for 15 minutes. This is shorter only to save simulating the pings.
static const double RESEND_S = 60;

typedef struct {
    size_t end;
    double arrives_s;
} segment_t;

void stream_reset(stream_t *stream, uint32_t host, bool is_remote, double latency_s, size_t window_bytes)
{
    *stream = (stream_t){.host = host,
                         .is_open = true,
                         .is_remote = is_remote,
                         .latency_s = latency_s,
                         .window_bytes = window_bytes,
                         .bytes = stream->bytes,
                         .segments = stream->segments,
                         .open_s = clock_now_s(),
                         .ends_s = INFINITY,
                         .refuses_s = INFINITY};
    stream->bytes.size = stream->segments.size = 0;
}

double stream_arrival_s(const stream_t *stream, double at_s)
{
    return at_s >= stream->silent_s && at_s < stream->returns_s ? stream->returns_s : at_s;
}

static bool awaits_answer(const stream_t *stream)
{
    return stream->open_s >= stream->silent_s || stream->peer->last_arrival_s >= stream->silent_s;
}

static double timeout_s(const stream_t *stream)
{
    if (!stream->returns_s)
        return INFINITY;
    double at_s = stream->silent_s + (awaits_answer(stream) ? RESEND_S : KEEPALIVE_S);
    return at_s < stream->returns_s ? at_s : INFINITY;
}

static double end_s(const stream_t *stream)
{
    double closed_s = stream_arrival_s(stream, stream->ends_s), given_up_s = timeout_s(stream);
    return MIN(closed_s, given_up_s);
}

static const segment_t *segment_at(const stream_t *stream, size_t index)
{
    return index < stream->segments.size / sizeof(segment_t) ? (segment_t *)stream->segments.data + index
                                                             : NULL;
}

double stream_readable_s(const stream_t *stream)
{
    const segment_t *next = segment_at(stream, stream->read_segments);
    double data_s = next ? stream_arrival_s(stream, next->arrives_s) : INFINITY, over_s = end_s(stream);
    return MIN(data_s, over_s);
}

static size_t room_bytes(const stream_t *stream)
{
    return stream->window_bytes - (stream->peer->bytes.size - stream->peer->read_bytes);
}

static double refusal_s(const stream_t *stream)
{
    return fmin(stream_arrival_s(stream, stream->refuses_s), timeout_s(stream));
}

double stream_writable_s(const stream_t *stream)
{
    return fmin(refusal_s(stream),
                room_bytes(stream) > 0 ? stream_arrival_s(stream, stream->open_s) : INFINITY);
}

bool stream_is_cut(const stream_t *stream)
{
    double now_s = clock_now_s();
    return now_s < stream_arrival_s(stream, stream->open_s) || now_s >= end_s(stream) ||
           (now_s < stream->returns_s && (awaits_answer(stream) || now_s > stream->silent_s + FIRST_PROBE_S));
}

// The first call to fail takes the socket's error.
static int take_error(stream_t *stream)
{
    int error = stream->error;
    if (clock_now_s() >= timeout_s(stream)) {
        error = ETIMEDOUT;
        stream->ends_s = stream->refuses_s = stream->silent_s;
        stream->silent_s = stream->returns_s = 0;
    }
    stream->error = 0;
    return error;
}

// Half of the flips hit a header, which is where a reader has the least to go by.
static void flip(stream_t *stream, size_t from)
{
    size_t start = 0, size, frames = 0, at = from + dice_below(stream->bytes.size - from);
    for (;; start += size, frames++) {
        size = frame_bytes(wire_reader(stream->bytes.data + start, stream->bytes.size - start));
        if (size == 0)
            return;
        if (start + size > at)
            break;
    }
    if (start >= from && dice_one_in(2))
        at = start + dice_below(FRAME_HEADER_BYTES);
    stream->bytes.data[at] ^= 1 + dice_below(UINT8_MAX);
    stream->has_flip = true;
    stream->flipped_end = frames >= HANDSHAKE_FRAMES ? start + size : 0;
    verdict_trace("byte %zu of %zu is flipped in frame %zu from host %u to %u", at - start, size, frames,
                  stream->peer->host, stream->host);
}

static double travel_s(const stream_t *stream)
{
    return stream->is_remote ? stream->latency_s + dice_up_to(stream->latency_s) : 0;
}

static size_t deliver(stream_t *to, const struct iovec *parts, size_t count, size_t most_bytes)
{
    size_t before = to->bytes.size;
    for (size_t i = 0; i < count; i++)
        wire_put_raw(&to->bytes, parts[i].iov_base,
                     MIN(parts[i].iov_len, most_bytes - (to->bytes.size - before)));
    to->last_arrival_s = fmax(to->last_arrival_s, clock_now_s() + travel_s(to));
    wire_put_raw(&to->segments, &(segment_t){to->bytes.size, to->last_arrival_s}, sizeof(segment_t));
    need_room(!to->bytes.failed && !to->segments.failed);
    if (to->wants_flip && !to->has_flip)
        flip(to, before);
    process_poke(to->owner);
    return to->bytes.size - before;
}

ssize_t stream_send(stream_t *stream, const struct iovec *parts, size_t count)
{
    if (clock_now_s() >= refusal_s(stream)) {
        errno = take_error(stream) ?: EPIPE;
        return -1;
    }
    if (clock_now_s() < stream_writable_s(stream)) {
        errno = EAGAIN;
        return -1;
    }
    // Only its answer to these bytes shows that a remote peer has closed, and not just stopped sending.
    if (!stream->peer->is_open)
        stream->refuses_s =
            fmin(stream->refuses_s, fmax(stream->ends_s, clock_now_s() + 2 * travel_s(stream)));
    return deliver(stream->peer, parts, count, room_bytes(stream));
}

static size_t arrived_bytes(const stream_t *stream)
{
    double until_s = fmin(clock_now_s(), end_s(stream));
    size_t end = stream->read_bytes;
    const segment_t *next;
    for (size_t i = stream->read_segments;
         (next = segment_at(stream, i)) && stream_arrival_s(stream, next->arrives_s) <= until_s; i++)
        end = next->end;
    return end - stream->read_bytes;
}

ssize_t stream_receive(stream_t *stream, void *data, size_t size)
{
    size_t arrived = arrived_bytes(stream);
    if (arrived == 0) {
        errno = clock_now_s() < end_s(stream) ? EAGAIN : take_error(stream);
        return errno ? -1 : 0;
    }
    size = MIN(size, arrived);
    if (dice_one_in(8))
        size = 1 + dice_below(size);
    if (room_bytes(stream->peer) == 0)
        process_poke(stream->peer->owner);
    memcpy(data, stream->bytes.data + stream->read_bytes, size);
    stream->read_bytes += size;
    for (const segment_t *next;
         (next = segment_at(stream, stream->read_segments)) && next->end <= stream->read_bytes;)
        stream->read_segments++;
    return size;
}

void stream_close(stream_t *stream)
{
    stream_t *peer = stream->peer;
    stream->is_open = false;
    stream->owner = NULL;
    if (!peer->is_open || isfinite(peer->ends_s))
        return;
    peer->ends_s = fmax(peer->last_arrival_s, clock_now_s() + travel_s(peer));
    if (stream->read_bytes < stream->bytes.size)
        peer->error = ECONNRESET;
    if (peer->error || !peer->is_remote)
        peer->refuses_s = peer->ends_s;
    process_poke(peer->owner);
}

void stream_break(stream_t *stream, int error)
{
    if (isfinite(stream->ends_s))
        return;
    stream->ends_s = stream->refuses_s = clock_now_s() + dice_up_to(2 * stream->latency_s);
    stream->error = error;
    process_poke(stream->owner);
}

void stream_silence(stream_t *stream, double returns_s)
{
    if (clock_now_s() >= timeout_s(stream))
        return;
    if (clock_now_s() >= stream->returns_s)
        stream->silent_s = clock_now_s();
    stream->returns_s = fmax(stream->returns_s, returns_s);
    process_poke(stream->owner);
}
