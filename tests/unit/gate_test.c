// SPDX-License-Identifier: GPL-2.0-or-later
// The gate, as a stranger on loopback meets it. The cluster tests cover what needs a munged.
#include "unit.h"

#include <errno.h>
#include <netinet/in.h>
#include <signal.h>
#include <unistd.h>

#include "common/listen.h"
#include "overlay/gate.h"
#include "overlay/handshake.h"

static reactor_t *reactor;
static watch_t *tick;
static gate_t *gate;
static unsigned port;

static void admit(void *owner, link_t *link)
{
    fail_msg("a stranger was admitted");
}

static void on_tick(void *owner)
{
}

// Lets the gate act, for a millisecond at most.
static void run_gate(void)
{
    watch_after(tick, 0.001);
    reactor_step(reactor);
}

static int open_gate(void **state)
{
    static const step_t step = {.job = 1, .munge_socket = "/nonexistent/munge.socket"};
    reactor = reactor_create(false);
    tick = watch_timer(reactor, on_tick, NULL);
    gate = gate_open(reactor, wire_listen_on_loopback(&port), &step, 1, admit, NULL);
    return sodium_init() < 0;
}

static int close_gate(void **state)
{
    gate_close(gate);
    watch_free(tick);
    reactor_destroy(reactor);
    return 0;
}

static int call(void)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    run_gate();
    return fd;
}

static void say_hello(int fd, uint32_t size, uint32_t magic, uint32_t version)
{
    wire_writer_t frame = {0};
    wire_put_u32(&frame, size);
    wire_put_u8(&frame, hello_type.code);
    wire_put_u32(&frame, magic);
    wire_put_u32(&frame, version);
    wire_put_raw(&frame, (char[crypto_kx_PUBLICKEYBYTES]){0}, crypto_kx_PUBLICKEYBYTES);
    assert_int_equal(write(fd, frame.data, frame.size), frame.size);
    wire_writer_free(&frame);
}

// Returns 0 if the gate hung up in silence.
static ssize_t answer(int fd, char text[WIRE_TEXT_BYTES])
{
    memset(text, 0, WIRE_TEXT_BYTES);
    ssize_t size;
    for (int tries = 0; (size = recv(fd, text, WIRE_TEXT_BYTES - 1, MSG_DONTWAIT)) < 0 && errno == EAGAIN;) {
        assert_true(++tries < 5000);
        run_gate();
    }
    return size < 0 ? 0 : size;
}

enum {
    HELLO_BYTES = 8 + crypto_kx_PUBLICKEYBYTES,
    REASON_OFFSET = FRAME_HEADER_BYTES + 5,
};

static void another_version_is_told_both_versions(void **state)
{
    char text[WIRE_TEXT_BYTES];
    int fd = call();
    say_hello(fd, HELLO_BYTES, WIRE_MAGIC, 99);
    assert_true(answer(fd, text) > REASON_OFFSET);
    assert_contains(text + REASON_OFFSET, "version 99 and a broker version 3");
    close(fd);
}

static void noise_and_large_frames_get_no_answer(void **state)
{
    char text[WIRE_TEXT_BYTES];
    int noisy = call(), greedy = call();
    say_hello(noisy, HELLO_BYTES, 0x47455420, WIRE_VERSION);
    say_hello(greedy, HANDSHAKE_BODY_BYTES + 1, WIRE_MAGIC, WIRE_VERSION);
    assert_int_equal(answer(noisy, text), 0);
    assert_int_equal(answer(greedy, text), 0);
    close(noisy);
    close(greedy);
}

static void idle_strangers_are_dropped_to_make_room(void **state)
{
    char text[WIRE_TEXT_BYTES];
    int fds[100];
    for (int i = 0; i < 100; i++)
        fds[i] = call();
    say_hello(fds[99], HELLO_BYTES, WIRE_MAGIC, WIRE_VERSION);
    assert_int_equal(answer(fds[99], text), FRAME_HEADER_BYTES + HELLO_BYTES);
    assert_int_equal(answer(fds[0], text), 0);
    for (int i = 0; i < 100; i++)
        close(fds[i]);
}

static void a_listener_keeps_to_its_range(void **state)
{
    unsigned other;
    assert_int_equal(wire_listen(port, port, &other), -1);
    assert_int_equal(errno, EADDRINUSE);
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_version_is_told_both_versions),
        cmocka_unit_test(noise_and_large_frames_get_no_answer),
        cmocka_unit_test(idle_strangers_are_dropped_to_make_room),
        cmocka_unit_test(a_listener_keeps_to_its_range),
    };
    return cmocka_run_group_tests(tests, open_gate, close_gate);
}
