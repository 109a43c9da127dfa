// SPDX-License-Identifier: GPL-2.0-or-later
// The gate, as a stranger on loopback meets it. The cluster tests cover what needs a munged.
#include "unit.h"

#include <errno.h>
#include <netinet/in.h>
#include <signal.h>
#include <unistd.h>

#include "broker/gate.h"
#include "broker/handshake.h"
#include "common/listen.h"
#include "wire/call.h"

static struct event_base *base;
static gate_t *gate;
static unsigned port;

static void admit(void *owner, link_t *link)
{
    fail_msg("a stranger was admitted");
}

static int open_gate(void **state)
{
    static const step_t step = {.job = 1, .munge_socket = "/nonexistent/munge.socket"};
    base = event_base_new();
    gate = gate_open(base, wire_listen(0, 0, &port), &step, 1, admit, NULL);
    return 0;
}

static int close_gate(void **state)
{
    gate_close(gate);
    event_base_loop(base, EVLOOP_NONBLOCK);
    event_base_free(base);
    return 0;
}

static int call(void)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    event_base_loop(base, EVLOOP_NONBLOCK);
    return fd;
}

static void say_hello(int fd, uint32_t size, uint32_t magic, uint32_t version)
{
    wire_writer_t frame = {0};
    wire_put_u32(&frame, size);
    wire_put_u8(&frame, WIRE_HELLO);
    wire_put_u32(&frame, magic);
    wire_put_u32(&frame, version);
    wire_put_raw(&frame, (char[HANDSHAKE_NONCE_BYTES]){0}, HANDSHAKE_NONCE_BYTES);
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
        event_base_loop(base, EVLOOP_NONBLOCK);
        usleep(1000);
    }
    return size < 0 ? 0 : size;
}

enum {
    HELLO_BYTES = 8 + HANDSHAKE_NONCE_BYTES,
    REASON_OFFSET = WIRE_HEADER_BYTES + 5,
};

static void another_version_is_told_both_versions(void **state)
{
    char text[WIRE_TEXT_BYTES];
    int fd = call();
    say_hello(fd, HELLO_BYTES, WIRE_MAGIC, 99);
    assert_true(answer(fd, text) > REASON_OFFSET);
    assert_contains(text + REASON_OFFSET, "version 99 and a broker version 2");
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
    assert_int_equal(answer(fds[99], text), WIRE_HEADER_BYTES + HELLO_BYTES);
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

static void calls_that_differ_are_both_named(void **state)
{
    char reason[WIRE_TEXT_BYTES];
    wire_call_t all = {.kind = WIRE_CALL_LOOP, .second = 7, .marks = WIRE_LACKS_PMIX};
    assert_true(
        wire_call_merge(&all, &(wire_call_t){.kind = WIRE_CALL_LOOP, .second = 7}, reason, sizeof reason));
    assert_int_equal(all.marks, WIRE_LACKS_PMIX);
    assert_false(wire_call_merge(&all, &(wire_call_t){.kind = WIRE_CALL_FINALIZE}, reason, sizeof reason));
    assert_contains(reason, "dwm_loop_begin(0, 7, 0), another dwm_finalize");
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_version_is_told_both_versions),
        cmocka_unit_test(noise_and_large_frames_get_no_answer),
        cmocka_unit_test(idle_strangers_are_dropped_to_make_room),
        cmocka_unit_test(a_listener_keeps_to_its_range),
        cmocka_unit_test(calls_that_differ_are_both_named),
    };
    return cmocka_run_group_tests(tests, open_gate, close_gate);
}
