// SPDX-License-Identifier: GPL-2.0-or-later
// One end of a simulated connection, with the bytes that are on their way to it. It behaves as Linux's TCP
// and Unix sockets do: bytes come in order, and those that have come can be read even after a reset.
#ifndef DWM_TESTS_FAULTS_STREAM_H
#define DWM_TESTS_FAULTS_STREAM_H

#include <sys/types.h>
#include <sys/uio.h>

#include "common/codec.h"
#include "process.h"

typedef struct stream {
    process_t *owner; // NULL until it is accepted
    struct stream *peer;
    uint32_t host;
    bool is_open, is_remote;
    double latency_s;
    size_t window_bytes;

    wire_writer_t bytes;    // all that has been sent to it
    wire_writer_t segments; // when they arrive
    size_t read_bytes, read_segments;
    double last_arrival_s;

    double open_s;    // from when it can be written to, or accepted
    double ends_s;    // from when reads end
    double refuses_s; // from when writes fail
    int error;        // which one of them reports

    double silent_s, returns_s; // nothing arrives in between
    bool wants_flip, has_flip;
    size_t flipped_end; // of the sealed record that has been altered, or 0
} stream_t;

// Keeps the memory of its buffers.
void stream_reset(stream_t *stream, uint32_t host, bool is_remote, double latency_s, size_t window_bytes);
// When something that is due at `at_s` does get through.
double stream_arrival_s(const stream_t *stream, double at_s);
double stream_readable_s(const stream_t *stream);
double stream_writable_s(const stream_t *stream);
bool stream_is_cut(const stream_t *stream);

ssize_t stream_send(stream_t *stream, const struct iovec *parts, size_t count);
ssize_t stream_receive(stream_t *stream, void *data, size_t size);
void stream_close(stream_t *stream);

// These two act on one end.
void stream_break(stream_t *stream, int error);
void stream_silence(stream_t *stream, double returns_s);

#endif
