// SPDX-License-Identifier: GPL-2.0-or-later
// What a stranger can send to a broker's gate.
#include "overlay/handshake.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fuzz.h"
#include "overlay/gate.h"

enum {
    TURNS = 4 // of the event loop: to accept, and to read two frames and the header of a third
};

static void admit(void *owner, link_t *link)
{
    fuzz_fail("a stranger is not admitted", __FILE__, __LINE__);
}

// The version in a whole first hello; else ours.
static uint32_t version_in(wire_reader_t bytes)
{
    frame_t frame;
    hello_t hello;
    bool is_hello = frame_cut(&bytes, HANDSHAKE_BODY_BYTES, &frame) == FRAME_WHOLE &&
                    message_get(&frame, &hello_type, &hello) && hello.magic == WIRE_MAGIC;
    return is_hello ? hello.version : WIRE_VERSION;
}

// It may greet and refuse, and must give no proof.
static void check_answer(wire_reader_t answer, uint32_t version)
{
    char both[64];
    snprintf(both, sizeof both, "version %u and a broker version %u", version, WIRE_VERSION);
    fuzz_assert(version == WIRE_VERSION || memmem(answer.data, answer.left, both, strlen(both)));
    message_room_t fields;
    for (frame_t frame; message_next_frame(&answer, &frame);)
        fuzz_assert(message_get(&frame, &hello_type, &fields) || message_get(&frame, &refusal_type, &fields));
    fuzz_assert(!answer.failed);
}

static void do_nothing(void *owner)
{
}

static void take_turns(reactor_t *reactor)
{
    watch_t *no_wait = watch_timer(reactor, do_nothing, NULL);
    for (int i = 0; i < TURNS; i++) {
        watch_after(no_wait, 0);
        reactor_step(reactor);
    }
    watch_free(no_wait);
}

static void call(const step_t *step, const uint8_t *data, size_t size)
{
    uint8_t answer[4 * HANDSHAKE_BODY_BYTES];
    int listener, fd = fuzz_connect(&listener);
    reactor_t *reactor = reactor_create(true);
    gate_t *gate = gate_open(reactor, listener, step, 1, admit, NULL);
    fuzz_assert(send(fd, data, size, 0) == (ssize_t)size);
    take_turns(reactor);
    ssize_t got = recv(fd, answer, sizeof answer, 0);
    check_answer(wire_reader(answer, got > 0 ? got : 0), version_in(wire_reader(data, size)));
    gate_close(gate);
    reactor_destroy(reactor);
    close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    signal(SIGPIPE, SIG_IGN);
    fuzz_assert(sodium_init() >= 0);
    call(&(step_t){.secret = {(uint8_t[WIRE_SECRET_BYTES]){7}, WIRE_SECRET_BYTES}}, data, size);
    call(&(step_t){.munge_socket = "/nonexistent/munge.socket"}, data, size);
    return 0;
}
