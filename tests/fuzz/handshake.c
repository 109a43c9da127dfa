// SPDX-License-Identifier: GPL-2.0-or-later
// What a stranger can send to a broker's gate.
#include "broker/handshake.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "broker/gate.h"
#include "fuzz.h"

static void admit(void *owner, link_t *link)
{
    fuzz_fail("a stranger is not admitted", __FILE__, __LINE__);
}

// The version in a whole first HELLO; else ours.
static uint32_t version_in(wire_reader_t frame)
{
    size_t size = wire_get_u32(&frame);
    bool is_hello = wire_get_u8(&frame) == WIRE_HELLO && size >= 8 && size <= HANDSHAKE_BODY_BYTES &&
                    size <= frame.left && wire_get_u32(&frame) == WIRE_MAGIC;
    return is_hello ? wire_get_u32(&frame) : WIRE_VERSION;
}

// It may greet and refuse, and must give no proof.
static void check_answer(wire_reader_t answer, uint32_t version)
{
    char both[64];
    snprintf(both, sizeof both, "version %u and a broker version %u", version, WIRE_VERSION);
    fuzz_assert(version == WIRE_VERSION || memmem(answer.data, answer.left, both, strlen(both)));
    while (answer.left > 0) {
        size_t size = wire_get_u32(&answer);
        wire_type_t type = wire_get_u8(&answer);
        fuzz_assert(wire_get_raw(&answer, size) && (type == WIRE_HELLO || type == WIRE_FAIL));
    }
}

static void call(const step_t *step, const uint8_t *data, size_t size)
{
    uint8_t answer[4 * HANDSHAKE_BODY_BYTES];
    int listener, fd = fuzz_connect(&listener);
    struct event_base *base = event_base_new();
    gate_t *gate = gate_open(base, listener, step, 1, admit, NULL);
    fuzz_assert(send(fd, data, size, 0) == (ssize_t)size);
    event_base_loop(base, EVLOOP_NONBLOCK);
    ssize_t got = recv(fd, answer, sizeof answer, 0);
    check_answer(wire_reader(answer, got > 0 ? got : 0), version_in(wire_reader(data, size)));
    gate_close(gate);
    event_base_loop(base, EVLOOP_NONBLOCK);
    event_base_free(base);
    close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    signal(SIGPIPE, SIG_IGN);
    call(&(step_t){.secret = (uint8_t[WIRE_SECRET_BYTES]){7}}, data, size);
    call(&(step_t){.munge_socket = "/nonexistent/munge.socket"}, data, size);
    return 0;
}
