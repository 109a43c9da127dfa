// SPDX-License-Identifier: GPL-2.0-or-later
// Brokers that prove a shared secret to each other, on loopback.
#include "unit.h"

#include <signal.h>
#include <sodium.h>
#include <stdio.h>

#include "broker/dial.h"
#include "broker/gate.h"
#include "broker/handshake.h"
#include "common/listen.h"

static const uint8_t SECRET[WIRE_SECRET_BYTES] = {1}, OTHER_SECRET[WIRE_SECRET_BYTES] = {2};

static struct event_base *base;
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
    event_base_loopbreak(base);
}

static void call(unsigned port, const uint8_t *secret)
{
    char endpoint[32];
    snprintf(endpoint, sizeof endpoint, "127.0.0.1:%u", port);
    dial(base, endpoint, &(step_t){.secret = secret}, on_dialled, NULL);
    event_base_dispatch(base);
}

static bool gate_admits(const uint8_t *secret)
{
    static const step_t step = {.secret = SECRET};
    unsigned port;
    int listener = wire_listen_on_loopback(&port);
    gate_t *gate = gate_open(base, listener, &step, 1, admit, NULL);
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

static bool echo(void *owner, link_t *link, wire_type_t type, wire_reader_t *body)
{
    link_send_raw(link, type, body->data, body->left);
    return true;
}

static void on_echo_close(void *owner, link_t *link, const char *why)
{
    admitted = NULL;
}

static void accept_echo(int listener, short what, void *unused)
{
    static const link_handler_t handler = {HANDSHAKE_BODY_BYTES, echo, on_echo_close, NULL};
    admitted = link_open(base, accept4(listener, NULL, NULL, SOCK_NONBLOCK), &handler, NULL);
    evutil_closesocket(listener);
}

static void a_callee_cannot_pass_by_echoing_the_caller(void **state)
{
    unsigned port;
    int listener = wire_listen_on_loopback(&port);
    event_base_once(base, listener, EV_READ, accept_echo, NULL, NULL);
    call(port, SECRET);
    link_close(admitted);
    assert_contains(outcome, "a proof was refused");
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    base = sodium_init() < 0 ? NULL : event_base_new();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_same_secret_links_two_brokers),
        cmocka_unit_test(a_caller_with_another_secret_is_refused),
        cmocka_unit_test(a_callee_cannot_pass_by_echoing_the_caller),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    event_base_loop(base, EVLOOP_NONBLOCK);
    event_base_free(base);
    return failed;
}
