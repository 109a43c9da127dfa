// SPDX-License-Identifier: GPL-2.0-or-later
// Brokers that prove a shared secret to each other, on loopback.
#include "unit.h"

#include <signal.h>
#include <sodium.h>
#include <stdio.h>

#include "common/listen.h"
#include "overlay/dial.h"
#include "overlay/gate.h"
#include "overlay/handshake.h"
#include "overlay/socket.h"

static const uint8_t SECRET[WIRE_SECRET_BYTES] = {1}, OTHER_SECRET[WIRE_SECRET_BYTES] = {2};

static reactor_t *reactor;
static link_t *admitted;
static char outcome[WIRE_TEXT_BYTES];

static void admit(void *owner, link_t *link)
{
    admitted = link;
}

static void on_dialled(void *owner, link_t *link, const char *error)
{
    snprintf(outcome, sizeof outcome, "%s", link ? "linked" : error);
    link_close(link);
}

static void call(unsigned port, const uint8_t *secret)
{
    char endpoint[32];
    snprintf(endpoint, sizeof endpoint, "127.0.0.1:%u", port);
    step_t step = {.secret = {secret, WIRE_SECRET_BYTES}};
    *outcome = '\0';
    dial(reactor, endpoint, &step, (dial_limit_t){0}, on_dialled, NULL);
    while (!*outcome)
        reactor_step(reactor);
}

static bool gate_admits(const uint8_t *secret)
{
    static const step_t step = {.secret = {SECRET, sizeof SECRET}};
    unsigned port;
    int listener = wire_listen_on_loopback(&port);
    gate_t *gate = gate_open(reactor, listener, &step, 1, admit, NULL);
    admitted = NULL;
    call(port, secret);
    link_close(admitted);
    gate_close(gate);
    return admitted;
}

static void the_same_secret_links_two_brokers(void **state)
{
    assert_true(gate_admits(SECRET));
    assert_string_equal(outcome, "linked");
}

static void a_caller_with_another_secret_is_refused(void **state)
{
    assert_false(gate_admits(OTHER_SECRET));
    assert_contains(outcome, "a proof was refused");
}

static bool echo(void *owner, link_t *link, const frame_t *frame)
{
    link_send_frame(link, frame);
    return true;
}

static void on_echo_close(void *owner, link_t *link, const char *why)
{
    admitted = NULL;
}

static void accept_echo(void *listener)
{
    static const link_handler_t handler = {HANDSHAKE_BODY_BYTES, .on_frame = echo, .on_close = on_echo_close};
    admitted = link_open(reactor, socket_accept(*(int *)listener), &handler, NULL);
}

static void a_callee_cannot_pass_by_echoing_the_caller(void **state)
{
    unsigned port;
    int listener = wire_listen_on_loopback(&port);
    watch_t *calling = watch_input(reactor, listener, accept_echo, &listener);
    watch_start(calling);
    call(port, SECRET);
    watch_free(calling);
    socket_close(listener);
    link_close(admitted);
    assert_contains(outcome, "a proof was refused");
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    if (sodium_init() < 0)
        return 1;
    reactor = reactor_create(false);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_same_secret_links_two_brokers),
        cmocka_unit_test(a_caller_with_another_secret_is_refused),
        cmocka_unit_test(a_callee_cannot_pass_by_echoing_the_caller),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    reactor_destroy(reactor);
    return failed;
}
